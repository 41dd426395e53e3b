//! Accesses that leave their row of a fixed array, where the text shows it.
//!
//! The dependence test compares one dimension at a time. Programs do walk over a whole matrix from
//! its first row, though, and those accesses are compared by their offsets in the whole.

use super::Judge;
use super::bounds::Side;
use super::clash::Order;
use super::privates::distinct;
use crate::Proof;
use looplens_symbolic::{
    Constraint, Event, Location, Meaning, Poly, Satisfiability, Step, path_overlap,
};

impl<'j> Judge<'j, '_, '_> {
    pub(super) fn judge_overruns(&mut self) {
        for overrun in self.overruns() {
            for (_, other) in distinct(self.events()) {
                if (overrun.writes || other.writes)
                    && overrun.location.root == other.location.root
                    && self.clash_across_rows(overrun, other)
                {
                    return self.refuse_overrun(overrun, other);
                }
            }
        }
    }

    /// For a fix that copies the rows that the subscripts name.
    pub(super) fn check_rows_are_kept(&mut self) -> Proof<()> {
        self.overruns().first().map_or(Ok(()), |overrun| Err(leaves(overrun)))
    }

    /// For a new order. An array that is only ever walked from one row is as good as flat.
    pub(super) fn check_rows_are_not_mixed(&mut self) -> Proof<()> {
        let rows = |event: &Event| event.location.prefix(event.location.steps.len().max(1) - 1);
        let is_mixed = |judge: &Self, overrun: &Event| {
            let is_same_array = |it: &&Event| it.location.root == overrun.location.root;
            let all = Vec::from_iter(judge.events().map(|(_, it)| it).filter(is_same_array));
            judge.cx.symbols.location_born(&rows(overrun)) >= judge.start
                || all.iter().any(|other| rows(other) != rows(overrun))
        };
        let mixed = self.overruns().into_iter().find(|overrun| is_mixed(self, overrun));
        mixed.map_or(Ok(()), |overrun| Err(leaves(overrun)))
    }

    fn overruns(&mut self) -> Vec<&'j Event> {
        let mut events: Vec<_> = distinct(self.events()).into_iter().map(|(_, it)| it).collect();
        events.retain(|event| (0..event.location.steps.len()).any(|at| self.leaves_row(event, at)));
        events
    }

    /// The step's index and the length of its row, if it picks from a row of known length.
    fn column<'l>(&self, location: &'l Location, at: usize) -> Option<(&'l Poly, i128)> {
        let [.., Step::Index(_), Step::Index(index)] = &location.steps[..=at] else { return None };
        Some((index, self.cx.row_length(location, at)?.into()))
    }

    fn leaves_row(&mut self, event: &Event, at: usize) -> bool {
        let Some((index, length)) = self.column(&event.location, at) else { return false };
        let symbols = &self.cx.symbols;
        // The range of a value that comes from data is only that of its type.
        if !index.syms().all(|sym| matches!(symbols.meaning(sym), Meaning::Iteration)) {
            return false;
        }
        let is_before = |least: Poly| least.as_constant().is_some_and(|least| least < 0);
        // From the first row, a product of two sizes or a multiple of the row is the whole matrix.
        let is_first = event.location.steps[at - 1] == Step::Index(Poly::default());
        let is_beyond = |most: Poly| match most.as_constant() {
            Some(most) => most >= length,
            None => is_first && (!most.is_linear() || most.terms().iter().any(|it| it.1 >= length)),
        };
        let outside = [
            (self.extreme(index, Side::Low, None).is_some_and(is_before))
                .then(|| Constraint::below(index, &0.into())),
            (self.extreme(index, Side::High, None).is_some_and(is_beyond))
                .then(|| Constraint::at_most(&length.into(), index)),
        ];
        outside.iter().flatten().any(|outside| !self.cx.proves(event.scope, &outside.negated()))
    }

    fn clash_across_rows(&mut self, a: &Event, b: &Event) -> bool {
        let flat = self.flattened(&a.location).zip(self.flattened(&b.location));
        let depth = |event: &Event| event.location.indices().count();
        // An access to a whole row has no one offset.
        let Some((flat_a, flat_b)) = flat.filter(|_| depth(a) == depth(b)) else { return true };
        path_overlap(&flat_a, &flat_b).is_some_and(|overlap| {
            !matches!(
                self.clash(a, b, &overlap.equations, Order::Different),
                Satisfiability::Impossible
            )
        })
    }

    /// The path with one index for all the dimensions of each fixed array.
    fn flattened(&self, location: &Location) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        for (at, step) in location.steps.iter().enumerate() {
            match (self.column(location, at), steps.last_mut()) {
                (Some((index, length)), Some(Step::Index(row))) => {
                    *row = &row.times(&length.into())? + index;
                }
                _ => steps.push(step.clone()),
            }
        }
        Some(steps)
    }
}

fn leaves(overrun: &Event) -> String {
    format!("`{}` may run out of its row", overrun.text)
}
