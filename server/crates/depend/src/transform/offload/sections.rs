//! The part of one array that a device needs.

use looplens_symbolic::{Event, Location, Poly, ScopeId, Step};

use super::corners::{Corner, can_all_hold, follows, is_dense};
use crate::dependence::DependenceTest;
use crate::list::push_new;
use crate::term::Term;
use crate::traced::{Prelude, Side, TracedLoop};
use crate::transform::legality::scratch::are_reads_covered;

/// The accesses of the kernels to one array or object.
pub(super) struct DeviceArray<'t> {
    pub array: Location,
    /// Each with its position in the trace, and the scope around its kernel.
    pub accesses: Vec<(usize, &'t Event, ScopeId)>,
}

/// The indices from `low` to the greatest of `highs`.
pub(super) struct IndexRange {
    low: Poly,
    highs: Vec<Poly>,
    /// The kernels are sure to touch its last cell.
    pub is_sure: bool,
    /// They write all of it before they read any.
    pub is_overwritten: bool,
}

impl<'t> DeviceArray<'t> {
    pub fn events(&self) -> impl Iterator<Item = &'t Event> {
        self.accesses.iter().map(|(_, event, _)| *event)
    }

    pub fn first(&self) -> &'t Event {
        self.accesses[0].1
    }

    pub fn is_written(&self) -> bool {
        self.events().any(|event| event.writes)
    }

    pub fn is_container(&self) -> bool {
        matches!(self.array.steps.last(), Some(Step::Owned(_)))
    }

    fn index<'e>(&self, event: &'e Event) -> Option<&'e Poly> {
        match event.location.steps.get(self.array.steps.len()) {
            Some(Step::Index(index)) => Some(index),
            _ => None,
        }
    }

    /// The range is right unless one of `sizes`, which this adds to, is negative. It never begins
    /// before the index that the array's name points to, and with `starts_there` it begins at it.
    pub fn range(
        &self,
        traced: &mut TracedLoop,
        test: &mut DependenceTest,
        pointed_to: &Poly,
        starts_there: bool,
        sizes: &mut Vec<Poly>,
    ) -> Option<IndexRange> {
        let mut tests = sizes.clone();
        let lows = self.outermost(traced, Side::Low, &mut tests)?;
        let highs = self.outermost(traced, Side::High, &mut tests)?;
        let low = match &lows[..] {
            [only] if only.reached_if.is_some() && !starts_there => only.index.clone(),
            _ => pointed_to.clone(),
        };
        tests.extend(lows.iter().map(|corner| &corner.index - pointed_to));
        can_all_hold(traced, &tests).then_some(())?;
        tests.into_iter().for_each(|test| push_new(sizes, test));
        let is_sure = highs.iter().all(|corner| corner.reached_if.is_some());
        let highs: Vec<Poly> = highs.into_iter().map(|corner| corner.index).collect();
        let uses: Vec<_> = self.accesses.iter().map(|(index, event, _)| (*index, *event)).collect();
        let is_overwritten = !starts_there
            && self.is_filled(traced, &low, &highs, sizes)
            && are_reads_covered(traced, test, &uses);
        Some(IndexRange { low, highs, is_sure, is_overwritten })
    }

    /// The corners that no other is known to pass, with their tests added to `tests`.
    fn outermost(
        &self,
        traced: &mut TracedLoop,
        side: Side,
        tests: &mut Vec<Poly>,
    ) -> Option<Vec<Corner>> {
        let mut corners = Vec::new();
        for (_, event, kernel) in &self.accesses {
            let corner = Corner::of(traced, event, self.index(event)?, side, *kernel)?;
            tests.extend(corner.signs.iter().cloned());
            corners.push(corner);
        }
        corners.sort_by_key(|corner| corner.reached_if.as_ref().map_or(usize::MAX, Vec::len));
        let passes =
            |Corner { index: a, .. }: &Corner, Corner { index: b, .. }: &Corner, tests: &[Poly]| {
                follows(traced, &if side == Side::High { a - b } else { b - a }, tests)
            };
        let mut kept: Vec<Corner> = Vec::new();
        for mut corner in corners {
            if kept.iter().any(|known| passes(known, &corner, tests)) {
                continue;
            }
            let assumed = [&tests[..], corner.reached_if.as_deref().unwrap_or_default()].concat();
            match can_all_hold(traced, &assumed) {
                true => *tests = assumed,
                false => corner.reached_if = None,
            }
            kept.retain(|known| !passes(&corner, known, tests));
            kept.push(corner);
        }
        Some(kept)
    }

    /// One write sets every cell of the range.
    fn is_filled(
        &self,
        traced: &mut TracedLoop,
        low: &Poly,
        highs: &[Poly],
        sizes: &[Poly],
    ) -> bool {
        let mut fills = |write: &Event, kernel| {
            let index = self.index(write).filter(|it| is_dense(traced, write, it))?;
            let [first, last] =
                [Side::Low, Side::High].map(|side| Corner::of(traced, write, index, side, kernel));
            let (first, last) = (first?, last?);
            let is_reached = last.reached_if?.iter().all(|test| follows(traced, test, sizes));
            Some(is_reached && first.index == *low && [last.index] == highs)
        };
        self.accesses.iter().any(|(_, event, kernel)| {
            let is_element = event.location.steps.len() == self.array.steps.len() + 1;
            event.writes && event.is_certain && is_element && fills(event, *kernel) == Some(true)
        })
    }
}

impl IndexRange {
    /// The first element and their number, counted from the index that the pointer points to.
    pub fn name(
        &self,
        traced: &TracedLoop,
        pointed_to: &Poly,
        prelude: &mut Prelude,
    ) -> Option<(Term, Term)> {
        let first = traced.name_int(&(&self.low - pointed_to), prelude)?;
        let counts =
            self.highs.iter().map(|high| traced.name_int(&(high - &self.low).plus(1), prelude));
        Some((first, counts.reduce(|a, b| Some(Term::Max(a?.into(), b?.into())))??))
    }
}
