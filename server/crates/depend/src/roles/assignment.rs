//! Which events of a trace have which role.

use rustc_hash::FxHashMap;

use super::{Induction, Private, RandomStream, Reduction};
use crate::traced::Indexed;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Each iteration has its own copy: of a private, an induction, a generator or a counter.
    Private,
    /// It belongs to the reduction with this index.
    Reduction(usize),
}

#[derive(Clone, Default)]
pub(crate) struct Roles {
    by_event: FxHashMap<usize, Role>,
    privates: Vec<Private>,
    inductions: Vec<Induction>,
    reductions: Vec<Reduction>,
    streams: Vec<RandomStream>,
}

impl Roles {
    pub fn of(&self, event: usize) -> Option<Role> {
        self.by_event.get(&event).copied()
    }

    pub fn has(&self, event: usize) -> bool {
        self.by_event.contains_key(&event)
    }

    /// The role that both events have, and that so removes a dependence between them.
    pub fn shared_by(&self, first: usize, second: usize) -> Option<Role> {
        self.of(first).filter(|role| self.of(second) == Some(*role))
    }

    pub fn privates(&self) -> &[Private] {
        &self.privates
    }

    pub fn inductions(&self) -> &[Induction] {
        &self.inductions
    }

    pub fn reductions(&self) -> &[Reduction] {
        &self.reductions
    }

    pub fn reductions_mut(&mut self) -> &mut [Reduction] {
        &mut self.reductions
    }

    pub fn streams(&self) -> &[RandomStream] {
        &self.streams
    }

    /// For the uses of a variable that needs no clause of the plan, such as a counter.
    pub fn mark_private(&mut self, events: impl IntoIterator<Item = usize>) {
        self.by_event.extend(events.into_iter().map(|index| (index, Role::Private)));
    }

    pub fn add_private(&mut self, private: Private, uses: &[Indexed]) {
        self.mark_private(uses.iter().map(|(index, _)| *index));
        self.privates.push(private);
    }

    pub(super) fn add_induction(&mut self, induction: Induction, uses: &[Indexed]) {
        self.mark_private(uses.iter().map(|(index, _)| *index));
        self.inductions.push(induction);
    }

    pub(super) fn add_reduction(&mut self, reduction: Reduction, members: &[Indexed]) {
        let role = Role::Reduction(self.reductions.len());
        self.by_event.extend(members.iter().map(|(index, _)| (*index, role)));
        self.reductions.push(reduction);
    }

    /// Draws from one generator make one stream.
    pub(super) fn add_stream(&mut self, new: RandomStream) {
        let is_same = |known: &&mut RandomStream| {
            known.generator == new.generator
                && (new.generator.is_some() || known.function == new.function)
        };
        match self.streams.iter_mut().find(is_same) {
            Some(known) => known.sites.extend(new.sites),
            None => self.streams.push(new),
        }
    }
}
