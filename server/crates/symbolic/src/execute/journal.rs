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
    pub loads: Vec<Load>,
    /// Containers whose storage changed hands.
    pub relocations: Vec<Location>,
    /// The objects whose addresses were lost track of.
    pub escapes: Vec<Root>,
    /// How often an iterator chain was told that it may stop.
    pub short_circuits: usize,
}

/// A point to which all that was recorded can be taken back. The context is not: what it has learnt
/// in between, such as that an object has escaped, stays true.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint<C> {
    pub jumps: JumpMark,
    // How long each part of the journal was.
    pub loads: usize,
    pub relocations: usize,
    escapes: usize,
    pub short_circuits: usize,
    mode: C,
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn checkpoint(&self) -> Checkpoint<M::Checkpoint> {
        Checkpoint {
            jumps: self.jumps.mark(),
            loads: self.journal.loads.len(),
            relocations: self.journal.relocations.len(),
            escapes: self.journal.escapes.len(),
            short_circuits: self.journal.short_circuits,
            mode: self.mode.checkpoint(),
        }
    }

    pub(super) fn roll_back(&mut self, to: Checkpoint<M::Checkpoint>) {
        self.jumps.take_since(to.jumps);
        self.journal.loads.truncate(to.loads);
        self.journal.relocations.truncate(to.relocations);
        self.journal.escapes.truncate(to.escapes);
        self.journal.short_circuits = to.short_circuits;
        self.mode.roll_back(to.mode);
    }

    pub(crate) fn take_escapes(&mut self) -> Vec<Root> {
        std::mem::take(&mut self.journal.escapes)
    }
}
