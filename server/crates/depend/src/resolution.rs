//! What became of each access that could have carried a dependence, for those who debug a verdict.

use rustc_hash::FxHashMap;

use crate::list::push_new;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Each iteration has its own copy: of a private, an induction, a generator or the counter.
    Private,
    Reduction,
    /// The plan requires what keeps another access away, unless the callers prove a bound on a size.
    Condition,
    /// A pointer that could have overlapped it is apart, by a promise of `restrict`.
    Restrict,
    /// The same, because no call passes one block for both.
    Callers,
    /// The same, because their points-to sets differ in the whole program.
    PointsTo,
    /// It is part of a reason.
    Refused,
}

/// By the event's position in the trace.
#[derive(Default)]
pub(crate) struct Resolutions(FxHashMap<usize, Vec<Resolution>>);

impl Resolutions {
    pub fn note(&mut self, event: usize, resolution: Resolution) {
        push_new(self.0.entry(event).or_default(), resolution);
    }

    pub fn of(&self, event: usize) -> &[Resolution] {
        self.0.get(&event).map_or(&[], Vec::as_slice)
    }
}
