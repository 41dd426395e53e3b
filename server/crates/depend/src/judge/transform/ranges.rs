//! The least and the greatest index that an access takes, and when it is sure to take them.
//!
//! A device copies all of a range, so a bound that is merely safe for a proof of independence could
//! reach past the array. Each iteration number is set to its tightest bound, from the innermost,
//! and the facts on the way to the access are then checked at that corner.

use super::super::Judge;
use super::super::bounds::Side;
use looplens_symbolic::{Constraint, Event, Fact, Meaning, Poly, ScopeId, Sym};

#[derive(Clone)]
pub(super) struct Corner {
    pub index: Poly,
    /// The index is a bound if none of these is negative.
    pub signs: Vec<Poly>,
    /// The access is made there if none of these is negative. `None` if that depends on the data.
    pub reached_if: Option<Vec<Poly>>,
}

/// What is known, and what must be shown, about the iteration numbers that are not set yet.
struct Walk {
    known: Vec<Constraint>,
    owed: Option<Vec<Constraint>>,
}

impl Judge<'_, '_, '_> {
    /// What decides whether control gets to the kernel that begins in scope `kernel` is not owed,
    /// unless it is fixed: an enclosing loop's arrays are taken to exist even if it ends early.
    pub(super) fn corner(
        &mut self,
        event: &Event,
        index: &Poly,
        side: Side,
        kernel: ScopeId,
    ) -> Option<Corner> {
        self.exact_corner(event, index, side, kernel).or_else(|| {
            let mut signs = Vec::new();
            let index = self.extreme(index, side, Some(&mut signs))?;
            Some(Corner { index, signs, reached_if: None })
        })
    }

    fn exact_corner(
        &self,
        event: &Event,
        index: &Poly,
        side: Side,
        kernel: ScopeId,
    ) -> Option<Corner> {
        let mut walk = self.walk_to(event, kernel);
        let (mut index, mut signs) = (index.clone(), Vec::new());
        for iteration in self.cx.scopes.loops(event.scope, self.trace.pass.outer) {
            let (scale, _) = index.in_terms_of(iteration)?;
            let rises = self.cx.is_non_negative(event.scope, &scale);
            let falls = !rises && self.cx.is_non_negative(event.scope, &-&scale);
            if !rises && !falls {
                (!self.varies(&scale)).then_some(())?;
                signs.push(scale.clone());
            }
            let goes_high = !scale.is_zero() && (side == Side::High) != falls;
            let value = self.tightest(&walk.known, iteration, goes_high, event.scope)?;
            if !value.is_zero() && !self.cx.loops[&iteration].is_complete {
                walk.owed = None;
            }
            let set =
                |poly: &Poly| poly.substitute(|sym| (sym == iteration).then(|| value.clone()));
            index = set(&index)?;
            // Only a limit on the other side follows for the corner from what holds at the access.
            let follows = |fact: &&Constraint| match (fact, slope(fact.poly(), iteration)) {
                (Constraint::NonNegative(_), Some(slope)) => slope == 0 || (slope > 0) == goes_high,
                (_, slope) => slope == Some(0),
            };
            let at_corner = |fact: &Constraint| Some(fact.with(set(fact.poly())?));
            walk.known = walk.known.iter().filter(follows).filter_map(at_corner).collect();
            walk.owed = walk.owed.and_then(|owed| owed.iter().map(at_corner).collect());
        }
        let reached_if = walk.owed.and_then(|owed| self.as_tests(owed));
        (!self.varies(&index)).then_some(Corner { index, signs, reached_if })
    }

    fn walk_to(&self, event: &Event, kernel: ScopeId) -> Walk {
        let (mut known, mut owed) = (Vec::new(), Vec::new());
        let mut is_sure = event.is_certain || event.location.is_partial();
        for (scope, fact) in self.cx.scopes.below(event.scope, self.trace.pass.outer) {
            match fact {
                Fact::Loop(iteration) => {
                    let number = Poly::from(*iteration);
                    let mut range = vec![Constraint::NonNegative(number.clone())];
                    match &self.cx.loops[iteration].last {
                        Some(last) => range.push(Constraint::at_most(&number, last)),
                        None => is_sure &= scope <= kernel,
                    }
                    owed.extend(range.iter().cloned());
                    known.splice(0..0, range);
                }
                Fact::Guard(fact) => {
                    known.push(fact.clone());
                    owed.extend(
                        (scope > kernel || !self.varies(fact.poly())).then(|| fact.clone()),
                    );
                }
                Fact::Bound(_) | Fact::Implied(_) => {}
            }
        }
        Walk { known, owed: is_sure.then_some(owed) }
    }

    /// The bound on an iteration number that is known to pass the others, or else the loop's own.
    fn tightest(
        &self,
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
            let is_usable = self.cx.symbols.data_in(&rest, self.start).is_none()
                && (scale == sign || !matches!(fact, Constraint::NonNegative(_)));
            is_usable.then(|| if scale == 1 { -&rest } else { rest })
        };
        let (excluded, limits): (Vec<_>, Vec<_>) =
            known.iter().partition(|fact| matches!(fact, Constraint::NonZero(_)));
        let mut best = limits.into_iter().filter_map(root).reduce(|best, other| {
            let gain = if is_upper { &best - &other } else { &other - &best };
            if self.cx.is_non_negative(scope, &gain) { other } else { best }
        })?;
        while excluded.iter().any(|fact| root(fact).as_ref() == Some(&best)) {
            best = best.plus(sign);
        }
        Some(best)
    }

    /// Polynomials that make the facts true unless one is negative.
    fn as_tests(&self, facts: Vec<Constraint>) -> Option<Vec<Poly>> {
        let outer = self.trace.pass.outer;
        let mut tests = Vec::new();
        for fact in facts.into_iter().filter(|fact| !self.cx.proves(outer, fact)) {
            (!self.varies(fact.poly())).then_some(())?;
            match fact {
                Constraint::NonNegative(poly) => tests.push(self.without_division(poly)),
                // As in `i != n - 1` at `i = 1`: it holds for all sizes but the smallest.
                Constraint::NonZero(poly) if poly.constant_term() != 0 => {
                    tests.push(if poly.constant_term() < 0 { poly } else { -&poly }.plus(-1))
                }
                _ => return None,
            }
        }
        self.can_all_hold(&tests).then_some(tests)
    }

    /// `a / b + c >= 0` is `a + c * b >= 0`, which does not depend on how a negative `a` is rounded.
    fn without_division(&self, test: Poly) -> Poly {
        let rest = Poly::from(test.constant_term());
        match (&test - &rest).as_sym().map(|sym| self.cx.symbols.meaning(sym)) {
            Some(Meaning::Floor(dividend, divisor)) => {
                rest.times(divisor).map_or(test, |it| dividend + &it)
            }
            _ => test,
        }
    }

    pub(super) fn can_all_hold(&self, tests: &[Poly]) -> bool {
        let goals: Vec<_> = tests.iter().cloned().map(Constraint::NonNegative).collect();
        !self.cx.symbols.rules_out(&goals, self.cx.scopes.constraints(self.trace.pass.outer))
    }

    /// The write fills every cell between its corners.
    pub(super) fn is_dense(&self, write: &Event, index: &Poly) -> bool {
        let outer = self.trace.pass.outer;
        if self.is_guarded(write.scope, outer) {
            return false;
        }
        let mut loops: Vec<Sym> = self.cx.scopes.loops(write.scope, outer).collect();
        let trips = |iteration: &Sym| {
            let record = &self.cx.loops[iteration];
            Some(record.last.as_ref().filter(|it| record.is_complete && !self.varies(it))?.plus(1))
        };
        if !loops.iter().all(|iteration| trips(iteration).is_some()) {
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
            match trips(&loops.swap_remove(next)).and_then(|trips| stride.times(&trips)) {
                Some(wider) => stride = wider,
                None => return false,
            }
        }
        loops.is_empty()
    }
}

fn slope(poly: &Poly, sym: Sym) -> Option<i128> {
    poly.in_terms_of(sym)?.0.as_constant()
}
