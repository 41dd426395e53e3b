//! One access to memory, with the facts known where it happens.

use looplens_ir::{Name, ReductionOp, Site, ValueType};

use crate::memory::MemoryRef;
use crate::program::Var;
use crate::value::{Location, ScopeId};

/// The part of the traced loop that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Setup,
    /// The loop's test, bound and step.
    Control,
    /// The loop's own write to its counter.
    Count,
    Body,
}

/// Where something happens, as seen from the function under study.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribution {
    /// The construct itself, or the call that leads to it.
    pub site: Site,
    /// The function that is called at `site`, if the construct is in that or beneath it.
    pub callee: Option<Name>,
}

impl Attribution {
    /// The site, if the construct stands in the function's own text.
    pub fn own_site(&self) -> Option<Site> {
        self.callee.is_none().then_some(self.site)
    }
}

/// Marks the read and the write of `x = x op e`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Update {
    pub op: ReductionOp,
    pub statement: Site,
    /// It is `x = 1` or `x = 0`, which is an update only of a truth value.
    pub sets_flag: bool,
}

/// A read or a write of memory that outlives an iteration.
#[derive(Clone, Debug)]
pub struct Event {
    pub location: Location,
    /// The variable in the loop's own text that the address was derived from.
    pub origin: Option<Var>,
    pub ty: ValueType,
    pub writes: bool,
    /// All of the location is touched whenever control gets here.
    pub is_certain: bool,
    pub update: Option<Update>,
    pub is_synchronized: bool,
    pub scope: ScopeId,
    pub phase: Phase,
    pub at: Attribution,
    /// As the user wrote it.
    pub text: Name,
}

impl Event {
    pub fn memory(&self) -> MemoryRef<'_> {
        MemoryRef { location: &self.location, ty: &self.ty }
    }
}
