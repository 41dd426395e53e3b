//! What a run of a loop must watch, what its findings mean, and the plan that a clean run suggests.
//!
//! A run makes no proof. The loop is traced again as if the code that cannot be seen did nothing,
//! which gives the roles that its variables could have. The run must then bear each of them out.

mod locate;
mod remedy;
mod watch;

use looplens_ir::{FunctionId, Loop, Name, ReductionOp, Site, ValueType};
use looplens_symbolic::program::{Func, Liveness, Program};
use looplens_symbolic::{Context, Event};

pub use self::watch::Watched;
use crate::finding::Finding;
use crate::judge::Judge;
use crate::plan::Plan;
use crate::reason::Reason;
use crate::roles::{Mention, Private};
use crate::stages::{self, memory};
use crate::traced::TracedLoop;

/// Two accesses of different iterations that met. The earlier comes first.
#[derive(Clone, Debug)]
pub struct ObservedDependence {
    pub ends: [ObservedAccess; 2],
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
pub struct ObservedAccess {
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

/// What would remove an observed dependence.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// `observed` is given if only the run suggests it.
    Private {
        observed: Option<ObservedPrivate>,
    },
    /// It is the loop's own counter, which needs no clause.
    Counter,
    Induction,
    Reduction(ReductionOp),
}

/// A private variable that could not be proved one.
#[derive(Clone, Debug, PartialEq)]
pub struct ObservedPrivate {
    pub name: Name,
    pub copy_out: bool,
}

/// Judges the loops of a program's first unit as runs see them.
pub struct RunJudge<'p, 'a>(Context<'p, 'a>);

impl<'p, 'a> RunJudge<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self(Context::new(program))
    }

    pub fn watched(&mut self, function: FunctionId, ir_loop: &'a Loop) -> Vec<Watched> {
        self.optimistically(function, ir_loop, |judge| {
            stages::check_all(judge);
            watch::variables(judge)
        })
    }

    /// One for each dependence.
    pub fn explain(
        &mut self,
        function: FunctionId,
        ir_loop: &'a Loop,
        observed: &[ObservedDependence],
    ) -> Vec<Explanation> {
        self.optimistically(function, ir_loop, |judge| {
            let reasons = stages::check_all(judge).reasons;
            remedy::explain(judge, &reasons, observed)
        })
    }

    /// For a run that saw every access, and in which a role removed every dependence: a finding
    /// whose plan rests on the run, or what no run can excuse, such as an early exit.
    pub fn plan(
        &mut self,
        function: FunctionId,
        ir_loop: &'a Loop,
        privates: &[ObservedPrivate],
    ) -> Result<Finding<'a>, Box<Reason>> {
        self.optimistically(function, ir_loop, |judge| {
            let (effects, control) = stages::check_effects_and_control(judge)?;
            privates.iter().for_each(|private| add_private(judge, private));
            // The run stands in for the memory stage, which still finds the roles and the cheap tests.
            let before_memory = judge.conditions.all().len();
            let _ = memory::check(judge, &effects, &control);
            judge.conditions.drop_untestable_after(before_memory);
            if let Some(reason) = memory::write_past_stop(judge) {
                return Err(reason.into());
            }
            let plan = Plan::suggested(judge, (effects, control));
            Ok(Finding::new(judge, Some(plan)))
        })
    }

    fn optimistically<T>(
        &mut self,
        function: FunctionId,
        ir_loop: &'a Loop,
        work: impl FnOnce(&mut Judge<'_, 'p, 'a>) -> T,
    ) -> T {
        let (cx, func) = (&mut self.0, Func { unit: 0, id: function });
        let (trace, _) = cx.trace_optimistically(func, ir_loop);
        let liveness = Liveness::of(cx.program.function(func));
        work(&mut Judge::new(TracedLoop::optimistic(cx, func, ir_loop, &trace, &liveness)))
    }
}

fn add_private(Judge { traced, roles, .. }: &mut Judge, observed: &ObservedPrivate) {
    let Some(named) = traced.visible_by_name(&observed.name) else { return };
    let is_use = |it: &Event| it.origin == Some(named.var) || it.location.root == named.object;
    let uses: Vec<_> = traced.events().filter(|(_, event)| is_use(event)).collect();
    let site = uses.first().map_or(traced.ir_loop.site, |(_, event)| event.at.site);
    let mention = Mention { variable: named.id, name: observed.name.clone(), site };
    // No run can tell that every part is written before it is read.
    let copy_in = observed.copy_out || traced.variable(named.var).ty == ValueType::Whole;
    let private = Private { mention, copy_in, copy_out: observed.copy_out, is_always_set: false };
    roles.add_private(private, &uses);
}
