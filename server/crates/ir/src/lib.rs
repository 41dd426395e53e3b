//! The language-neutral form of a program: structured statements over places and pure expressions.
//!
//! A front end states facts here and makes no judgement. Whatever it does not understand becomes
//! [`Effect::Opaque`]. This crate knows no parser and no analysis.
//!
//! It is serialised only for fingerprints, so what says where a thing stands is left out.

mod expr;
pub mod form;
pub mod kernel;
mod loops;
mod message;
mod statement;
mod unit;
mod visit;

pub use expr::{Access, BinaryOp, Comparison, Expr, Field, IntType, Place, ValueType};
pub use loops::{Counter, Directive, Loop, LoopId};
pub use message::{Buffer, Exchange, Extent, Message, Requests};
pub use statement::{Block, Call, Copied, Effect, Jump, Label, Observed, ReductionOp, Statement};
pub use unit::{
    Aliasing, Function, FunctionId, HiddenStores, Linkage, Site, Storage, Unit, Variable,
    VariableId,
};
pub use visit::Node;

/// An identifier or a short piece of source text, cheap to copy.
pub type Name = std::sync::Arc<str>;
