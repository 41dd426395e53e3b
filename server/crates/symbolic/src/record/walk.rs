//! What the walk of a whole function finds: its summary, and the values at its loops and calls.

use std::rc::Rc;

use looplens_ir::{Call, LoopId, Name, ValueType};
use rustc_hash::FxHashMap;

use super::{NoteKind, OpaqueCause, State};
use crate::program::Func;
use crate::value::{Location, Value};

#[derive(Default)]
pub struct Walks {
    pub by_function: FxHashMap<Func, Rc<Walk>>,
    /// How many functions are being walked, each called by the one before.
    pub depth: usize,
}

#[derive(Default)]
pub struct Walk {
    pub summary: Summary,
    /// The state before each loop that was reached.
    pub entries: FxHashMap<LoopId, State>,
    pub arguments: FxHashMap<*const Call, Vec<Value>>,
}

impl Walk {
    pub fn opaque(cause: OpaqueCause) -> Self {
        Self { summary: Summary::opaque(cause), ..Self::default() }
    }

    pub fn arguments(&self, call: &Call) -> Option<&[Value]> {
        self.arguments.get(&std::ptr::from_ref(call)).map(Vec::as_slice)
    }
}

/// What a function may do that its caller can see, in terms of its parameters and of globals. The
/// default is that of a function that does nothing, from which a cycle of calls starts.
#[derive(Default)]
pub struct Summary {
    pub accesses: Vec<SummaryAccess>,
    pub notes: Vec<NoteKind>,
    /// It may store a pointer that it was given.
    pub keeps_pointers: bool,
    /// It may pass a container's storage to another.
    pub relocates: bool,
}

pub struct SummaryAccess {
    /// Its indices are constants or open.
    pub location: Location,
    pub ty: ValueType,
    pub writes: bool,
    pub text: Name,
}

impl SummaryAccess {
    /// All but its text.
    pub fn identity(&self) -> (&Location, &ValueType, bool) {
        (&self.location, &self.ty, self.writes)
    }
}

impl Summary {
    pub fn opaque(cause: OpaqueCause) -> Self {
        Self { notes: vec![NoteKind::Opaque(cause)], keeps_pointers: true, ..Self::default() }
    }

    pub fn opaque_cause(&self) -> Option<&OpaqueCause> {
        self.notes
            .iter()
            .find_map(|it| if let NoteKind::Opaque(cause) = it { Some(cause) } else { None })
    }

    pub fn is_within(&self, other: &Summary) -> bool {
        let is_known = |mine: &SummaryAccess| {
            other.accesses.iter().any(|theirs| mine.identity() == theirs.identity())
        };
        self.accesses.iter().all(is_known)
            && self.notes.iter().all(|note| other.notes.contains(note))
            && (self.keeps_pointers, self.relocates) == (other.keeps_pointers, other.relocates)
    }
}
