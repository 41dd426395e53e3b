//! All that happens besides accesses to memory.

use looplens_ir::{Label, Name, Observed, Unsettled};

use super::{Attribution, Phase};
use crate::value::{Poly, ScopeId};

#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    pub at: Attribution,
    pub phase: Phase,
}

/// Those without a comment are the IR's effects of the same name.
#[derive(Clone, Debug, PartialEq)]
pub enum NoteKind {
    /// Code runs that may do anything.
    Opaque(OpaqueCause),
    /// The budget ran out, so the record is incomplete.
    TooLarge,
    Unordered(Name),
    InputOutput(Name),
    HiddenState(Name),
    /// A draw, with the index of the event that writes the generator if the user can name it.
    Draw(Name, Option<usize>),
    Assumes(Name),
    ShortCircuit(Label),
    MayPanic(Name),
    /// A check of the library may fail, in a program that may catch the exception.
    MayThrow(Box<Throw>),
    Region,
    /// Control leaves the loop.
    Leaves(EarlyExit),
    /// A call whose cost is not known.
    Unmeasured,
    /// An integer in the function's own text, with the facts that hold there.
    Value(Observed, Poly, ScopeId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Throw {
    /// As the user wrote it.
    pub call: Name,
    /// It throws only if a number of elements is negative, or beyond all memory.
    pub is_for_size: bool,
    /// If there is one, the call throws only outside it.
    pub range: Option<CheckedRange>,
}

/// An index that must run from 0 to `last`, with the facts that hold where it is checked.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckedRange {
    pub index: Poly,
    pub last: Option<Poly>,
    pub scope: ScopeId,
}

/// Why it is not known what some code does. Each but the first two names the function that is called.
#[derive(Clone, Debug, PartialEq)]
pub enum OpaqueCause {
    /// The front end did not understand it, and says so in this clause.
    NotLowered(Name),
    /// The real build may compile other code here.
    Unsettled(Unsettled),
    /// Control can arrive from anywhere in the function.
    Landing,
    /// The function's definition is not in the program.
    Undefined(Name),
    /// It is reached through more calls than `limit`.
    TooDeep {
        callee: Name,
        limit: usize,
    },
    /// The summaries of its cycle of calls did not stop growing.
    Recursive(Name),
    TooLarge(Name),
    TooManyAccesses(Name),
}

/// How control leaves a loop before its count is done.
#[derive(Clone, Debug, PartialEq)]
pub enum EarlyExit {
    /// To just after the loop, as the failed test of a `while` does too.
    Break,
    Return,
    /// A `break` or a `continue` of a loop around it.
    OuterJump,
    /// An iterator chain around it stops, as at a `?`.
    ShortCircuit,
    /// To somewhere that is not followed, by the construct named: `goto`, `throw`, `exit()`.
    Escape(Name),
    /// To a handler, by an exception from this call of the library.
    Exception(Name),
}
