//! Describes a loop's text and surroundings.

use std::borrow::Cow;
use std::collections::BTreeSet;

use looplens_ir::syntax::c_family::{AtomicUpdate, Header, LoopForm};
use looplens_ir::{BodyPart, BodyPartKind, Comparison, Counter, Expr, Loop, Name, ValueType};

use super::compile_time::may_run_at_compile_time;
use super::is_in_block;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::statements::has_floating_bound;
use crate::c_family::models::lists;
use crate::c_family::resolve::{Entity, NameScopeId};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::text::Pragma;
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::Result;

const EXACT_INTEGERS: &str =
    "int8_t int16_t int32_t int64_t intptr_t uint8_t uint16_t uint32_t uint64_t uintptr_t";
/// The first words of the pragmas that apply to the loop after them.
const LOOP_PRAGMAS: &str = "omp acc GCC clang unroll nounroll ivdep simd vector";

impl<'t> Lowerer<'t> {
    pub fn loop_form(
        &self,
        node: CNode<'t>,
        header: Header,
        lowered: &mut Loop,
    ) -> Result<LoopForm> {
        let (file, body) = (self.file, node.required("body")?);
        let counter =
            lowered.counter.as_ref().and_then(|it| self.symbols.lookup(&it.variable.text));
        let counter = if let Some(Entity::Variable(_, ty, _)) = counter { Some(ty) } else { None };
        let statements = if body.is(CompoundStatement) { body.parts() } else { vec![body] };
        let is_bare_for = |inner: CNode| {
            inner.is(ForStatement)
                && file.pragmas(inner).is_empty()
                && !file.text.follows_attribute(inner.start_byte())
        };
        let is_unique = |it: CNode| {
            it.is(LabeledStatement) || it.is(StorageClassSpecifier) && it.bytes() == b"static"
        };
        let is_type =
            |name| matches!(self.symbols.member(NameScopeId::GLOBAL, name), Some(Entity::Type(_)));
        let updates = body.descendants().filter(|inner| self.is_atomic_update(*inner));
        let update = |it| AtomicUpdate { statement: file.site(it), in_block: is_in_block(it) };
        let follows_attribute = file.text.follows_attribute(node.start_byte());
        let is_constant_code = file.is_cpp && may_run_at_compile_time(node);
        let obstacle = match is_constant_code {
            true if self.frame.is_constexpr => Some("the function is constexpr"),
            true => Some("the lambda may run at compile time"),
            false => self.obstacle(node, lowered, counter.as_ref()),
        };
        lowered.parts = self.body_parts(&statements);
        Ok(LoopForm {
            is_cpp: file.is_cpp,
            is_c89: !file.is_cpp && file.semantics.is_c89,
            warns_of_shadows: file.semantics.warns_of_shadows,
            opens_its_text: file.text.opens_its_text(node.span()),
            in_block: is_in_block(node) && !follows_attribute,
            follows_attribute,
            header,
            body: file.site(body),
            body_has_braces: body.is(CompoundStatement),
            has_continue: self.has_continue(body),
            has_exit: self.has_exit(body),
            has_unique_names: body.descendants().any(is_unique),
            is_perfect_nest: matches!(statements[..], [inner] if is_bare_for(inner)),
            words_from_macros: self.words_from_macros(node),
            bindings: self.bindings_in(node),
            defines_exact_integers: EXACT_INTEGERS.split(' ').any(is_type),
            counter_type: counter
                .as_ref()
                .and_then(|ty| spelled(ty, self.file.semantics.sizes.long)),
            atomic_updates: updates.map(update).collect(),
            obstacle: obstacle.map(Name::from),
            is_constant_code,
        })
    }

    /// A `continue` within the statement belongs to the loop around it.
    pub fn has_continue(&self, body: CNode<'t>) -> bool {
        let owner = |jump: CNode<'t>| jump.ancestors().find(|outer| outer.is_loop());
        let is_own = |node: CNode<'t>| node.is(ContinueStatement) && owner(node) == owner(body);
        self.file.mentions(body, "continue") && body.descendants().any(is_own)
    }

    /// A `break`, `return` or `goto` leads out of the body, though it may never run.
    fn has_exit(&self, body: CNode<'t>) -> bool {
        let is_exit = |node: CNode| {
            let around = || node.ancestors().take_while(|it| body.span().encloses(it.span()));
            match node.kind() {
                BreakStatement => !around().any(|it| it.is_loop() || it.is(SwitchStatement)),
                ReturnStatement => !around().any(|it| it.is(LambdaExpression)),
                kind => kind == GotoStatement,
            }
        };
        ["break", "return", "goto"].iter().any(|word| self.file.mentions(body, word))
            && body.descendants().any(is_exit)
    }

    fn words_from_macros(&self, node: CNode<'t>) -> Vec<Name> {
        let tokens = self.file.text.tokens_from_macros(node.span(), self.file.source);
        let words = tokens.filter(|it| it.first().is_some_and(u8::is_ascii_alphabetic));
        let words = BTreeSet::from_iter(words).into_iter();
        words.map(|it| String::from_utf8_lossy(it).into()).collect()
    }

    fn bindings_in(&self, node: CNode<'t>) -> Vec<Name> {
        let names = node.descendants().filter(|it| self.file.is_cpp && it.is(Identifier));
        let is_binding =
            |name: &Cow<str>| matches!(self.symbols.lookup(name), Some(Entity::Binding(..)));
        let names = BTreeSet::from_iter(names.map(CNode::spelling).filter(is_binding));
        names.into_iter().map(Name::from).collect()
    }

