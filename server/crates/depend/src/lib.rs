//! Decides whether a loop's iterations are independent, and makes the plan that a fix needs.
//!
//! This crate never asks which language it sees, and reads no source text.

mod finding;
mod judge;
mod plan;
mod run;
mod safety;
mod transform;

use looplens_ir::FunctionId;
use looplens_symbolic::Context;
use looplens_symbolic::program::{Func, Program, Reliance};

pub use finding::{Finding, Mention, Race, Reason, Verdict};
pub use judge::judged_loops;
pub use plan::{
    Condition, Extent, Guard, Induction, Lane, Plan, Private, RandomStream, Reduction,
    ReductionTarget, Section, Term, Width, Workload,
};
pub use run::{Clash, CleanRun, End, Explanation, Guess, Remedy, RunJudge, Watched};
pub use safety::{Risk, Risks, Safety, Tested};
pub use transform::{
    Accumulator, CopyBack, Kernel, Mapping, Offload, Proof, Reordering, Sought, Swap, Sweep,
    TimeTiling, Transforms, Triangle, Vectors,
};

/// Judges the loops that stand in one file of the program's first unit.
pub struct Analyzer<'p, 'a> {
    cx: Context<'p, 'a>,
    file: u32,
    sought: Sought,
}

impl<'p, 'a> Analyzer<'p, 'a> {
    pub fn new(program: &'p Program<'a>, file: u32, sought: Sought) -> Self {
        Self { cx: Context::new(program), file, sought }
    }

    /// Outer loops come first.
    pub fn judge(&mut self, functions: &[FunctionId]) -> (Vec<Finding<'a>>, Reliance) {
        let judge = |id: &FunctionId| {
            let func = Func { unit: 0, id: *id };
            judge::judge_function(&mut self.cx, func, self.file, self.sought)
        };
        (functions.iter().flat_map(judge).collect(), self.cx.take_reliance())
    }
}
