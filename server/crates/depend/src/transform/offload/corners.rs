//! The least and the greatest index that an access takes, and when it is sure to take them.
//!
//! A device copies all of a range, so a bound that is merely safe for a proof of independence could
//! reach past the array. Each iteration number is set to its tightest bound, from the innermost,
//! and the facts on the way to the access are then checked at that corner.

use looplens_symbolic::{Constraint, Event, Fact, Meaning, Poly, ScopeId, Sym};

use super::entry;
use crate::traced::{Side, TracedLoop};

pub(super) struct Corner {
    pub index: Poly,
    /// The index is a bound if none of these is negative.
    pub signs: Vec<Poly>,
    /// The access is made there if none of these is negative. `None` if that depends on the data.
    pub reached_if: Option<Vec<Poly>>,
}

/// What is known, and what must be shown, about the iteration numbers that are not set yet.
struct PathFacts {
    known: Vec<Constraint>,
    owed: Option<Vec<Constraint>>,
}

impl Corner {
    /// The kernel begins in scope `kernel`. The condition of a loop around it is not owed if the
    /// edit tests that first.
    pub fn of(
        traced: &mut TracedLoop,
        event: &Event,
        index: &Poly,
        side: Side,
        kernel: ScopeId,
    ) -> Option<Corner> {
        exact_corner(traced, event, index, side, kernel).or_else(|| {
            let mut signs = Vec::new();
            let index = traced.extreme(index, side, Some(&mut signs))?;
            Some(Corner { index, signs, reached_if: None })
        })
    }
}

fn exact_corner(
    traced: &TracedLoop,
    event: &Event,
    index: &Poly,
    side: Side,
    kernel: ScopeId,
) -> Option<Corner> {
    let mut path = facts_on_path(traced, event, kernel);
    let (mut index, mut signs) = (index.clone(), Vec::new());
    for iteration in traced.cx.scopes.loops(event.scope, traced.trace.pass.outer) {
        let (scale, _) = index.in_terms_of(iteration)?;
        let rises = traced.cx.is_non_negative(event.scope, &scale);
        let falls = !rises && traced.cx.is_non_negative(event.scope, &-&scale);
        if !rises && !falls {
            (!traced.varies(&scale)).then_some(())?;
            signs.push(scale.clone());
        }
        let goes_high = !scale.is_zero() && (side == Side::High) != falls;
        let value = tightest(traced, &path.known, iteration, goes_high, event.scope)?;
        if !value.is_zero() && !traced.cx.loops[&iteration].is_complete {
            path.owed = None;
        }
        let set = |poly: &Poly| poly.substitute(|sym| (sym == iteration).then(|| value.clone()));
        index = set(&index)?;
        // Only a limit on the other side follows for the corner from what holds at the access.
        let follows = |fact: &&Constraint| match (fact, slope(fact.poly(), iteration)) {
            (Constraint::NonNegative(_), Some(slope)) => slope == 0 || (slope > 0) == goes_high,
            (_, slope) => slope == Some(0),
        };
        let at_corner = |fact: &Constraint| Some(fact.with(set(fact.poly())?));
        path.known = path.known.iter().filter(follows).filter_map(at_corner).collect();
        path.owed = path.owed.and_then(|owed| owed.iter().map(at_corner).collect());
    }
    let reached_if = path.owed.and_then(|owed| as_tests(traced, owed));
    (!traced.varies(&index)).then_some(Corner { index, signs, reached_if })
}

fn facts_on_path(traced: &TracedLoop, event: &Event, kernel: ScopeId) -> PathFacts {
    let (mut known, mut owed) = (Vec::new(), Vec::new());
    let follows_test = entry::is_tested_first(traced) && !entry::may_skip(traced, event);
    let mut is_sure = event.is_certain || event.location.is_partial();
    for (scope, fact) in traced.cx.scopes.below(event.scope, traced.trace.pass.outer) {
        match fact {
            Fact::Loop(iteration) => {
                let number = Poly::from(*iteration);
                let mut range = vec![Constraint::NonNegative(number.clone())];
                match &traced.cx.loops[iteration].last {
                    Some(last) => range.push(Constraint::at_most(&number, last)),
                    None => is_sure &= scope <= kernel,
                }
                owed.extend(range.iter().cloned());
                known.splice(0..0, range);
            }
            Fact::Guard(fact) => {
                known.push(fact.clone());
                let is_tested = scope <= kernel && traced.varies(fact.poly()) && follows_test;
                owed.extend((!is_tested).then(|| fact.clone()));
            }
            Fact::Bound(_) | Fact::Implied(_) => {}
        }
    }
    PathFacts { known, owed: is_sure.then_some(owed) }
}