    fn body_parts(&self, statements: &[CNode<'t>]) -> Vec<BodyPart> {
        let mut parts = Vec::new();
        if !statements.iter().any(|it| it.is_loop() || it.is(Declaration)) {
            return parts;
        }
        for &statement in statements {
            let kind = match statement.kind() {
                _ if statement.is_loop() => BodyPartKind::Loop,
                Declaration
                    if ["static", "extern"].iter().any(|it| self.file.mentions(statement, it))
                        || statement.field("type").is_some_and(|ty| ty.field("body").is_some()) =>
                {
                    BodyPartKind::Item
                }
                _ if statement.is(Declaration) || statement.is_statement() => BodyPartKind::Other,
                _ => BodyPartKind::Item,
            };
            let names = statement.fields("declarator").into_iter().flat_map(|declarator| {
                let named = declarator.field("declarator").unwrap_or(declarator);
                let names = named.descendants().filter(|name| name.is(Identifier));
                let is_binding = named.descendants().any(|it| it.is(StructuredBindingDeclarator));
                names.take(if is_binding { usize::MAX } else { 1 })
            });
            let declares = names.map(|name| Name::from(&*name.spelling())).collect();
            let uses = |name: &str| self.file.mentions(statement, name);
            let site = self.file.text.site(self.file.text.with_blanked_start(statement.span()));
            BodyPart::push(&mut parts, site, kind, declares, uses);
        }
        parts
    }

    /// `x++`, `x += e`, `x = x + e` or `x = e + x`, as a whole statement.
    fn is_atomic_update(&self, statement: CNode<'t>) -> bool {
        let Some(update) = statement.first_part().filter(|_| statement.is(ExpressionStatement))
        else {
            return false;
        };
        let words = |node: CNode<'t>, side| {
            node.field(side)
                .map(|it| Vec::from_iter(self.file.text.tokens(it.span()).map(|it| it.1)))
        };
        let value = update.field("right").filter(|value| value.is(BinaryExpression));
        match (update.operator(), value) {
            ("++" | "--" | "+=" | "-=" | "*=" | "&=" | "|=" | "^=", _) => true,
            ("=", Some(value)) if lists("+ - * & | ^", value.operator()) => {
                [words(value, "left"), words(value, "right")].contains(&words(update, "left"))
            }
            _ => false,
        }
    }

    /// Why no OpenMP pragma can stand on the loop, whatever it does.
    fn obstacle(
        &self,
        node: CNode<'t>,
        lowered: &Loop,
        counter: Option<&Type>,
    ) -> Option<&'static str> {
        let mut header = node.field("initializer").into_iter().flat_map(CNode::descendants);
        let is_static_member = |counter: &Counter| {
            let class = self.symbols.enclosing_class();
            let member = class.and_then(|it| self.symbols.class_member(it, &counter.variable.text));
            matches!(member, Some(Entity::Variable(id, ..)) if counter.variable.place.variable() == Some(id))
        };
        let gives_default =
            |outer: CNode| matches!(outer.kind(), FieldDeclaration | OptionalParameterDeclaration);
        let binds_loop =
            |it: &Pragma| it.words.first().is_some_and(|word| lists(LOOP_PRAGMAS, word));
        let is_vectorized = |outer: CNode<'t>| {
            let is_simd =
                |it: &Pragma| it.words.iter().take_while(|it| *it != "(").any(|it| it == "simd");
            outer.is_loop() && self.file.pragmas(outer).iter().any(is_simd)
        };
        Some(if counter.is_some_and(|ty| ty.is_enumeration()) {
            "the counter is an enumeration, on which gcc's OpenMP fails"
        } else if lowered.counter.as_ref().is_some_and(is_static_member) {
            "the counter is a static member, of which OpenMP gives a thread no copy"
        } else if node.ancestors().take_while(|it| !it.is(FunctionDefinition)).any(gives_default) {
            "g++ takes no pragma in the default value of a member or a parameter"
        } else if lowered.counter.as_ref().is_some_and(has_floating_bound) {
            "OpenMP takes no floating-point bound. Round it to an integer before the loop"
        } else if lowered.counter.as_ref().is_some_and(is_never_true) {
            "the loop never runs, and gcc's OpenMP takes no test that is always false"
        } else if self.frame.regions.is_fallback() {
            "the loop is the serial fallback of a parallel one"
        } else if node.ancestors().take_while(|it| !it.is(FunctionDefinition)).any(is_vectorized) {
            "no other OpenMP construct may stand in a `simd` loop"
        } else if self.file.pragmas(node).iter().any(binds_loop) {
            "the loop has another pragma, which must stay next to it"
        } else if header.any(|it| it.is(StructuredBindingDeclarator)) {
            "the header declares a structured binding, which OpenMP cannot capture"
        } else {
            return None;
        })
    }
}

/// `i < 0`, where `i` is unsigned or is compared as such.
fn is_never_true(counter: &Counter) -> bool {
    (counter.comparison, &counter.bound) == (Comparison::Less, &Expr::Int(0))
        && [&counter.compared_as, &counter.variable.ty]
            .iter()
            .any(|it| matches!(it, ValueType::Int(int) if !int.signed))
}

fn spelled(ty: &Type, long_bits: u8) -> Option<Name> {
    let Kind::Int(int) = ty.kind else { return None };
    let base = match int.bits {
        8 if int.signed => "signed char",
        8 => "char",
        16 => "short",
        32 => "int",
        64 if long_bits == 64 => "long",
        64 => "long long",
        _ => return None,
    };
    Some(format!("{}{base}", if int.signed { "" } else { "unsigned " }).into())
}
