//! Accounts for the code that the real build may compile, and that the compiler here has skipped.

use looplens_ir::{Effect, Site, Statement, VariableId};
use looplens_source::Span;

use crate::c_family::doubts::Doubt;
use crate::c_family::lower::Lowerer;
use crate::c_family::syntax::CNode;

pub fn unsettled_at(site: Site, doubt: &Doubt) -> Statement {
    Statement::Effect(Effect::Opaque(doubt.cause.clone().into(), Vec::new()), site)
}

impl<'t> Lowerer<'t> {
    /// Lowers what may stand just before a statement or a closing brace.
    pub fn gaps_before(&mut self, node: CNode<'t>) {
        for doubt in self.file.doubts.gaps_before(node.start_byte()) {
            let named = self.hide_code(doubt);
            self.opaque_effect(doubt.cause.clone().into(), named, &self.at(node));
        }
    }

    /// Gives the variables that hidden code within the span may change.
    pub(super) fn hide_code_within(&mut self, span: Span) -> Vec<VariableId> {
        let mut doubts = Vec::from_iter(self.file.doubts.within(span));
        doubts.dedup_by(|a, b| std::rc::Rc::ptr_eq(a, b));
        doubts.into_iter().flat_map(|doubt| self.hide_code(doubt)).collect()
    }

    fn hide_code(&mut self, doubt: &Doubt) -> Vec<VariableId> {
        doubt.names.iter().for_each(|name| self.hide_stores_by_name(name));
        self.variables_named(doubt.names.iter())
    }

    /// For hidden code outside the functions, and in those that were not lowered.
    pub(super) fn hide_code_of_file(&mut self) {
        let doubts = &self.file.doubts;
        self.unseen.names.extend(doubts.unseen_names.iter().map(|name| (**name).into()));
        if doubts.hides_functions {
            self.unseen.stores.by_unlowered_function();
        }
    }
}
