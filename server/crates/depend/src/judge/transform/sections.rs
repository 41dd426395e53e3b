//! The part of one array that a device needs.

use super::super::Judge;
use super::super::bounds::Side;
use super::super::conditions::push_new;
use super::super::naming::Prelude;
use super::ranges::Corner;
use crate::{Condition, Term};
use looplens_symbolic::{Constraint, Event, Location, Poly, ScopeId, Step};

/// The accesses of the kernels to one array or object.
pub(super) struct Used<'j> {
    pub array: Location,
    /// Each with its position in the trace, and the scope around its kernel.
    pub events: Vec<(usize, &'j Event, ScopeId)>,
}

impl Used<'_> {
    pub fn is_container(&self) -> bool {
        matches!(self.array.steps.last(), Some(Step::Owned(_)))
    }

    fn index<'e>(&self, event: &'e Event) -> Option<&'e Poly> {
        match event.location.steps.get(self.array.steps.len()) {
            Some(Step::Index(index)) => Some(index),
            _ => None,
        }
    }
}

/// The indices from `low` to the greatest of `highs`.
pub(super) struct Section {
    pub low: Poly,
    pub highs: Vec<Poly>,
    /// The kernels are sure to touch its last cell.
    pub is_sure: bool,
    /// They write all of it before they read any.
    pub is_overwritten: bool,
}

/// The array that holds a location: a container's storage, or all that its root stands for.
pub(super) fn array_of(location: &Location) -> Location {
    let owned = location.steps.iter().rposition(|step| matches!(step, Step::Owned(_)));
    location.prefix(owned.map_or(0, |at| at + 1))
}

impl<'j> Judge<'j, '_, '_> {
    /// The range is right unless one of `sizes`, which this adds to, is negative. It never begins
    /// before the index that the array's name points to, and with `starts_there` it begins at it.
    pub(super) fn used_section(
        &mut self,
        used: &Used<'j>,
        pointed_to: &Poly,
        starts_there: bool,
        sizes: &mut Vec<Poly>,
    ) -> Option<Section> {
        let mut tests = sizes.clone();
        let lows = self.outermost(used, Side::Low, &mut tests)?;
        let highs = self.outermost(used, Side::High, &mut tests)?;
        let low = match &lows[..] {
            [only] if only.reached_if.is_some() && !starts_there => only.index.clone(),
            _ => pointed_to.clone(),
        };
        tests.extend(lows.iter().map(|corner| &corner.index - pointed_to));
        self.can_all_hold(&tests).then_some(())?;
        tests.into_iter().for_each(|test| push_new(sizes, test));
        let is_sure = highs.iter().all(|corner| corner.reached_if.is_some());
        let highs: Vec<Poly> = highs.into_iter().map(|corner| corner.index).collect();
        let is_overwritten = !starts_there && self.is_overwritten(used, &low, &highs, sizes);
        Some(Section { low, highs, is_sure, is_overwritten })
    }

    /// The corners that no other is known to pass, with their tests added to `tests`.
    fn outermost(
        &mut self,
        used: &Used<'j>,
        side: Side,
        tests: &mut Vec<Poly>,
    ) -> Option<Vec<Corner>> {
        let mut corners = Vec::new();
        for (_, event, kernel) in &used.events {
            let corner = self.corner(event, used.index(event)?, side, *kernel)?;
            tests.extend(corner.signs.iter().cloned());
            corners.push(corner);
        }
        corners.sort_by_key(|corner| corner.reached_if.as_ref().map_or(usize::MAX, Vec::len));
        let mut kept: Vec<Corner> = Vec::new();
        for mut corner in corners {
            let mut assumed =
                [&tests[..], corner.reached_if.as_deref().unwrap_or_default()].concat();
            if kept.iter().any(|known| self.passes(&known.index, &corner.index, side, tests)) {
                continue;
            }
            if !self.can_all_hold(&assumed) {
                (corner.reached_if, assumed) = (None, tests.clone());
            }
            *tests = assumed;
            kept.retain(|known| !self.passes(&corner.index, &known.index, side, tests));
            kept.push(corner);
        }
        Some(kept)
    }

    fn passes(&self, a: &Poly, b: &Poly, side: Side, tests: &[Poly]) -> bool {
        self.follows(&if side == Side::High { a - b } else { b - a }, tests)
    }

    /// It is not negative, unless one of the tests is.
    pub(super) fn follows(&self, goal: &Poly, tests: &[Poly]) -> bool {
        let tests: Vec<_> = tests.iter().cloned().map(Constraint::NonNegative).collect();
        let facts = self.cx.scopes.constraints(self.trace.pass.outer).chain(&tests);
        self.cx.symbols.proves(&Constraint::NonNegative(goal.clone()), facts)
    }

    fn is_overwritten(
        &mut self,
        used: &Used<'j>,
        low: &Poly,
        highs: &[Poly],
        sizes: &[Poly],
    ) -> bool {
        let uses: Vec<_> = used.events.iter().map(|(index, event, _)| (*index, *event)).collect();
        let fills = |judge: &mut Self, write: &Event, kernel| {
            let index = used.index(write).filter(|it| judge.is_dense(write, it))?;
            let [first, last] =
                [Side::Low, Side::High].map(|side| judge.corner(write, index, side, kernel));
            let (first, last) = (first?, last?);
            let is_reached = last.reached_if?.iter().all(|test| judge.follows(test, sizes));
            Some(is_reached && first.index == *low && [last.index] == highs)
        };
        let is_element = |event: &Event| event.location.steps.len() == used.array.steps.len() + 1;
        let mut writes =
            used.events.iter().filter(|(_, it, _)| it.writes && it.is_certain && is_element(it));
        writes.any(|(_, write, kernel)| fills(self, write, *kernel) == Some(true))
            && self.are_reads_covered(&uses)
    }

    /// The first element and their number, counted from the index that the pointer points to.
    pub(super) fn name_section(
        &self,
        section: &Section,
        pointed_to: &Poly,
        prelude: &mut Prelude,
    ) -> Option<(Term, Term)> {
        let first = self.name_int(&(&section.low - pointed_to), prelude)?;
        let counts =
            section.highs.iter().map(|high| self.name_int(&(high - &section.low).plus(1), prelude));
        Some((first, counts.reduce(|a, b| Some(Term::Max(a?.into(), b?.into())))??))
    }

    /// For a range whose last cell the kernels may never touch.
    pub(super) fn assume_length(&mut self, used: &Used, (first, count): &(Term, Term)) {
        let name = self.display_name(used.events[0].1);
        let end = match first {
            Term::Int(0) => self.show(count),
            first => format!("{} + {}", self.show(first), self.show(count)),
        };
        let message = format!("{name} has at least {end} elements");
        self.add_condition(Condition { message, guards: None, needs_original: false });
    }
}
