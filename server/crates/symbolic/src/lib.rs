//! Runs the IR on symbolic values, and says which accesses may touch the same memory.
//!
//! This crate gives no verdict, never asks which language it sees, and reads no source text. Each
//! module stands on those above it:
//!
//! | Module          | Job                                                                 |
//! | --------------- | ------------------------------------------------------------------- |
//! | [`program`]     | Links the units, and finds what holds without running anything      |
//! | `value`         | Polynomials, locations, facts, and the prover                       |
//! | `memory`        | May-alias analysis, and the log of writes                           |
//! | `record`        | What execution leaves behind                                        |
//! | `context`       | The tables that all of one analysis shares                          |
//! | `execute`       | The [`Executor`], and the walk that makes each function's summary   |
//! | `trace`         | One arbitrary iteration of a loop: [`Context::trace`]               |
//! | `whole_program` | Proofs from a function's callers, and from points-to sets           |

mod context;
mod execute;
mod memory;
pub mod program;
mod record;
mod trace;
mod value;
mod whole_program;
mod wording;

pub use context::Context;
pub use execute::{Accessed, CallHandling, Executor, Mode};
pub use memory::{Equation, MemoryRef, Overlap, OverlapKind, Timeframe, path_overlap};
pub use record::{
    AffineCounter, Attribution, BackEdge, Combining, Dataflow, EarlyExit, EvaluatedMessage, Event,
    LoopBounds, LoopPass, MemoryOp, MemoryRange, Note, NoteKind, Op, OpaqueCause, Operation, Phase,
    Pick, SideEnd, State, UnevenRegister, Update,
};
pub use record::{CheckedRange, Throw};
pub use trace::{
    ArrayCopy, BufferSwap, NestedLoop, OptimisticTrace, SoundTrace, SwappedBuffer, Trace,
    TracedCall, VisibleVariable,
};
pub use value::{
    Budget, Constraint, Fact, FloatFacts, Location, Meaning, Poly, Root, Satisfiability, ScopeId,
    Step, Sym, Symbols, Time, Value,
};
