//! What arithmetic makes of a reduction that is regrouped: NaN, infinity, the two zeros, and overflow.
//!
//! ```c
//! double m = a[0];
//! for (int i = 1; i < n; i++) if (a[i] > m) m = a[i];
//! ```
//!
//! The comparison skips a NaN, so any grouping finds the same greatest value. But of `-0.0` and
//! `0.0` the loop keeps the first, so the order of the shares matters. And nothing is known of the
//! start, which may be NaN or lie below the value from which a compiler starts each share. With
//! `m = 0` and `fabs(a[i])` there is neither hazard.

use looplens_ir::{ReductionOp, ValueType};
use looplens_symbolic::{Combining, Event, FloatFacts, Phase, Pick, Value};

use super::{Reduction, ReductionTarget};
use crate::safety::Hazard;
use crate::traced::{Indexed, TracedLoop};

/// A floating-point minimum or maximum.
#[derive(Clone, Debug, PartialEq)]
pub struct Extremum {
    pub pick: Pick,
    /// Its value before the loop.
    pub start: FloatFacts,
    /// With its reductions set back, the loop can run a second time to the same effect.
    pub can_repeat: bool,
    /// Some instantiation of the template takes it of integers.
    pub may_be_integer: bool,
}

/// A template gets one edit, so its integer extremum takes on the hazards of a floating-point one.
/// `all` is the same reduction in each instantiation. Says whether they are of both kinds.
pub(crate) fn share_among(reduction: &mut Reduction, all: &[&Reduction]) -> bool {
    let has_integers = all.iter().any(|it| matches!(it.ty, ValueType::Int(_)));
    let of_floats = all.iter().find(|it| has_integers && it.extremum.is_some());
    let Some(model) = of_floats else { return false };
    if reduction.extremum.is_none() {
        reduction.hazards.clone_from(&model.hazards);
    }
    let extremum = reduction.extremum.take().or_else(|| model.extremum.clone());
    reduction.extremum =
        extremum.map(|it| Extremum { can_repeat: false, may_be_integer: true, ..it });
    true
}

pub(super) fn find(
    traced: &TracedLoop,
    target: &ReductionTarget,
    op: ReductionOp,
    members: &[Indexed],
) -> (Option<Extremum>, Vec<Hazard>) {
    let writes = Vec::from_iter(members.iter().map(|(_, it)| *it).filter(|it| it.writes));
    let start = start(traced, target, &writes);
    let manners = Vec::from_iter(writes.iter().filter_map(|it| Some(it.update?.combining)));
    let picks = manners.iter().filter_map(|manner| match *manner {
        Combining::Picks { pick, candidates } => Some((pick, candidates)),
        _ => None,
    });
    if let Some((pick, candidates)) = picks.reduce(|a, b| (a.0.or(b.0), a.1.or(b.1))) {
        let extremum =
            Extremum { pick, start: start.as_float(), can_repeat: false, may_be_integer: false };
        let hazards = of_extremum(&extremum, candidates, op == ReductionOp::Max);
        return (Some(extremum), hazards);
    }
    let overflows =
        writes.first().is_some_and(|it| may_overflow(traced, op, &it.ty, start, &manners));
    (None, Vec::from_iter(overflows.then_some(Hazard::Overflow)))
}

fn start<'t>(
    traced: &TracedLoop<'t, '_, '_>,
    target: &ReductionTarget,
    writes: &[&Event],
) -> &'t Value {
    let is_set_by_header = traced.trace.events.iter().any(|event| {
        event.phase == Phase::Setup
            && event.writes
            && writes.iter().any(|it| it.location == event.location)
    });
    let named = match target {
        ReductionTarget::Variable(id) if !is_set_by_header => traced.visible(traced.var(*id)),
        _ => None,
    };
    named.map_or(&Value::Untracked, |named| &named.value)
}

fn of_extremum(extremum: &Extremum, candidates: FloatFacts, is_max: bool) -> Vec<Hazard> {
    let Extremum { pick, start, .. } = *extremum;
    // As for a maximum: the greater, the harder to beat.
    let height = start.constant.map(|value| if is_max { value } else { -value });
    let restarts = matches!(pick, Pick::Restarts { .. } | Pick::Erratic) && !candidates.is_number;
    let beats_zero = height.is_some_and(|it| it > 0.0 || it == 0.0 && pick == Pick::First);
    let is_finite = height.map_or(is_max && start.is_number && start.has_no_sign, f64::is_finite);
    let may_tie_with_start =
        height.is_none_or(|it| it == 0.0) && !(start.has_plain_zero && candidates.has_plain_zero);
    let hazards = [
        (restarts, Hazard::Nan),
        (!candidates.has_plain_zero && !beats_zero, Hazard::Zeros),
        (!is_finite || may_tie_with_start, Hazard::Start),
    ];
    hazards.into_iter().filter_map(|(holds, hazard)| holds.then_some(hazard)).collect()
}

/// A share is never more than the total if that only grows, from the identity or above.
fn may_overflow(
    traced: &TracedLoop,
    op: ReductionOp,
    ty: &ValueType,
    start: &Value,
    manners: &[Combining],
) -> bool {
    let least = i128::from(op == ReductionOp::Product);
    let starts_high = || {
        least == 0 && matches!(ty, ValueType::Int(int) if !int.signed)
            || start.as_int().is_some_and(|start| traced.is_at_most(&least.into(), start))
    };
    let is_bounded = |manner: &Combining| matches!(*manner, Combining::MayOverflow { only_grows: true, starts_empty } if starts_empty || starts_high());
    manners.iter().any(|it| matches!(it, Combining::MayOverflow { .. }))
        && !manners.iter().all(is_bounded)
}