/// The bound on an iteration number that is known to pass the others, or else the loop's own.
fn tightest(
    traced: &TracedLoop,
    known: &[Constraint],
    iteration: Sym,
    is_upper: bool,
    scope: ScopeId,
) -> Option<Poly> {
    let sign = if is_upper { -1 } else { 1 };
    // Where the fact's polynomial is zero, if that lies on the wanted side.
    let root = |fact: &Constraint| {
        let (scale, rest) = fact.poly().in_terms_of(iteration)?;
        let scale = scale.as_constant().filter(|scale| scale.abs() == 1)?;
        let is_usable = traced.cx.symbols.data_in(&rest, traced.start()).is_none()
            && (scale == sign || !matches!(fact, Constraint::NonNegative(_)));
        is_usable.then(|| if scale == 1 { -&rest } else { rest })
    };
    let (excluded, limits): (Vec<_>, Vec<_>) =
        known.iter().partition(|fact| matches!(fact, Constraint::NonZero(_)));
    let mut best = limits.into_iter().filter_map(root).reduce(|best, other| {
        let gain = if is_upper { &best - &other } else { &other - &best };
        if traced.cx.is_non_negative(scope, &gain) { other } else { best }
    })?;
    while excluded.iter().any(|fact| root(fact).as_ref() == Some(&best)) {
        best = best.plus(sign);
    }
    Some(best)
}

/// Polynomials that make the facts true unless one is negative.
fn as_tests(traced: &TracedLoop, facts: Vec<Constraint>) -> Option<Vec<Poly>> {
    let outer = traced.trace.pass.outer;
    let mut tests = Vec::new();
    for fact in facts.into_iter().filter(|fact| !traced.cx.proves(outer, fact)) {
        (!traced.varies(fact.poly())).then_some(())?;
        match fact {
            Constraint::NonNegative(poly) => tests.push(without_division(traced, poly)),
            // As in `i != n - 1` at `i = 1`: it holds for all sizes but the smallest.
            Constraint::NonZero(poly) if poly.constant_term() != 0 => {
                tests.push(if poly.constant_term() < 0 { poly } else { -&poly }.plus(-1))
            }
            _ => return None,
        }
    }
    can_all_hold(traced, &tests).then_some(tests)
}

/// `a / b + c >= 0` is `a + c * b >= 0`, which does not depend on how a negative `a` is rounded.
fn without_division(traced: &TracedLoop, test: Poly) -> Poly {
    let rest = Poly::from(test.constant_term());
    match (&test - &rest).as_sym().map(|sym| traced.cx.symbols.meaning(sym)) {
        Some(Meaning::Floor(dividend, divisor)) => {
            rest.times(divisor).map_or(test, |it| dividend + &it)
        }
        _ => test,
    }
}

/// The goal is not negative, unless one of the tests is.
pub(super) fn follows(traced: &TracedLoop, goal: &Poly, tests: &[Poly]) -> bool {
    let tests: Vec<_> = tests.iter().cloned().map(Constraint::NonNegative).collect();
    let facts = traced.cx.scopes.constraints(traced.trace.pass.outer).chain(&tests);
    traced.cx.symbols.proves(&Constraint::NonNegative(goal.clone()), facts)
}

pub(super) fn can_all_hold(traced: &TracedLoop, tests: &[Poly]) -> bool {
    let goals: Vec<_> = tests.iter().cloned().map(Constraint::NonNegative).collect();
    !traced.cx.symbols.rules_out(&goals, traced.cx.scopes.constraints(traced.trace.pass.outer))
}

/// The write fills every cell between its corners.
pub(super) fn is_dense(traced: &TracedLoop, write: &Event, index: &Poly) -> bool {
    let outer = traced.trace.pass.outer;
    if traced.is_guarded(write.scope, outer) {
        return false;
    }
    let mut loops: Vec<Sym> = traced.cx.scopes.loops(write.scope, outer).collect();
    if !loops.iter().all(|iteration| traced.fixed_trip_count(*iteration).is_some()) {
        return false;
    }
    loops.retain(|iteration| index.mentions(*iteration));
    let mut stride = Poly::from(1);
    let has_stride = |iteration: &Sym, stride: &Poly| {
        index
            .in_terms_of(*iteration)
            .is_some_and(|(scale, _)| scale == *stride || -&scale == *stride)
    };
    while let Some(next) = loops.iter().position(|it| has_stride(it, &stride)) {
        match traced
            .fixed_trip_count(loops.swap_remove(next))
            .and_then(|trips| stride.times(&trips))
        {
            Some(wider) => stride = wider,
            None => return false,
        }
    }
    loops.is_empty()
}

fn slope(poly: &Poly, sym: Sym) -> Option<i128> {
    poly.in_terms_of(sym)?.0.as_constant()
}
