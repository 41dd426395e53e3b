//! Accounts for the code that is not lowered, so that the analysis assumes nothing about it: it
//! may use what it names, and store pointers where it can reach.

mod coverage;
mod instances;
mod stores;
mod unsettled;

use std::collections::BTreeSet;

use looplens_ir::{self as ir, Effect, Expr, Name, OpaqueConstruct, Place, Unit, VariableId};
use looplens_source::Span;
use tracing::debug;

use self::coverage::LoweredSyntax;
use self::stores::Stores;
pub use self::unsettled::unsettled_at;
use super::Lowerer;
use super::value::{Excerpt, variables_in};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::unsupported::{Result, Unsupported};

#[derive(Default)]
pub struct UnloweredCode {
    pub coverage: LoweredSyntax,
    pub stores: Stores,
    /// Functions and globals of these names have uses that the IR does not show.
    names: Vec<Name>,
    /// What such code may apply, as `operator+`.
    operators: Vec<Name>,
    /// Those that C code uses without a declaration.
    undeclared: Vec<Name>,
}

impl UnloweredCode {
    /// `poisoned` holds the names whose declarations were not understood.
    pub fn record_in(self, unit: &mut Unit, poisoned: Vec<Name>) {
        unit.unseen_names =
            Vec::from_iter(BTreeSet::from_iter(self.names.into_iter().chain(poisoned)));
        (unit.undeclared_names, unit.hidden_stores) = (self.undeclared, self.stores.finish());
    }
}

impl<'t> Lowerer<'t> {
    /// Lowers `node` with `run`, or else as one opaque effect on all that it names.
    pub fn or_opaque<T>(
        &mut self,
        node: CNode<'t>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let (written, cleanups) = (self.out.written().len(), self.frame.cleanups.count());
        self.parts.start_statement();
        let result = self.file.check_text(node).and_then(|()| run(self)).map_err(|why| {
            self.out.roll_back(written);
            self.frame.cleanups.truncate(cleanups);
            self.opaque(node, why);
        });
        result.ok()
    }

    pub fn opaque(&mut self, node: CNode<'t>, Unsupported(why): Unsupported) {
        let at = self.at(node);
        debug!(line = at.site.line, "opaque: `{}` {}", at.text, why.clause);
        self.hide_stores_of_statement(node);
        self.unseen
            .operators
            .extend(instances::uses_in(node).filter(|it| it.starts_with(instances::ANY_OPERATOR)));
        let leaves =
            node.descendants().filter(|it| it.child_count() == 0 && (it.is_name() || it.is(This)));
        let mut named = self.variables_named(leaves.map(CNode::spelling));
        named.extend(self.hide_code_within(node, &at));
        self.opaque_effect(why, named, &at);
        self.perhaps_leave(node);
    }

    /// The variables among the names. The other names have uses that the IR does not show.
    fn variables_named(&mut self, names: impl Iterator<Item = impl AsRef<str>>) -> Vec<VariableId> {
        let mut named = Vec::new();
        for name in names {
            // A name that is not understood may yet mean an outer variable.
            let meaning =
                self.symbols.meanings(name.as_ref()).find(|it| !matches!(it, Entity::Unknown));
            match meaning {
                Some(Entity::Variable(id, ty, None)) => {
                    named.push(id);
                    self.expose(&ty);
                }
                Some(Entity::Variable(..)) => {}
                Some(Entity::Binding(place, _)) => {
                    named.extend(variables_in(ir::Node::Place(&place)))
                }
                _ => self.unseen.names.push(name.as_ref().into()),
            }
        }
        named
    }

    fn opaque_effect(&mut self, why: OpaqueConstruct, named: Vec<VariableId>, at: &Excerpt) {
        if let Some(Entity::Variable(this, ..)) = self.symbols.lookup("this") {
            let ty = self.out.variable(this).ty.clone();
            self.out.evaluate(Expr::load(at.access(Place::Variable(this), ty)));
        }
        self.out.effect(Effect::Opaque(why, named), at);
    }

    pub fn note_unknown_function(&mut self, name: &str) {
        self.unseen.operators.push(instances::ANY_OPERATOR.into());
        self.unseen.names.push(name.into());
        self.note_undeclared(name);
    }

    fn note_undeclared(&mut self, name: &str) {
        self.unseen.undeclared.extend((!self.file.is_cpp).then(|| name.into()));
    }

    /// A statement that was not parsed may declare names, which then no longer mean the outer ones.
    pub fn hide_declared(&mut self, node: CNode<'t>) {
        let end = node.parent().map_or(node.end_byte(), |parent| parent.end_byte());
        let (mut depth, mut is_initializer) = (0, false);
        for (span, token) in self.file.text.tokens(Span::new(node.start_byte(), end)) {
            let name = String::from_utf8_lossy(token);
            match token {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                b";" if span.end >= node.end_byte() => break,
                b"=" | b"," | b";" if depth <= 0 => is_initializer = token == b"=",
                _ if is_initializer || self.symbols.is_in_current_scope(&name) => {}
                _ => match self.symbols.lookup(&name) {
                    Some(Entity::Variable(..))
                        if span.start == node.start_byte() && !node.is_error() =>
                    {
                        break;
                    }
                    None | Some(Entity::Type(_) | Entity::Template(_) | Entity::Namespace(_)) => {}
                    Some(_) => self.symbols.bind(&name, Entity::Unknown),
                },
            }
        }
    }
}
