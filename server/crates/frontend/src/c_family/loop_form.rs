//! Describes a loop's text and surroundings for the code that rewrites it.

use std::collections::BTreeSet;

use looplens_ir::syntax::c_family::{AtomicUpdate, Header, LoopForm};
use looplens_ir::{BodyPart, BodyPartKind};
use looplens_ir::{Loop, Name, Storage, VariableId};
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::counters::has_floating_bound;
use super::scope::{Entity, ScopeKind};
use super::syntax::{Syntax, descendants};
use super::types::{Kind, Type};
use super::{Lower, Lowerer, required};

const EXACT_INTEGERS: &str =
    "int8_t int16_t int32_t int64_t intptr_t uint8_t uint16_t uint32_t uint64_t uintptr_t";

fn is_in_block(statement: Node) -> bool {
    statement.parent().is_some_and(|parent| parent.kind() == "compound_statement")
}

impl<'t> Lowerer<'t> {
    /// The condition compares ranges of addresses, as the guard of a fix does.
    pub(super) fn tests_for_overlap(&self, condition: Node<'t>) -> bool {
        let written = self.site(condition);
        (self.mentions(condition, "uintptr_t")
            || written.file == 0 && self.source.text(written.span).contains("__UINTPTR_TYPE__"))
            && descendants(condition).any(|it| {
                let operator = |it: Option<Node<'t>>| Some(it?.field("operator")?.kind());
                operator(Some(it)) == Some("||") && operator(it.field("left")) == Some("<=")
            })
    }

    pub(super) fn mentions(&self, node: Node<'t>, name: &str) -> bool {
        self.text.tokens(node.span()).any(|(_, token)| token == name.as_bytes())
    }

    /// The locals in scope. Within a lambda, those outside it count only if the loop uses them.
    pub(super) fn visible_variables(&self, node: Node<'t>) -> Vec<VariableId> {
        let (mut seen, mut visible, mut is_outside) = (FxHashSet::default(), Vec::new(), false);
        for scope in self
            .enclosing(self.current)
            .map(|scope| self.scope(scope))
            .take_while(|scope| matches!(scope.kind, ScopeKind::Block | ScopeKind::Function))
        {
            for (name, entity) in scope.names.iter().filter(|(name, _)| seen.insert(*name)) {
                // An iterator is not a pointer that a guard could compare.
                if let Entity::Variable(id, ty, _) = entity
                    && self.unit.variable(*id).storage != Storage::Temporary
                    && !matches!(ty.kind, Kind::Iterator(_))
                    && (!is_outside || self.mentions(node, name))
                {
                    visible.push(*id);
                }
            }
            is_outside |= scope.kind == ScopeKind::Function;
        }
        visible.sort_unstable();
        visible
    }

    pub(super) fn loop_form(
        &mut self,
        node: Node<'t>,
        header: Header,
        lowered: &mut Loop,
    ) -> Lower<LoopForm> {
        let body = required(node, "body")?;
        let counter =
            lowered.counter.as_ref().and_then(|counter| self.lookup(&counter.variable.text));
        let only = if body.kind() == "compound_statement" { body.parts() } else { vec![body] };
        let counts_enumerators =
            matches!(&counter, Some(Entity::Variable(_, ty, _)) if ty.is_enumeration());
        lowered.parts = self.body_parts(&only);
        Ok(LoopForm {
            is_cpp: self.is_cpp,
            opens_its_text: self.text.opens_its_text(node.span()),
            in_block: is_in_block(node),
            header,
            body: self.site(body),
            body_has_braces: body.kind() == "compound_statement",
            has_continue: self.has_continue(body),
            has_exit: self.has_exit(body),
            is_perfect_nest: matches!(only[..], [inner] if inner.kind() == "for_statement" && !self.text.pragmas.contains_key(&inner.start_byte())),
            words_from_macros: self.words_from_macros(node),
            defines_exact_integers: EXACT_INTEGERS
                .split(' ')
                .any(|name| matches!(self.member(Default::default(), name), Some(Entity::Type(_)))),
            counter_type: if let Some(Entity::Variable(_, ty, _)) = counter {
                spelled(&ty)
            } else {
                None
            },
            atomic_updates: descendants(body)
                .filter(|inner| self.is_atomic_update(*inner))
                .map(|statement| AtomicUpdate {
                    statement: self.site(statement),
                    in_block: is_in_block(statement),
                })
                .collect(),
            obstacle: self.obstacle(node, lowered, counts_enumerators),
        })
    }

