//! Accounts for the code that the real build may compile, and that the compiler here has skipped.

use std::rc::Rc;

use looplens_ir::{Effect, Expr, Place, Site, Statement, ValueType, VariableId};
use rustc_hash::FxHashSet;

use crate::c_family::doubts::Doubt;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::value::Excerpt;
use crate::c_family::syntax::CNode;

pub fn unsettled_at(site: Site, doubt: &Doubt) -> Statement {
    Statement::Effect(Effect::Opaque(doubt.cause.clone().into(), Vec::new()), site)
}

impl<'t> Lowerer<'t> {
    /// Lowers what may stand just before a statement or a closing brace.
    pub fn gaps_before(&mut self, node: CNode<'t>) {
        for doubt in self.file.doubts.gaps_before(node.start_byte()) {
            let at = self.at(node);
            let named = self.hide_code(doubt, &at);
            self.opaque_effect(doubt.cause.clone().into(), named, &at);
            self.perhaps_jump(node, |keyword| doubt.names.iter().any(|name| **name == *keyword));
        }
    }

    /// Gives the variables that hidden code within the node may change.
    pub(super) fn hide_code_within(&mut self, node: CNode<'t>, at: &Excerpt) -> Vec<VariableId> {
        let mut seen = FxHashSet::default();
        let doubts = self.file.doubts.within(node.span()).filter(|it| seen.insert(Rc::as_ptr(it)));
        doubts.flat_map(|doubt| self.hide_code(doubt, at)).collect()
    }

    /// A statement that is in doubt may leave as its hidden or its shown text says.
    pub(super) fn perhaps_leave(&mut self, node: CNode<'t>) {
        let file = self.file;
        let doubts = || file.doubts.within(node.span());
        if node.is_statement() && doubts().next().is_some() {
            let is_hidden =
                |keyword: &str| doubts().any(|it| it.names.iter().any(|it| **it == *keyword));
            self.perhaps_jump(node, |keyword| file.mentions(node, keyword) || is_hidden(keyword));
        }
    }

    /// A scalar that is only read stays live, and keeps its value.
    fn hide_code(&mut self, doubt: &Doubt, at: &Excerpt) -> Vec<VariableId> {
        let mut named = self.variables_named(doubt.names.iter());
        if !doubt.only_reads {
            doubt.names.iter().for_each(|name| self.hide_stores_by_name(name));
            return named;
        }
        named.retain(|id| {
            let ty = self.out.variable(*id).ty.clone();
            let is_object = ty == ValueType::Whole;
            if !is_object {
                self.out.evaluate(Expr::load(at.access(Place::Variable(*id), ty)));
            }
            is_object
        });
        named
    }

    pub(super) fn hide_code_of_unlowered(&mut self, function: CNode<'t>) {
        let mut seen = FxHashSet::default();
        let doubts =
            self.file.doubts.within(function.span()).filter(|it| seen.insert(Rc::as_ptr(it)));
        self.unseen.names.extend(doubts.flat_map(|it| &it.names).map(|name| (**name).into()));
    }

    /// For hidden code outside the functions.
    pub(super) fn hide_code_of_file(&mut self) {
        let doubts = &self.file.doubts;
        self.unseen.names.extend(doubts.unseen_names.iter().map(|name| (**name).into()));
        if doubts.hides_functions {
            self.unseen.stores.by_unlowered_function();
        }
    }
}
