//! What execution leaves behind, as plain data.

mod dataflow;
mod event;
mod loops;
mod message;
mod note;
mod state;
mod walk;

pub use dataflow::{BackEdge, Dataflow, MemoryOp, Op, Operation, SideEnd, UnevenRegister};
pub use event::{Attribution, Combining, Event, Phase, Pick, Update};
pub use loops::{AffineCounter, LoopBounds, LoopPass};
pub use message::{EvaluatedMessage, MemoryRange};
pub use note::{CheckedRange, EarlyExit, Note, NoteKind, OpaqueCause, Throw};
pub(crate) use state::Slot;
pub use state::State;
pub(crate) use walk::{Summary, SummaryAccess, Walk, Walks};
