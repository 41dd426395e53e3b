//! From the trace of a loop to its verdict and its plan.

mod audit;
mod bounds;
mod clash;
mod conditions;
mod control;
mod coverage;
mod lanes;
mod memory;
mod naming;
mod nest;
mod overlap;
mod overruns;
mod privates;
mod reach;
mod reasons;
mod reductions;
pub(crate) mod run;
mod transform;

use looplens_ir::{Function, Loop, Variable};
use looplens_model::Work;
use looplens_symbolic::program::{Func, Liveness, Var};
use looplens_symbolic::{
    Budget, Context, Event, Phase, Poly, SoundTrace, Time, Trace, VisibleVariable,
};
use rustc_hash::FxHashMap;

use crate::{
    Condition, Finding, Induction, Mention, Plan, Private, RandomStream, Reason, Reduction, Sought,
    Transforms, Verdict,
};

/// More reasons than these would only repeat one another.
const MAX_REASONS: usize = 6;

/// What frees an event from the dependences that it would otherwise carry.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Each iteration has its own copy of the variable.
    Private,
    /// It belongs to the reduction with this index.
    Reduction(usize),
}

struct Judge<'j, 'p, 'a> {
    cx: &'j mut Context<'p, 'a>,
    func: Func,
    subject: &'a Loop,
    trace: &'j Trace,
    liveness: &'j Liveness,
    /// When the traced iteration began: what is born later varies between iterations.
    start: Time,
    /// By the event's index.
    roles: FxHashMap<usize, Role>,
    privates: Vec<Private>,
    inductions: Vec<Induction>,
    reductions: Vec<Reduction>,
    random_streams: Vec<RandomStream>,
    conditions: Vec<Condition>,
    reasons: Vec<Reason>,
    /// The pairs of events that certainly carry a dependence, with the index of its reason.
    carried: Vec<(usize, usize, usize)>,
    /// Questions that may still be put to the solver.
    budget: u32,
    /// Only iterations that are fewer than this apart run together, if there is such a limit.
    window: Option<i128>,
}

/// The loops of a function that get a verdict, outer loops first.
pub fn judged_loops(function: &Function, file: u32) -> Vec<&Loop> {
    let mut loops = function.loops();
    loops.retain(|found| found.site.file == file && !found.is_synthetic);
    loops
}

pub(crate) fn judge_function<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    file: u32,
    sought: Sought,
) -> Vec<Finding<'a>> {
    let function = cx.program.function(func);
    let loops = judged_loops(function, file);
    if loops.is_empty() {
        return Vec::new();
    }
    let liveness = Liveness::of(function);
    let (mut findings, mut are_rectangular, mut traces) = (Vec::new(), Vec::new(), Vec::new());
    let budget = Budget::of(Budget::FUNCTION);
    for subject in loops {
        let judge = |cx: &mut Context<'_, 'a>| judge_loop(cx, func, subject, &liveness);
        let (judged, effort) = cx.within(Budget::LOOP.min(budget.left()), judge);
        budget.spend(effort.spent());
        // What is found without a budget is only that the loop is too large.
        let (finding, is_rectangular, trace) =
            if effort.is_exhausted() { cx.within(0, judge).0 } else { judged };
        are_rectangular.push(is_rectangular);
        findings.push(finding);
        traces.extend((sought > Sought::Verdicts).then_some(trace));
    }
    nest::mark_collapsible(&mut findings, &are_rectangular);
    for (position, trace) in traces.iter().enumerate() {
        let nest = &findings[position..];
        let prove = |cx: &mut _| transform::prove(cx, func, &liveness, trace, nest, sought);
        let (transforms, effort) = cx.within(Budget::LOOP.min(budget.left()), prove);
        budget.spend(effort.spent());
        findings[position].transforms = transforms;
    }
    transform::share_regions(&mut findings);
    findings
}

/// Also says whether the loop is rectangular.
fn judge_loop<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    subject: &'a Loop,
    liveness: &Liveness,
) -> (Finding<'a>, bool, SoundTrace) {
    let (trace, dataflow) = cx.trace(func, subject);
    let work = looplens_estimate::estimate(cx, func, subject, &trace, &dataflow);
    let judge = Judge::new(cx, func, subject, &trace, liveness);
    let is_rectangular = judge.is_rectangular();
    (judge.finding(work), is_rectangular, trace)
}

impl<'j, 'p, 'a> Judge<'j, 'p, 'a> {
    fn new(
        cx: &'j mut Context<'p, 'a>,
        func: Func,
        subject: &'a Loop,
        trace: &'j Trace,
        liveness: &'j Liveness,
    ) -> Self {
        Self {
            cx,
            func,
            subject,
            trace,
            liveness,
            start: trace.pass.start,
            roles: FxHashMap::default(),
            privates: Vec::new(),
            inductions: Vec::new(),
            reductions: Vec::new(),
            random_streams: Vec::new(),
            conditions: Vec::new(),
            reasons: Vec::new(),
            carried: Vec::new(),
            budget: 20_000,
            window: None,
        }
    }

