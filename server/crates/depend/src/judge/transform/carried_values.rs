//! The values that the statements before an inner loop hand to it. Once those statements are a loop
//! of their own, each value must be computed again or kept in the cell where it ends up.

use looplens_ir::{Access, Expr, Node, Place, Site, Statement, Storage, ValueType, VariableId};
use looplens_ir::{BodyPart, BodyPartKind};
use looplens_symbolic::{Root, Timeframe};

use super::super::overlap::Suspects;
use super::super::{Judge, Role};
use super::level::Level;
use super::order::{Meeting, Reversal, is_direct};
use crate::judge::clash::Order;
use crate::{Accumulator, Proof};

#[derive(Default)]
pub(super) struct CarriedValues {
    pub repeatable: Vec<usize>,
    pub accumulators: Vec<Accumulator>,
}

fn holds(part: &BodyPart, site: Site) -> bool {
    part.site.file == site.file && part.site.span.encloses(site.span)
}

/// The sites at which a node reads the variable.
fn reads_of(node: Node, variable: VariableId) -> Vec<Site> {
    let mut sites = Vec::new();
    node.walk(&mut |node| {
        if let Node::Expr(Expr::Load(access)) = node
            && access.place == Place::Variable(variable)
        {
            sites.push(access.site);
        }
    });
    sites
}