    fn words_from_macros(&self, node: Node<'t>) -> Vec<Name> {
        let tokens = self.text.tokens_from_macros(node.span(), self.source);
        let words = tokens.filter(|it| it.first().is_some_and(u8::is_ascii_alphabetic));
        BTreeSet::from_iter(words)
            .into_iter()
            .map(|it| String::from_utf8_lossy(it).into())
            .collect()
    }

    fn body_parts(&self, statements: &[Node<'t>]) -> Vec<BodyPart> {
        let mut parts = Vec::new();
        if !statements.iter().any(|it| it.is_loop() || it.kind() == "declaration") {
            return parts;
        }
        for &statement in statements {
            let kind = match statement.kind() {
                _ if statement.is_loop() => BodyPartKind::Loop,
                "declaration"
                    if ["static", "extern"].iter().any(|it| self.mentions(statement, it))
                        || statement.field("type").is_some_and(|ty| ty.field("body").is_some()) =>
                {
                    BodyPartKind::Item
                }
                kind if kind == "declaration" || kind.ends_with("_statement") => {
                    BodyPartKind::Other
                }
                _ => BodyPartKind::Item,
            };
            let names = statement.fields("declarator").into_iter().flat_map(|declarator| {
                let named = declarator.field("declarator").unwrap_or(declarator);
                let names = descendants(named).filter(|name| name.kind() == "identifier");
                let is_binding = descendants(named).any(|it| it.kind().starts_with("structured"));
                names.take(if is_binding { usize::MAX } else { 1 })
            });
            let declares = names.map(|name| Name::from(&*self.spelling(name))).collect();
            let uses = |name: &str| self.mentions(statement, name);
            BodyPart::push(&mut parts, self.site(statement), kind, declares, uses);
        }
        parts
    }

    /// `x++`, `x += e`, `x = x + e` or `x = e + x`, as a whole statement.
    fn is_atomic_update(&self, statement: Node<'t>) -> bool {
        if statement.kind() != "expression_statement" {
            return false;
        }
        let update = statement.named_child(0);
        let operator = |node: Option<Node<'t>>| Some(node?.field("operator")?.kind());
        let side = |node: Option<Node<'t>>, name| node?.field(name);
        let words = |node: Option<Node<'t>>| {
            node.map(|node| self.text.tokens(node.span()).map(|(_, word)| word).collect::<Vec<_>>())
        };
        let value = side(update, "right").filter(|value| value.kind() == "binary_expression");
        match (operator(update), operator(value)) {
            (Some("++" | "--" | "+=" | "-=" | "*=" | "&=" | "|=" | "^="), _) => true,
            (Some("="), Some("+" | "-" | "*" | "&" | "|" | "^")) => {
                let target = words(side(update, "left"));
                words(side(value, "left")) == target || words(side(value, "right")) == target
            }
            _ => false,
        }
    }

    fn obstacle(&self, node: Node<'t>, lowered: &Loop, counts_enumerators: bool) -> Option<Name> {
        let is_binding = |name: Node<'t>| {
            name.kind() == "identifier"
                && matches!(self.lookup(&self.spelling(name)), Some(Entity::Binding(..)))
        };
        let binds_loop = |first: &String| {
            matches!(
                &**first,
                "omp"
                    | "acc"
                    | "GCC"
                    | "clang"
                    | "unroll"
                    | "nounroll"
                    | "ivdep"
                    | "simd"
                    | "vector"
            )
        };
        let mut pragmas = self.text.pragmas.get(&node.start_byte()).into_iter().flatten();
        let why = if self.frame.is_constexpr {
            "the function is constexpr"
        } else if counts_enumerators {
            "the counter is an enumeration, on which gcc's OpenMP fails"
        } else if lowered.counter.as_ref().is_some_and(has_floating_bound) {
            "OpenMP takes no floating-point bound. Round it to an integer before the loop"
        } else if self.frame.regions.is_fallback {
            "the loop is the serial fallback of a parallel one"
        } else if pragmas.any(|pragma| pragma.words.first().is_some_and(binds_loop)) {
            "the loop has another pragma, which must stay next to it"
        } else if self.is_cpp && descendants(node).any(is_binding) {
            "the loop uses a structured binding from outside it, which OpenMP cannot capture"
        } else {
            return None;
        };
        Some(why.into())
    }
}

fn spelled(ty: &Type) -> Option<Name> {
    let Kind::Int(int) = ty.kind else { return None };
    let base = match int.bits {
        8 if int.signed => "signed char",
        8 => "char",
        16 => "short",
        32 => "int",
        64 => "long",
        _ => return None,
    };
    Some(format!("{}{base}", if int.signed { "" } else { "unsigned " }).into())
}
