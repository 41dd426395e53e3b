//! The values that the statements before an inner loop hand to it. Once those statements are a loop
//! of their own, each value must be computed again or kept in the cell where it ends up.

use looplens_ir::{
    Access, BodyPart, BodyPartKind, Expr, Loop, Node, Place, Statement, Storage, VariableId,
};

use crate::aliasing::MayAliasPairs;
use crate::dependence::Order;
use crate::judge::Judge;
use crate::plan::{Legality, StoredScalar, Unproved};
use crate::traced::{TracedLoop, is_in_variable};
use crate::transform::legality::level::Level;
use crate::transform::legality::order::{MayDepend, Reversal};
use crate::transform::legality::parts::{holds, is_number, repeatable_reads};

#[derive(Default)]
pub(super) struct CarriedValues {
    pub repeatable: Vec<usize>,
    pub accumulators: Vec<StoredScalar>,
    /// The reads that these will make at another time.
    pub moved_reads: Vec<usize>,
}

impl CarriedValues {
    /// `position` is the inner loop's among the parts.
    pub fn find(
        judge: &mut Judge,
        inner: &Level,
        position: usize,
        may_alias: &mut MayAliasPairs,
    ) -> Legality<Self> {
        let parts = &judge.traced.ir_loop.parts;
        if let Some(item) = parts.iter().find(|part| part.kind == BodyPartKind::Item) {
            return Err(Unproved::FixedItem(item.site));
        }
        let mut values = Self::default();
        for (store, part) in parts.iter().enumerate().skip(position + 1) {
            if let Some(found) = accumulator(&judge.traced, inner, position, store)
                && has_own_cell(judge, part, may_alias)
            {
                values.add_accumulator(judge, found);
            }
        }
        let is_needed_later = |at: usize| parts[position..].iter().any(|it| it.needs.contains(&at));
        let mut pending: Vec<usize> = (0..position).filter(|at| is_needed_later(*at)).collect();
        pending.retain(|at| values.accumulators.iter().all(|it| it.start != *at));
        while let Some(at) = pending.pop() {
            if values.repeatable.contains(&at) {
                continue;
            }
            let Some(reads) = repeatable_reads(judge, &parts[at]) else {
                let (variables, declaration) = (parts[at].declares.clone(), parts[at].site);
                return Err(Unproved::NeedsIterationValue {
                    inner: inner.ir_loop.site,
                    variables,
                    declaration,
                });
            };
            values.moved_reads.extend(reads);
            values.repeatable.push(at);
            pending.extend(&parts[at].needs);
        }
        values.repeatable.sort_unstable();
        Ok(values)
    }

    /// Frees the variable from the order.
    fn add_accumulator(
        &mut self,
        Judge { traced, roles, .. }: &mut Judge,
        accumulator: StoredScalar,
    ) {
        for (index, event) in traced.events() {
            let is_counter = traced.counter().is_some_and(|counter| is_in_variable(event, counter));
            if is_in_variable(event, traced.var(accumulator.variable)) {
                roles.mark_private([index]);
            } else if !is_counter
                && !event.writes
                && accumulator.cell.span.encloses(event.at.site.span)
            {
                self.moved_reads.push(index);
            }
        }
        self.accumulators.push(accumulator);
    }
}

/// The variable that the part at `store` puts into memory, if only the inner loop used it before.
fn accumulator(
    traced: &TracedLoop,
    inner: &Level,
    position: usize,
    store: usize,
) -> Option<StoredScalar> {
    let parts = &traced.ir_loop.parts;
    let (cell, value) = assignment(traced.ir_loop, &parts[store])?;
    if declares_variable(traced, &parts[store]) {
        return None;
    }
    (0..position).find_map(|start| {
        let (target, _) = assignment(traced.ir_loop, &parts[start])?;
        let Place::Variable(variable) = target.place else { return None };
        let var = traced.var(variable);
        let is_local = holds(&parts[start], traced.variable(var).site);
        let is_accumulator = is_number(&target.ty)
            && target.ty == cell.ty
            && parts[start].declares.len() == usize::from(is_local)
            && parts[store].needs.iter().all(|needed| *needed <= start)
            && traced.is_register(var)
            && (is_local || !traced.is_live(var))
            && reads(Node::Expr(value), variable)
            && !reads(Node::Place(&cell.place), variable)
            && is_updated_only_by(traced.ir_loop, target, &parts[position], &parts[store])
            && inner.header.iter().all(|at| traced.event(*at).origin != Some(var));
        is_accumulator.then(|| StoredScalar {
            variable,
            start,
            store,
            cell: cell.site,
            cell_variables: variables_in(traced, &cell.place),
            is_plain: matches!(value, Expr::Load(read) if read.place == target.place),
        })
    })
}