impl<'j, 'a> Judge<'j, '_, 'a> {
    /// `position` is the inner loop's among the parts. Adds to `steady` the reads that will move.
    pub(super) fn carried_values(
        &mut self,
        inner: &Level,
        position: usize,
        steady: &mut Vec<usize>,
        suspects: &mut Suspects,
    ) -> Proof<CarriedValues> {
        let parts = &self.subject.parts;
        if let Some(item) = parts.iter().find(|part| part.kind == BodyPartKind::Item) {
            return Err(format!(
                "the declaration or directive on line {} cannot move",
                item.site.line
            ));
        }
        let mut values = CarriedValues::default();
        for store in position + 1..parts.len() {
            let found = self.accumulator(inner, position, store);
            values.accumulators.extend(found.filter(|it| self.has_own_cell(it, steady, suspects)));
        }
        let is_needed_later = |at: usize| parts[position..].iter().any(|it| it.needs.contains(&at));
        let mut pending: Vec<usize> = (0..position).filter(|at| is_needed_later(*at)).collect();
        pending.retain(|at| values.accumulators.iter().all(|it| it.start != *at));
        while let Some(at) = pending.pop() {
            if values.repeatable.contains(&at) {
                continue;
            }
            let reads = self.repeatable_reads(&parts[at]).ok_or_else(|| {
                format!(
                    "the loop on line {} needs {} from line {}, which holds one iteration's value. \
                     Make it an array",
                    inner.line(),
                    parts[at].declares.join(", "),
                    parts[at].site.line
                )
            })?;
            steady.extend(reads);
            values.repeatable.push(at);
            pending.extend(&parts[at].needs);
        }
        values.repeatable.sort_unstable();
        Ok(values)
    }

    /// The reads of a declaration whose variables keep the values that it gives them.
    pub(super) fn repeatable_reads(&self, part: &BodyPart) -> Option<Vec<usize>> {
        let unit = self.cx.program.unit(self.func.unit);
        let is_own = |id: VariableId| holds(part, unit.variable(id).site);
        let (mut is_repeatable, mut unset) = (true, Vec::new());
        Node::walk_iteration(self.subject, &mut |node| {
            is_repeatable &= match node {
                Node::Statement(Statement::Declare(id)) if is_own(*id) => {
                    unset.extend((unit.variable(*id).storage == Storage::Automatic).then_some(*id));
                    self.is_register(*id)
                }
                Node::Statement(
                    Statement::Assign { target, site, .. }
                    | Statement::Accumulate { target, site, .. },
                ) => {
                    let variable = target.place.variable().filter(|id| is_own(*id));
                    unset.retain(|id| Some(*id) != variable);
                    let mut allocates = false;
                    node.walk(&mut |it| allocates |= matches!(it, Node::Expr(Expr::Allocate(_))));
                    variable.is_some() == holds(part, *site) && !(variable.is_some() && allocates)
                }
                Node::Statement(Statement::Call(call)) if holds(part, call.site) => {
                    let gives = |id| {
                        matches!(unit.variable(id).ty, ValueType::Int(_) | ValueType::Float { .. })
                    };
                    call.result.is_some_and(gives)
                }
                _ => true,
            }
        });
        let events = self.events().filter(|(_, it)| holds(part, it.at.site));
        let events: Vec<_> =
            events.filter(|(at, it)| it.writes || !self.roles.contains_key(at)).collect();
        (is_repeatable && unset.is_empty() && events.iter().all(|(_, event)| !event.writes))
            .then(|| events.iter().map(|(index, _)| *index).collect())
    }

    fn is_register(&self, id: VariableId) -> bool {
        self.cx.program.is_register(self.cx.program.var(self.func.unit, id))
    }

    /// The last assignment that a part makes outside any branch or loop.
    fn assignment(&self, part: &BodyPart) -> Option<(&'a Access, &'a Expr)> {
        self.subject.body.iter().rev().find_map(|statement| match statement {
            Statement::Assign { target, value, site } if holds(part, *site) => {
                Some((target, value))
            }
            _ => None,
        })
    }

    /// At any depth within the part.
    fn declares_variable(&self, part: &BodyPart) -> bool {
        let (unit, mut declares) = (self.cx.program.unit(self.func.unit), false);
        Node::walk_iteration(self.subject, &mut |node| {
            declares |= matches!(node, Node::Statement(Statement::Declare(id))
                if unit.variable(*id).storage == Storage::Automatic
                    && holds(part, unit.variable(*id).site));
        });
        declares
    }

    /// Without the front end's temporaries.
    fn variables_in(&self, place: &Place) -> Vec<VariableId> {
        let (unit, mut found) = (self.cx.program.unit(self.func.unit), Vec::new());
        Node::Place(place).walk(&mut |node| {
            if let Node::Place(Place::Variable(id)) = node
                && unit.variable(*id).storage != Storage::Temporary
            {
                found.push(*id);
            }
        });
        found
    }

    /// The variable that the part at `store` puts into memory, if only the inner loop used it before.
    fn accumulator(&self, inner: &Level, position: usize, store: usize) -> Option<Accumulator> {
        let parts = &self.subject.parts;
        let (cell, value) = self.assignment(&parts[store])?;
        if self.declares_variable(&parts[store]) {
            return None;
        }
        (0..position).find_map(|start| {
            let (target, _) = self.assignment(&parts[start])?;
            let Place::Variable(variable) = target.place else { return None };
            let var = self.cx.program.var(self.func.unit, variable);
            let is_number = matches!(target.ty, ValueType::Int(_) | ValueType::Float { .. });
            let is_local = holds(&parts[start], self.variable(var).site);
            let mut is_confined = is_number
                && target.ty == cell.ty
                && parts[start].declares.len() == usize::from(is_local)
                && parts[store].needs.iter().all(|needed| *needed <= start)
                && self.is_register(variable)
                && (is_local || !self.is_live(var))
                && !reads_of(Node::Expr(value), variable).is_empty()
                && reads_of(Node::Place(&cell.place), variable).is_empty();
            let mut is_updated = false;
            Node::walk_iteration(self.subject, &mut |node| match node {
                Node::Expr(Expr::Load(read)) if read.place == target.place => {
                    is_confined &=
                        holds(&parts[position], read.site) || holds(&parts[store], read.site)
                }
                Node::Statement(
                    Statement::Assign { target: other, .. }
                    | Statement::Accumulate { target: other, .. },
                ) if other.place == target.place && !std::ptr::eq(other, target) => {
                    is_updated = true;
                    is_confined &= holds(&parts[position], other.site);
                }
                _ => {}
            });
            let is_in_header = inner.header.iter().any(|at| self.event(*at).origin == Some(var));
            let is_plain = matches!(value, Expr::Load(read) if read.place == target.place);
            (is_confined && is_updated && !is_in_header).then(|| Accumulator {
                variable,
                start,
                store,
                cell: cell.site,
                cell_variables: self.variables_in(&cell.place),
                is_plain,
            })
        })
    }

    /// Nothing else in the loop touches the cell, which every iteration stores to. If so, the
    /// variable is freed from the order.
    fn has_own_cell(
        &mut self,
        accumulator: &Accumulator,
        steady: &mut Vec<usize>,
        suspects: &mut Suspects,
    ) -> bool {
        let part = &self.subject.parts[accumulator.store];
        let writes: Vec<_> =
            self.events().filter(|(_, it)| it.writes && holds(part, it.at.site)).collect();
        let [(store, write)] = writes[..] else { return false };
        if !write.is_certain || self.is_guarded(write.scope, self.trace.pass.inner) {
            return false;
        }
        let timeframe = Timeframe::across(self.start);
        for (index, other) in self.events() {
            for overlap in self.cx.overlaps(write.memory(), other.memory(), timeframe) {
                if !is_direct(&overlap) {
                    suspects.add(self, store, index, &overlap.kind);
                    continue;
                }
                let order = if index == store { Order::Different } else { Order::Any };
                let meeting = Meeting { pair: (store, index), equations: overlap.equations };
                if !self.is_kept(&meeting, &[Reversal { order, also: Vec::new() }]) {
                    return false;
                }
            }
        }
        let var = self.cx.program.var(self.func.unit, accumulator.variable);
        for (index, event) in self.events() {
            match event.location.root {
                Root::Object(own, _) if own == var => drop(self.roles.insert(index, Role::Private)),
                Root::Object(own, _) if Some(own) == self.counter() => {}
                _ if !event.writes && accumulator.cell.span.encloses(event.at.site.span) => {
                    steady.push(index)
                }
                _ => {}
            }
        }
        true
    }
}
