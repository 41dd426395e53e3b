//! The variables that code just before a loop can name, which is where conditions and clauses go.

use looplens_ir::{Loop, Node, Place, Storage, VariableId};
use rustc_hash::FxHashSet;

use crate::execute::{Executor, Walking};
use crate::program::Var;
use crate::value::{Root, Time, Value};

pub struct VisibleVariable {
    pub id: VariableId,
    pub var: Var,
    pub object: Root,
    /// Before the loop's setup.
    pub value: Value,
    pub declared: Time,
    pub is_used_in_loop: bool,
}

impl Executor<'_, '_, '_, Walking> {
    /// Those that the loop uses come first.
    pub(super) fn visible_variables(&mut self, repeated: &Loop) -> Vec<VisibleVariable> {
        let unit = self.cx.program.unit(self.current().unit);
        let (mut used, mut ids) = (FxHashSet::default(), Vec::new());
        let mut visit = |node| {
            if let Node::Place(Place::Variable(id)) = node
                && used.insert(*id)
            {
                ids.push(*id);
            }
        };
        Node::walk_iteration(repeated, &mut visit);
        Node::walk_block(&repeated.setup, &mut visit);
        ids.retain(|id| {
            let variable = unit.variable(*id);
            let is_inside = variable.site.file == repeated.site.file
                && repeated.site.span.encloses(variable.site.span);
            let is_shadowed =
                || repeated.visible.iter().any(|local| unit.variable(*local).name == variable.name);
            repeated.visible.contains(id)
                || matches!(variable.storage, Storage::Static(_)) && !is_inside && !is_shadowed()
        });
        ids.extend(repeated.visible.iter().filter(|id| !used.contains(id)));
        let describe = |id| {
            let var = self.var(id);
            let object = self.state.object(var);
            let (declared, value) = (self.cx.symbols.root_born(&object), self.peek(var));
            VisibleVariable {
                id,
                var,
                object,
                value,
                declared,
                is_used_in_loop: used.contains(&id),
            }
        };
        ids.into_iter().map(describe).collect()
    }
}
