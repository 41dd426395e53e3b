//! What a run of a loop must watch, what its findings mean, and the plan that a clean run suggests.
//!
//! A run makes no proof. The loop is judged again as if the code that cannot be seen did nothing, which
//! gives the roles that its variables could have. The run must then bear each of them out.

use looplens_ir::{FunctionId, Loop, Name, ReductionOp, Site, VariableId};
use looplens_symbolic::Context;
use looplens_symbolic::program::Func;
use looplens_symbolic::program::Program;

use crate::{Finding, Reason, judge};

/// A variable that outlives an iteration, and that the loop uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Watched {
    pub variable: VariableId,
    /// The loop may change it, and not only what it leads to.
    pub may_change: bool,
    /// It may carry a value, and has no role that would explain that away.
    pub is_suspect: bool,
    /// The loop's own header declares it.
    pub in_header: bool,
}

/// Two accesses of different iterations that met. The earlier comes first.
#[derive(Clone, Debug)]
pub struct Clash {
    pub ends: [End; 2],
    /// The watched variable that holds the memory, if one does.
    pub variable: Option<Name>,
    /// A read saw a value from before its own iteration.
    pub is_exposed: bool,
    /// Such a read was not followed by a write to the same place, as it is in an update.
    pub is_consumed: bool,
    /// They met only in successive iterations, and the last iteration wrote all that others had.
    pub is_rewritten: bool,
}

#[derive(Clone, Debug)]
pub struct End {
    pub writes: bool,
    /// In the loop's own text: the access, or the call that leads to it.
    pub line: u32,
    pub offset: usize,
    /// The text of the access's line, if that is in another function.
    pub callee_line: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// As the loop's text has it, if the write can be seen there.
    pub name: Option<Name>,
    /// The accesses or calls in the loop's own text, where they are found.
    pub sites: [Option<Site>; 2],
    pub remedy: Option<Remedy>,
}

/// What would remove a clash.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// `guess` is given if only the run suggests it.
    Private {
        guess: Option<Guess>,
    },
    /// It is the loop's own counter, which needs no clause.
    Counter,
    Induction,
    Reduction(ReductionOp),
}

/// A private variable that could not be proved one.
#[derive(Clone, Debug, PartialEq)]
pub struct Guess {
    pub name: Name,
    pub copy_out: bool,
}

/// A run that saw every access, and in which a role removed every clash.
#[derive(Clone, Debug)]
pub struct CleanRun {
    /// Completes "unsafe unless ...".
    pub condition: String,
    pub guesses: Vec<Guess>,
}

/// Judges the loops of a program's first unit as runs see them.
pub struct RunJudge<'p, 'a>(Context<'p, 'a>);

impl<'p, 'a> RunJudge<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self(Context::new(program))
    }

    pub fn watched(&mut self, function: FunctionId, subject: &'a Loop) -> Vec<Watched> {
        judge::run::watched(&mut self.0, Func { unit: 0, id: function }, subject)
    }

    /// One for each clash.
    pub fn explain(
        &mut self,
        function: FunctionId,
        subject: &'a Loop,
        clashes: &[Clash],
    ) -> Vec<Explanation> {
        judge::run::explain(&mut self.0, Func { unit: 0, id: function }, subject, clashes)
    }

    /// A finding whose plan rests on the run, or what no run can excuse, such as an early exit.
    pub fn plan(
        &mut self,
        function: FunctionId,
        subject: &'a Loop,
        run: &CleanRun,
    ) -> Result<Finding<'a>, Box<Reason>> {
        judge::run::plan(&mut self.0, Func { unit: 0, id: function }, subject, run)
    }
}
