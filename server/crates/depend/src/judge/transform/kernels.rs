//! The loops that a device runs, proved independent in terms of where their data is mapped.

use looplens_ir::{ValueType, VariableId};
use looplens_symbolic::{Constraint, Root};

use super::super::overlap::Suspects;
use super::super::{Judge, Role};
use super::level::{Level, perfect_nest};
use super::order::{Meeting, Reversal};
use crate::{Finding, Kernel, Plan, Proof, ReductionTarget};

/// More loops than these are not shared out as one.
const MAX_COLLAPSED: usize = 3;

/// The variables that a clause names.
fn variables_with_roles(plan: &Plan) -> Proof<Vec<VariableId>> {
    if let Some(stream) = plan.random_streams.first() {
        return Err(format!("a device cannot call {}", stream.function));
    }
    if let Some(induction) = plan.inductions.first() {
        let name = &induction.mention.name;
        return Err(format!(
            "a device cannot step {name} beside the counter. Index from its start"
        ));
    }
    if let Some(private) = plan.privates.iter().find(|private| private.copy_out) {
        let name = &private.mention.name;
        return Err(format!("code after the loop may read {name}. Declare it in the loop"));
    }
    let reduced = plan.reductions.iter().map(|reduction| match reduction.target {
        ReductionTarget::Variable(id) => Ok(id),
        _ => Err(format!(
            "a device reduces only variables. Accumulate {} in a local one",
            reduction.name
        )),
    });
    reduced.chain(plan.privates.iter().map(|private| Ok(private.mention.variable))).collect()
}

impl<'j, 'a> Judge<'j, '_, 'a> {
    /// Gives the kernel's own variables their roles, and finds its level in the trace.
    pub(super) fn enter_kernel(
        &mut self,
        finding: &Finding<'a>,
        plan: &Plan,
    ) -> Proof<Level<'j, 'a>> {
        let level = self.level(finding.subject)?;
        for at in level.events.clone() {
            if matches!(self.event(at).location.root, Root::Object(var, _) if var == level.counter)
            {
                self.roles.insert(at, Role::Private);
            }
        }
        for id in variables_with_roles(plan)? {
            let Some(named) = self.trace.visible.iter().find(|named| named.id == id) else {
                continue;
            };
            let Some(storage) = self.storage(named) else { continue };
            let is_own = |at: &usize| storage.encloses(&self.trace.events[*at].location);
            let events: Vec<_> = level.events.clone().filter(is_own).collect();
            self.roles.extend(events.into_iter().map(|at| (at, Role::Private)));
        }
        let is_mixed = finding.subject.counter.as_ref().is_some_and(|counter| {
            matches!((&counter.variable.ty, &counter.compared_as),
                (ValueType::Int(own), ValueType::Int(compared)) if own.wraps && !own.signed && compared.signed)
        });
        match is_mixed && !std::ptr::eq(finding.subject, self.subject) {
            true => Err(format!(
                "the loop on line {} has an unsigned counter and a signed bound",
                level.line()
            )),
            false => Ok(level),
        }
    }

    /// The kernel's plan holds under the conditions of this judge, so it needs none of its own.
    pub(super) fn prove_kernel(
        &mut self,
        level: &Level<'j, 'a>,
        plan: &Plan,
        findings: &[Finding<'a>],
        first_twin: usize,
    ) -> Proof<Kernel<'a>> {
        let is_inside = |at: usize| at < first_twin && self.is_in_body(self.event(at), level.pass);
        let accesses = self.accesses(|at| is_inside(at).then_some(()))?;
        // Arrays that could overlap are told apart by their mapped ranges.
        let meetings = self.meetings(&accesses, &mut Suspects::default());
        let mut enclosing = Vec::new();
        if !std::ptr::eq(level.subject, self.subject) {
            enclosing.push(Constraint::Zero(self.iteration_gap()));
        }
        if !plan.conditions.is_empty() {
            let carried = [self.carried_by(level, &enclosing)];
            if let Some(meeting) = meetings.iter().find(|meeting| !self.is_kept(meeting, &carried))
            {
                return Err(format!("{} in another iteration", self.describe_meeting(meeting)));
            }
        }
        enclosing.push(Constraint::Zero(self.growth(&level.pass.iteration.into())));
        let nest = perfect_nest(level.subject);
        let inner = nest.iter().take(MAX_COLLAPSED).skip(1);
        let can_join = |inner: &&&'a looplens_ir::Loop| {
            let finding = findings.iter().find(|it| std::ptr::eq(it.subject, **inner));
            let joined = finding.and_then(|it| self.join(level, plan, it, &meetings, &enclosing));
            enclosing.extend(joined.clone());
            joined.is_some()
        };
        let depth = 1 + inner.take_while(can_join).count();
        Ok(Kernel {
            subject: level.subject,
            plan: Plan { conditions: Vec::new(), ..plan.clone() },
            depth,
        })
    }

    fn carried_by(&self, level: &Level, enclosing: &[Constraint]) -> Reversal {
        let later = Constraint::below(&0.into(), &self.growth(&level.pass.iteration.into()));
        Reversal::any([enclosing, &[later]].concat())
    }

    /// If the inner loop can be shared out with the kernel's, the fact that it is at one iteration.
    fn join(
        &mut self,
        kernel: &Level,
        plan: &Plan,
        inner: &Finding<'a>,
        meetings: &[Meeting],
        enclosing: &[Constraint],
    ) -> Option<Constraint> {
        let (own, level) = (inner.plan.as_ref()?, self.level(inner.subject).ok()?);
        let roles = variables_with_roles(plan).ok()?;
        let is_fixed = [&level.first, &level.last, &level.step]
            .iter()
            .all(|poly| self.cx.symbols.poly_born(poly) < kernel.pass.start);
        let reads_own = |at: &usize| !self.event(*at).writes && self.roles.contains_key(at);
        let is_plain = is_fixed
            && !plan.counter_is_live
            && own.step.is_some()
            && !level.header.iter().any(reads_own)
            && !self.header_may_fault(&level)
            && own.conditions.iter().all(|it| it.guards.is_some() && !it.needs_original)
            && plan.privates.iter().all(|private| !private.copy_in)
            && variables_with_roles(own).ok()?.iter().all(|id| roles.contains(id))
            && own
                .reductions
                .iter()
                .all(|it| plan.reductions.iter().any(|outer| outer.target == it.target));
        let carried = self.carried_by(&level, enclosing);
        (is_plain && meetings.iter().all(|meeting| self.is_always_kept(meeting, &carried)))
            .then(|| Constraint::Zero(self.growth(&level.pass.iteration.into())))
    }
}
