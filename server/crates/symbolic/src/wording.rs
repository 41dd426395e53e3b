//! The clauses that stand for a note's cause, in the words that every reader of a trace shares.

use std::fmt::{Display, Formatter, Result};

use crate::record::{EarlyExit, NoteKind, OpaqueCause};

/// Completes "the code ...".
impl Display for OpaqueCause {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::NotLowered(clause) => f.write_str(clause),
            Self::Unsettled(cause) => cause.fmt(f),
            Self::Landing => f.write_str("has a label that goto or catch can reach"),
            Self::Undefined(callee) => write!(f, "calls {callee}()"),
            Self::TooDeep { callee, limit } => {
                write!(f, "calls {callee}() more than {limit} calls deep")
            }
            Self::Recursive(callee) => {
                write!(f, "calls {callee}(), whose recursion is not understood")
            }
            Self::TooLarge(callee) => write!(f, "calls {callee}(), which is too large to analyse"),
            Self::TooManyAccesses(callee) => {
                write!(f, "calls {callee}(), which touches too much memory to follow")
            }
        }
    }
}

/// Completes "it can be left by ...".
impl Display for EarlyExit {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            Self::Break => "a break or a failed test",
            Self::Return => "return",
            Self::OuterJump => "a jump to an outer loop",
            Self::ShortCircuit => "an early exit",
            Self::Escape(construct) => construct,
            Self::Exception(call) => return write!(f, "an exception from `{call}`"),
        })
    }
}

/// Completes "line 12 ...". `None` for a note that says nothing of what the code does.
pub(crate) fn note(kind: &NoteKind) -> Option<String> {
    Some(match kind {
        NoteKind::Opaque(cause) => format!("{cause}, and may do anything"),
        NoteKind::TooLarge => "is too large to analyse".into(),
        NoteKind::Unordered(clause) => clause.to_string(),
        NoteKind::InputOutput(function) => format!("does input or output by {function}"),
        NoteKind::HiddenState(function) => format!("uses the hidden state of {function}"),
        NoteKind::Draw(function, _) => format!("draws a random number by {function}"),
        NoteKind::Assumes(condition) => format!("assumes that {condition}"),
        NoteKind::ShortCircuit(_) => "may stop an iterator chain".into(),
        NoteKind::MayPanic(what) => format!("may panic in {what}"),
        NoteKind::MayThrow(throw) => format!("may throw in {}", throw.call),
        NoteKind::Region => "starts threads".into(),
        NoteKind::Leaves(exit) => format!("may leave the loop by {exit}"),
        NoteKind::Unmeasured | NoteKind::Value(..) => return None,
    })
}
