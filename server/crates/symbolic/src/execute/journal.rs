//! What the executor keeps for its own checks, and how work is undone.

use looplens_ir::ValueType;

use super::paths::JumpMark;
use super::{Executor, Mode};
use crate::value::{Location, Root, Time};

/// A load of an integer or a pointer, and the time of the write that it stopped at.
pub(super) struct Load {
    pub location: Location,
    pub ty: ValueType,
    pub epoch: Time,
}

#[derive(Default)]
pub(super) struct Journal {
    loads: Vec<Load>,
    /// Containers whose storage changed hands.
    relocations: Vec<Location>,
    /// The objects whose addresses were lost track of.
    escapes: Vec<Root>,
    /// How often an iterator chain was told that it may stop.
    short_circuits: usize,
}

/// How long each part of a journal was at some point.
#[derive(Clone, Copy)]
pub(super) struct JournalMark {
    loads: usize,
    relocations: usize,
    escapes: usize,
    short_circuits: usize,
}

impl Journal {
    pub fn load(&mut self, location: &Location, ty: &ValueType, epoch: Time) {
        self.loads.push(Load { location: location.clone(), ty: ty.clone(), epoch });
    }

    pub fn relocation(&mut self, moved: Location) {
        self.relocations.push(moved);
    }

    pub fn escape(&mut self, object: Root) {
        self.escapes.push(object);
    }

    pub fn short_circuit(&mut self) {
        self.short_circuits += 1;
    }

    pub fn loads_since(&self, mark: JournalMark) -> &[Load] {
        &self.loads[mark.loads..]
    }

    pub fn relocations_since(&self, mark: JournalMark) -> &[Location] {
        &self.relocations[mark.relocations..]
    }

    pub fn short_circuits_since(&self, mark: JournalMark) -> bool {
        self.short_circuits > mark.short_circuits
    }

    pub fn mark(&self) -> JournalMark {
        JournalMark {
            loads: self.loads.len(),
            relocations: self.relocations.len(),
            escapes: self.escapes.len(),
            short_circuits: self.short_circuits,
        }
    }

    fn roll_back(&mut self, to: JournalMark) {
        self.loads.truncate(to.loads);
        self.relocations.truncate(to.relocations);
        self.escapes.truncate(to.escapes);
        self.short_circuits = to.short_circuits;
    }
}

/// A point to which all that was recorded can be taken back. The context is not: what it has learnt
/// in between, such as that an object has escaped, stays true.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint<C> {
    pub jumps: JumpMark,
    pub journal: JournalMark,
    mode: C,
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn checkpoint(&self) -> Checkpoint<M::Checkpoint> {
        Checkpoint {
            jumps: self.jumps.mark(),
            journal: self.journal.mark(),
            mode: self.mode.checkpoint(),
        }
    }

    pub(super) fn roll_back(&mut self, to: Checkpoint<M::Checkpoint>) {
        self.jumps.take_since(to.jumps);
        self.journal.roll_back(to.journal);
        self.mode.roll_back(to.mode);
    }

    pub(crate) fn take_escapes(&mut self) -> Vec<Root> {
        std::mem::take(&mut self.journal.escapes)
    }
}
