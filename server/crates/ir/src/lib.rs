//! The language-neutral form of a program: structured statements over places and pure expressions.
//!
//! A front end states facts here and makes no judgement. Whatever it does not understand becomes
//! [`Effect::Opaque`]. This crate knows no parser and no analysis.

mod expr;
pub mod form;
mod loops;
mod statement;
mod unit;
mod visit;

pub use expr::{Access, BinaryOp, Comparison, Expr, Field, IntType, Place, ValueType};
pub use loops::{Counter, Directive, Loop, LoopId};
pub use statement::{Block, Call, Effect, Jump, Label, Observed, ReductionOp, Statement};
pub use unit::{
    Aliasing, Function, FunctionId, Linkage, Site, Storage, Unit, Variable, VariableId,
};
pub use visit::Node;

/// An identifier or a short piece of source text, cheap to copy.
pub type Name = std::sync::Arc<str>;
