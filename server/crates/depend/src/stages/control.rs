//! The second stage: the loop's counter and its bound.

use looplens_ir::{Counter, ValueType};
use looplens_symbolic::program::Var;
use looplens_symbolic::{Phase, Poly};

use super::wrapping;
use crate::conditions::{Claim, Condition};
use crate::judge::Judge;
use crate::reason::Reason;
use crate::term::{Guard, Term};
use crate::traced::is_in_variable;

/// Evidence that the trip count is fixed when the loop begins, and that each iteration can have
/// its own counter.
pub(crate) struct Control(());

pub(crate) fn check(judge: &mut Judge) -> Result<Control, Vec<Reason>> {
    let (ir_loop, pass) = (judge.traced.ir_loop, &judge.traced.trace.pass);
    let uncounted = || {
        let counter = ir_loop.counter.as_ref().map(|counter| counter.variable.text.clone());
        vec![Reason::NoTripCount { counter, site: ir_loop.site }]
    };
    let (var, counter) =
        judge.traced.counter().zip(ir_loop.counter.as_ref()).ok_or_else(uncounted)?;
    if let Some(reason) = misused_counter(judge, var).or_else(|| changed_bound(judge)) {
        return Err(vec![reason]);
    }
    let count = pass.count.as_ref().ok_or_else(uncounted)?;
    require_signs_to_agree(judge, counter, count.first.as_int());
    wrapping::require_arrival(&mut judge.traced, &mut judge.conditions);
    Ok(Control(()))
}

fn misused_counter(Judge { traced, roles, .. }: &mut Judge, counter: Var) -> Option<Reason> {
    let uses: Vec<_> =
        traced.events().filter(|(_, event)| is_in_variable(event, counter)).collect();
    roles.mark_private(uses.iter().map(|(index, _)| *index));
    let mut uses = uses.iter().map(|(_, event)| *event);
    if let Some(write) = uses.clone().find(|event| event.writes && event.phase != Phase::Count) {
        return Some(Reason::ChangesCounter(traced.source_access(write)));
    }
    let hidden =
        uses.find(|event| event.origin != Some(counter) && !traced.is_register(counter))?;
    Some(Reason::SharesCounter(traced.source_access(hidden)))
}

fn changed_bound(Judge { traced, test, .. }: &mut Judge) -> Option<Reason> {
    traced.events().filter(|(_, event)| event.phase == Phase::Control).find_map(|(_, read)| {
        let mut writes = traced.events().map(|(_, event)| event).filter(|event| event.writes);
        let write =
            if read.writes { read } else { writes.find(|it| test.may_meet(traced, read, it))? };
        let [write, read] = [write, read].map(|event| traced.source_access(event));
        Some(Reason::ChangesBound { write, read })
    })
}

/// The counter is compared in a type whose sign may differ from its own.
fn require_signs_to_agree(judge: &mut Judge, counter: &Counter, first: Option<&Poly>) {
    let Judge { traced, conditions, .. } = judge;
    let (ValueType::Int(own), ValueType::Int(compared)) =
        (&counter.variable.ty, &counter.compared_as)
    else {
        return;
    };
    // A parallel loop converts the bound to the counter's type, in which a negative one is huge.
    if let Some(trips) = traced.last_iteration().map(|last| last.plus(1))
        && own.wraps
        && !own.signed
        && compared.signed
        && own.bits >= 32
        && !traced.cx.is_non_negative(traced.trace.pass.outer, &trips)
    {
        let guard = traced.name_int(&trips, &mut None).map(|it| Guard::AtMost(Term::Int(0), it));
        conditions.add(Condition::essential(Claim::BoundNotNegative, guard.map(|it| vec![it])));
    }
    // Compared as unsigned, a negative counter ends the serial loop at once.
    if let Some(first) = first.filter(|_| own.signed && !compared.signed) {
        conditions.require_at_most(traced, &0.into(), first, None);
    }
}
