//! Describes a loop's text and surroundings for the code that rewrites it.

use looplens_ir::form::c_family::{AtomicUpdate, Header, LoopForm};
use looplens_ir::{Loop, Name, Storage, VariableId};
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::loops::has_continue;
use super::scope::{Entity, ScopeKind};
use super::syntax::{Syntax, descendants};
use super::types::{Kind, Type};
use super::{Lower, Lowerer, required};

fn is_in_block(statement: Node) -> bool {
    statement.parent().is_some_and(|parent| parent.kind() == "compound_statement")
}

impl<'t> Lowerer<'t> {
    fn mentions(&self, node: Node<'t>, name: &str) -> bool {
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
        lowered: &Loop,
    ) -> Lower<LoopForm> {
        let body = required(node, "body")?;
        let counter =
            lowered.counter.as_ref().and_then(|counter| self.lookup(&counter.variable.text));
        let only = if body.kind() == "compound_statement" { body.parts() } else { vec![body] };
        Ok(LoopForm {
            is_cpp: self.is_cpp,
            opens_its_text: self.text.opens_its_text(node.span()),
            in_block: is_in_block(node),
            header,
            body: self.site(body),
            body_has_braces: body.kind() == "compound_statement",
            has_continue: has_continue(body),
            is_perfect_nest: matches!(only[..], [inner] if inner.kind() == "for_statement" && !self.text.pragmas.contains_key(&inner.start_byte())),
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
            obstacle: self.obstacle(node),
        })
    }

    /// `x++`, `x += e`, `x = x + e` or `x = e + x`, as a whole statement.
    fn is_atomic_update(&self, statement: Node<'t>) -> bool {
        let update =
            statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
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

    fn obstacle(&self, node: Node<'t>) -> Option<Name> {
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
