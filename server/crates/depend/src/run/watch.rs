//! The variables that a run must watch.

use looplens_ir::{Effect, Loop, Node, Statement, Storage, VariableId};
use looplens_symbolic::program::Var;
use looplens_symbolic::{Event, Root};

use crate::judge::Judge;
use crate::traced::TracedLoop;

/// A variable that outlives an iteration, and that the loop uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Watched {
    pub variable: VariableId,
    /// The loop may change it, and not only what it leads to.
    pub may_change: bool,
    /// It may carry a value, and has no role that would explain that away.
    pub is_suspect: bool,
    /// The loop's own header declares it.
    pub in_header: bool,
}

pub(super) fn variables(Judge { traced, roles, .. }: &Judge) -> Vec<Watched> {
    let (mut in_header, mut inner_counters) = (Vec::new(), Vec::new());
    Node::walk_block(&traced.ir_loop.setup, &mut |node| {
        if let Node::Statement(Statement::Declare(id)) = node {
            in_header.push(*id);
        }
    });
    Node::walk_iteration(traced.ir_loop, &mut |node| {
        if let Node::Statement(Statement::Loop(inner)) = node {
            inner_counters
                .extend(inner.counter.as_ref().and_then(|it| it.variable.place.variable()));
        }
    });
    let in_unseen_code = named_in_unseen_code(traced.ir_loop);
    let watch = |id: VariableId| {
        let var = traced.var(id);
        let writes = traced.events().filter(|(_, it)| it.writes && holder(it) == Some(var));
        let writes: Vec<_> = writes.map(|(index, _)| index).collect();
        let may_change =
            !writes.is_empty() || in_unseen_code.contains(&id) || !traced.is_register(var);
        let is_suspect = writes.iter().any(|index| !roles.has(*index));
        // Watching a counter that is known to do no harm would only double the accesses.
        let is_counter = Some(var) == traced.counter() || inner_counters.contains(&id);
        let is_harmless = is_counter && !is_suspect && traced.is_register(var);
        let in_header = in_header.contains(&id);
        (!is_harmless).then_some(Watched { variable: id, may_change, is_suspect, in_header })
    };
    used_variables(traced, &in_header, &in_unseen_code).into_iter().filter_map(watch).collect()
}

fn used_variables(
    traced: &TracedLoop,
    in_header: &[VariableId],
    in_unseen_code: &[VariableId],
) -> Vec<VariableId> {
    let (unit, ir_loop) = (traced.unit(), traced.ir_loop);
    let is_static = |id: &VariableId| matches!(unit.variable(*id).storage, Storage::Static(_));
    let outlives_iteration = |id: &VariableId| {
        ir_loop.visible.contains(id)
            || in_header.contains(id)
            || is_static(id) && !ir_loop.site.span.encloses(unit.variable(*id).site.span)
    };
    let written = traced.events().filter(|(_, it)| it.writes).filter_map(|(_, it)| holder(it));
    let written = written.filter(|var| var.unit == traced.func.unit).map(|var| var.id);
    let mut ids: Vec<_> = written.filter(|id| !is_static(id)).collect();
    ids.extend(traced.trace.visible.iter().filter(|it| it.is_used_in_loop).map(|it| it.id));
    ids.extend(in_unseen_code.iter().copied().filter(outlives_iteration));
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The variable in whose own bytes an event lies.
pub(super) fn holder(event: &Event) -> Option<Var> {
    match event.location.root {
        Root::Object(var, _) if !event.location.is_owned() => Some(var),
        _ => None,
    }
}

pub(super) fn named_in_unseen_code(ir_loop: &Loop) -> Vec<VariableId> {
    let mut all = Vec::new();
    Node::walk_iteration(ir_loop, &mut |node| {
        if let Node::Statement(Statement::Effect(Effect::Opaque(_, named), _)) = node {
            all.extend(named);
        }
    });
    all
}