    fn finding(mut self, work: Work) -> Finding<'a> {
        if self.judge_effects() {
            self.judge_control();
            self.judge_memory();
        }
        self.conclude(work)
    }

    fn conclude(mut self, work: Work) -> Finding<'a> {
        let only_draws = self.reasons.len() == self.random_streams.len();
        let plan = only_draws.then(|| self.plan());
        let races = self.audit();
        self.reasons.sort_by_key(|reason| std::cmp::Reverse(reason.verdict));
        self.reasons.truncate(MAX_REASONS);
        let verdict = match self.reasons.first() {
            Some(reason) => reason.verdict,
            None if self.conditions.is_empty() => Verdict::Independent,
            None => Verdict::Conditional,
        };
        let conditions = if verdict == Verdict::Conditional { self.conditions } else { Vec::new() };
        Finding {
            function: self.func.id,
            subject: self.subject,
            verdict,
            reasons: self.reasons,
            conditions,
            plan,
            races,
            work: work.into(),
            transforms: Transforms::default(),
        }
    }

    fn plan(&mut self) -> Plan {
        let lanes = self.lanes();
        let last = self.cx.loops[&self.trace.pass.iteration].last.as_ref();
        Plan {
            privates: self.privates.clone(),
            inductions: self.inductions.clone(),
            reductions: self.reductions.clone(),
            random_streams: self.random_streams.clone(),
            conditions: self.conditions.clone(),
            counter_is_live: self.counter().is_some_and(|counter| self.is_live(counter)),
            hoists_start: self.must_hoist_start(),
            step: self.trace.pass.count.as_ref().and_then(|count| count.step.as_constant()),
            trip_count: last
                .and_then(Poly::as_constant)
                .and_then(|last| (last + 1).max(0).try_into().ok()),
            workload: self.workload(),
            can_collapse: false,
            lanes,
            nesting: self.nesting(),
        }
    }

    fn event(&self, index: usize) -> &'j Event {
        &self.trace.events[index]
    }

    /// The events of an iteration, with their indices.
    fn events(&self) -> impl Iterator<Item = (usize, &'j Event)> + use<'j> {
        self.cx.budget().spend(self.trace.events.len() / 2);
        self.trace.events.iter().enumerate().filter(|(_, event)| event.phase != Phase::Setup)
    }

    fn varies(&self, poly: &Poly) -> bool {
        self.cx.symbols.poly_born(poly) >= self.start
    }

    fn counter(&self) -> Option<Var> {
        Some(
            self.cx
                .program
                .var(self.func.unit, self.subject.counter.as_ref()?.variable.place.variable()?),
        )
    }

    fn variable(&self, var: Var) -> &'a Variable {
        self.cx.program.variable(var)
    }

    fn named(&self, var: Var) -> Option<&'j VisibleVariable> {
        self.trace.visible.iter().find(|named| named.var == var)
    }

    fn mention(&self, named: &VisibleVariable, first_use: &Event) -> Mention {
        Mention {
            variable: named.id,
            name: self.cx.program.unit(self.func.unit).variable(named.id).name.clone(),
            site: first_use.at.site,
        }
    }

    /// Code after the loop may read the variable, or the target of the reference.
    fn is_live(&self, var: Var) -> bool {
        let is_local = !matches!(self.variable(var).storage, looplens_ir::Storage::Static(_))
            && !self.variable(var).is_reference;
        let root = self.named(var).map(|named| &named.object);
        let is_aliased = |root: &looplens_symbolic::Root| {
            self.cx.program.usage().is_captured(var) || self.is_pointed_to(root)
        };
        !is_local
            || self.cx.program.usage().has_landings(self.func)
            || root.is_some_and(is_aliased)
            || self.liveness.is_live_after(self.subject.id, var.id)
    }

    /// An address that the loop takes in the object may outlast the loop, so it must not be a copy's.
    fn escapes(&self, object: &looplens_symbolic::Root) -> bool {
        self.trace.escapes.contains(object)
            || self
                .trace
                .pointer_assignments
                .iter()
                .any(|(var, aim)| aim == object && self.is_live(*var))
    }

    /// Something other than the variable's name may lead to it.
    fn is_pointed_to(&self, object: &looplens_symbolic::Root) -> bool {
        object.made().is_some_and(|made| self.cx.escapes.contains(made))
            || self.trace.before.pointers().any(|target| target.root.base() == object)
    }

    /// The loop is sure to run at least once.
    fn runs(&self) -> bool {
        let last = &self.cx.loops[&self.trace.pass.iteration].last;
        last.as_ref().is_some_and(|last| self.cx.is_non_negative(self.trace.pass.outer, last))
    }
}
