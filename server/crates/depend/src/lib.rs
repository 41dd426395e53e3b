//! Decides whether a loop's iterations are independent, and makes the plan that a fix needs.
//!
//! This crate never asks which language it sees, and reads no source text.

mod finding;
mod plan;

pub use finding::{Finding, Mention, Race, Reason, Verdict};
pub use plan::{
    Condition, Extent, Guard, Induction, Plan, Private, RandomStream, Reduction, ReductionTarget,
    Term, Workload,
};
