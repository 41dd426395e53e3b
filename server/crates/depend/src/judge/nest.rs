//! Facts about a loop's nest that shape its fix: how even the work is, and what is parallel already.

use looplens_ir::{Expr, Node, Statement};
use looplens_symbolic::NoteKind;

use super::Judge;
use crate::{Finding, Plan, ReductionTarget, Workload};

impl Judge<'_, '_, '_> {
    pub(super) fn workload(&self) -> Workload {
        let inner = self.trace.passes.iter().filter(|pass| {
            self.cx.symbols.born(**pass) > self.cx.symbols.born(self.trace.pass.iteration)
        });
        let mut workload = Workload::Even;
        for record in inner.map(|pass| &self.cx.loops[pass]) {
            match record.last.as_ref().filter(|last| {
                record.is_complete && self.cx.symbols.data_in(last, self.start).is_none()
            }) {
                Some(last) if last.mentions(self.trace.pass.iteration) => {
                    workload = Workload::Triangular
                }
                Some(_) => {}
                None => return Workload::Irregular,
            }
        }
        if self.trace.notes.iter().any(|note| note.kind == NoteKind::Unmeasured) {
            Workload::Irregular
        } else {
            workload
        }
    }

    pub(super) fn nesting(&self) -> Option<String> {
        if self.subject.in_region {
            return Some("the loop is inside parallel code already".to_owned());
        }
        if self.cx.program.calls().is_called_in_parallel(self.func) {
            return Some("its function is called from a loop that is parallel already".to_owned());
        }
        let region = self.trace.notes.iter().find(|note| note.kind == NoteKind::Region)?;
        Some(format!("the code on line {} is parallel already", region.at.site.line))
    }

    /// The body is one loop whose header uses nothing that this loop changes.
    pub(super) fn is_rectangular(&self) -> bool {
        let [Statement::Loop(inner)] = &self.subject.body[..] else { return false };
        let Some(counter) = inner.counter.as_ref().filter(|_| inner.test.is_empty()) else {
            return false;
        };
        let written: Vec<_> = self.events().filter(|(_, event)| event.writes).collect();
        let mut is_fixed = true;
        let mut check = |node| match node {
            Node::Expr(Expr::Load(access)) => {
                let reads = self
                    .events()
                    .filter(|(_, event)| !event.writes && event.at.site == access.site);
                is_fixed &= reads
                    .into_iter()
                    .all(|(_, read)| written.iter().all(|(_, write)| !self.may_touch(read, write)));
            }
            Node::Statement(Statement::Call(_) | Statement::Effect(..)) => is_fixed = false,
            _ => {}
        };
        Node::walk_block(&inner.setup, &mut check);
        Node::Expr(&counter.bound).walk(&mut check);
        Node::Expr(&counter.step).walk(&mut check);
        is_fixed
    }
}

/// A rectangular loop's only child follows it in `findings`.
pub(super) fn mark_collapsible(findings: &mut [Finding], are_rectangular: &[bool]) {
    for position in (1..findings.len()).filter(|position| are_rectangular[position - 1]) {
        if let [Finding { plan: Some(outer), .. }, Finding { plan: Some(inner), .. }] =
            &mut findings[position - 1..=position]
        {
            outer.can_collapse = is_plain(outer) && is_plain(inner) && has_roles_of(outer, inner);
        }
    }
}

fn is_plain(plan: &Plan) -> bool {
    plan.conditions.is_empty()
        && plan.inductions.is_empty()
        && plan.random_streams.is_empty()
        && !plan.counter_is_live
        && !plan.hoists_start
        && plan.privates.iter().all(|private| !private.copy_out)
        && plan
            .reductions
            .iter()
            .all(|reduction| matches!(reduction.target, ReductionTarget::Variable(_)))
}

fn has_roles_of(outer: &Plan, inner: &Plan) -> bool {
    inner.privates.iter().all(|own| {
        outer.privates.iter().any(|other| other.mention.variable == own.mention.variable)
    }) && inner
        .reductions
        .iter()
        .all(|own| outer.reductions.iter().any(|other| other.target == own.target))
}