/// After `start` has set the variable, `inner` changes it, and only that and `store` use it.
fn is_updated_only_by(outer: &Loop, start: &Access, inner: &BodyPart, store: &BodyPart) -> bool {
    let (mut is_updated, mut is_confined) = (false, true);
    Node::walk_iteration(outer, &mut |node| match node {
        Node::Expr(Expr::Load(read)) if read.place == start.place => {
            is_confined &= holds(inner, read.site) || holds(store, read.site)
        }
        Node::Statement(
            Statement::Assign { target, .. } | Statement::Accumulate { target, .. },
        ) if target.place == start.place && !std::ptr::eq(target, start) => {
            is_updated = true;
            is_confined &= holds(inner, target.site);
        }
        _ => {}
    });
    is_updated && is_confined
}

/// Every iteration makes the part's one write, and nothing else in the loop touches that cell.
fn has_own_cell(judge: &mut Judge, store: &BodyPart, may_alias: &mut MayAliasPairs) -> bool {
    let traced = &judge.traced;
    let writes: Vec<_> =
        traced.events().filter(|(_, it)| it.writes && holds(store, it.at.site)).collect();
    let [(source, write)] = writes[..] else { return false };
    if !write.is_certain || traced.is_guarded(write.scope, traced.trace.pass.inner) {
        return false;
    }
    for (sink, other) in traced.events() {
        for overlap in judge.traced.overlaps(write, other) {
            if !overlap.kind.is_in_one_object() {
                may_alias.add(&judge.traced, source, sink, &overlap.kind);
                continue;
            }
            let order = if sink == source { Order::Different } else { Order::Any };
            let dependence = MayDepend { source, sink, equations: overlap.equations };
            if !dependence.is_kept(judge, &[Reversal { order, also: Vec::new() }]) {
                return false;
            }
        }
    }
    true
}

fn reads(node: Node, variable: VariableId) -> bool {
    let mut found = false;
    node.walk(&mut |node| {
        found |=
            matches!(node, Node::Expr(Expr::Load(read)) if read.place == Place::Variable(variable))
    });
    found
}

/// The last assignment that a part makes outside any branch or loop.
fn assignment<'a>(outer: &'a Loop, part: &BodyPart) -> Option<(&'a Access, &'a Expr)> {
    outer.body.iter().rev().find_map(|statement| match statement {
        Statement::Assign { target, value, site } if holds(part, *site) => Some((target, value)),
        _ => None,
    })
}

/// At any depth within the part.
fn declares_variable(traced: &TracedLoop, part: &BodyPart) -> bool {
    let (unit, mut declares) = (traced.unit(), false);
    Node::walk_iteration(traced.ir_loop, &mut |node| {
        declares |= matches!(node, Node::Statement(Statement::Declare(id))
            if unit.variable(*id).storage == Storage::Automatic && holds(part, unit.variable(*id).site));
    });
    declares
}

/// Without the front end's temporaries.
fn variables_in(traced: &TracedLoop, place: &Place) -> Vec<VariableId> {
    let mut found = Vec::new();
    Node::Place(place).walk(&mut |node| {
        if let Node::Place(Place::Variable(id)) = node
            && traced.unit().variable(*id).storage != Storage::Temporary
        {
            found.push(*id);
        }
    });
    found
}
