//! The language-neutral form of a program: structured statements over places and pure expressions.
//!
//! A front end states facts here and makes no judgement. Whatever it does not understand becomes
//! [`Effect::Opaque`], and the default of each fact is the cautious one. This crate knows no parser and
//! no analysis. [`Printer`] shows the IR, and [`verify`] checks its rules.
//!
//! It is serialised only for fingerprints, so what says where a thing stands is left out.

mod expr;
mod habits;
mod ids;
pub mod kernel;
mod loops;
mod message;
mod pool;
mod print;
mod statement;
pub mod syntax;
mod types;
mod unit;
mod verify;
mod visit;

pub use expr::{Access, BinaryOp, Check, Comparison, Expr, Field, Limit, Place};
pub use habits::{ErrnoFlow, ErrnoSource, Fork, Habit, Habits, ThreadState, ThreadStateUse};
pub use ids::{CallFormId, FunctionId, Label, LoopId, Name, Site, VariableId};
pub use loops::{BodyPart, BodyPartKind, Counter, Directive, Loop};
pub use message::{Buffer, Exchange, Extent, Message, Requests};
pub use pool::{Holding, PoolHazard, PoolStacks, Surroundings};
pub use print::Printer;
pub use statement::{
    Block, Call, Copied, Effect, Jump, Observed, OpaqueConstruct, ReductionOp, Statement, Unsettled,
};
pub use types::{IntType, ObjectType, ValueType};
pub use unit::{
    Aliasing, FieldAccess, Function, HiddenStores, InlinedCall, Linkage, ModelUse, Storage, Unit,
    Variable,
};
pub use verify::{Rule, Violation, verify};
pub use visit::Node;
