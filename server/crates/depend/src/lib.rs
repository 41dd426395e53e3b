//! Decides whether a loop's iterations are independent, and makes the plan that a fix needs.
//!
//! This crate never asks which language it sees, and reads no source text.

mod alias;
mod context;
mod execute;
mod finding;
mod judge;
mod plan;
mod program;
mod symbolic;

pub use finding::{Finding, Mention, Race, Reason, Verdict};
pub use plan::{
    Condition, Extent, Guard, Induction, Lane, Plan, Private, RandomStream, Reduction,
    ReductionTarget, Section, Term, Width, Workload,
};
pub use program::Program;

/// Judges each loop that stands in `file` of the program's first unit, outer loops first.
pub fn analyze<'a>(program: &Program<'a>, file: u32) -> Vec<Finding<'a>> {
    let mut cx = context::Context::new(program);
    let functions = program.functions().take_while(|(func, _)| func.unit == 0);
    functions.flat_map(|(func, _)| judge::judge_function(&mut cx, func, file)).collect()
}
