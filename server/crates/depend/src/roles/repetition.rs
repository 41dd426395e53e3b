//! Says whether a loop can run a second time and leave memory as the first run did.
//!
//! It can if it reads nothing that it writes, but for what the same iteration has just written:
//! `b[i] = 2 * a[i]; m = MAX(m, b[i]);` can, and `a[i] *= 2;` cannot.

use looplens_ir::ValueType;
use looplens_symbolic::Event;

use super::ReductionTarget;
use super::assignment::Roles;
use crate::dependence::{DependenceTest, Executions, Order, Pair};
use crate::traced::{TracedLoop, distinct};

/// For a loop whose iterations are independent. Its reductions must be set back first.
pub(crate) fn can_repeat(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    roles: &Roles,
) -> bool {
    let can_be_saved = |target: &ReductionTarget| {
        matches!(
            target,
            ReductionTarget::Variable(_) | ReductionTarget::Cell { always_valid: true, .. }
        )
    };
    let shared = distinct(traced.events().filter(|(index, _)| !roles.has(*index)));
    let (writes, reads): (Vec<_>, Vec<_>) = shared.into_iter().partition(|(_, it)| it.writes);
    // Any other write may stand for a call such as `free`.
    let stores_number =
        |it: &Event| matches!(it.ty, ValueType::Int(_) | ValueType::Float { .. } | ValueType::Bool);
    roles.inductions().is_empty()
        && roles.streams().is_empty()
        && roles.reductions().iter().all(|it| can_be_saved(&it.target))
        && writes.iter().all(|(_, write)| stores_number(write))
        && reads.iter().all(|&(index, read)| {
            let before = writes.iter().rev().filter(|(at, _)| *at < index);
            let before = before.map(|(_, write)| (*write, Executions::Before));
            !writes.iter().any(|(_, write)| may_change(traced, test, write, read))
                || test.is_covered(traced, (&read.location, read.scope), before, None)
        })
}

/// Two pointers are kept apart only if they could meet in different iterations.
fn may_change(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    first: &Event,
    second: &Event,
) -> bool {
    traced.overlaps(first, second).iter().any(|overlap| {
        let pair = Pair { first, second, equations: &overlap.equations };
        let is_kept_apart = !overlap.kind.is_in_one_object()
            && (pair.equations.is_empty() || !test.rules_out(traced, pair, Order::Different));
        !is_kept_apart && !test.rules_out(traced, pair, Order::Any)
    })
}
