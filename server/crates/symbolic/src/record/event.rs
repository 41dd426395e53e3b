//! One access to memory, with the facts known where it happens.

use looplens_ir::{Name, ReductionOp, Site, ValueType};

use crate::memory::MemoryRef;
use crate::program::Var;
use crate::value::{FloatFacts, Location, ScopeId};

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
    pub combining: Combining,
}

/// What besides rounding could make an update's result depend on the grouping of the values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combining {
    Freely,
    /// A minimum or a maximum of floats, with what is known of the values that it is offered.
    Picks {
        pick: Pick,
        candidates: FloatFacts,
    },
    /// A sum or a product of integers that wraps, in a build that checks other arithmetic.
    Wraps,
    /// One whose overflow the build may check. If it `only_grows`, no operand is below the identity.
    /// If it `starts_empty`, the target starts from the identity.
    MayOverflow {
        only_grows: bool,
        starts_empty: bool,
    },
    /// What stands between the target's read and its write is evaluated only until the target is settled.
    Skips {
        divides: bool,
    },
}

/// What a minimum or a maximum does with a NaN, and with values that compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// `if (x > m) m = x` skips a NaN, keeps a start that is NaN, and keeps the first of equals.
    First,
    /// `if (x >= m) m = x` does the same, but keeps the last.
    Last,
    /// `fmax` skips a NaN, even the start, and may give either of equals.
    Number,
    /// It skips a NaN, but by none of those rules alone.
    Mixed,
    /// `m = m > x ? m : x` takes a NaN, and then whatever comes next. It may follow no one
    /// rule for equals, or stand beside an update that skips a NaN.
    Restarts { keeps_last: Option<bool> },
    /// It restarts, and the same statement may go on, so that the target never holds the NaN.
    Erratic,
}

impl Pick {
    /// For a target that is updated in both ways.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Erratic, _) | (_, Self::Erratic) => Self::Erratic,
            (Self::Restarts { .. }, _) | (_, Self::Restarts { .. }) => {
                Self::Restarts { keeps_last: None }
            }
            _ => Self::Mixed,
        }
    }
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
