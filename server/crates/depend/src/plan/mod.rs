//! All that a rewrite must honour to run a loop in parallel. A [`Plan`] is made only from the
//! evidence of a proof's stages.

mod header;
mod nest;
mod pool;
mod slices;
mod transforms;
mod unproved;

use looplens_ir::VariableId;
use looplens_symbolic::Poly;

pub(crate) use self::nest::is_rectangular;
pub use self::nest::{Nesting, Workload};
pub use self::pool::{PoolUse, STACK_BYTES};
pub use self::slices::{Slice, SliceWidth};
pub use self::transforms::*;
pub use self::unproved::*;
use crate::aliasing::Apart;
use crate::conditions::{Claim, Condition};
use crate::judge::Judge;
use crate::reason::Verdict;
use crate::roles::{Induction, Private, RandomStream, Reduction, ReductionTarget};
use crate::safety::{Hazard, Risk, Risks, Tested};
use crate::stages::control::Control;
use crate::stages::effects::{Effects, HostEffects};
use crate::stages::memory::Memory;
use crate::stages::wrapping;
use crate::threads::{self, StackUse};
use crate::traced::Basis;

/// Each variable has at most one role. Those without one are shared, or local to an iteration.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub privates: Vec<Private>,
    pub inductions: Vec<Induction>,
    pub reductions: Vec<Reduction>,
    /// Generators that each iteration must have its own of, which changes the numbers drawn.
    pub random_streams: Vec<RandomStream>,
    pub conditions: Vec<Condition>,
    /// Code after the loop may read the counter.
    pub counter_is_live: bool,
    /// The counter's first value must be computed once, before the threads start.
    pub hoists_start: bool,
    /// The counter's step, if it is a constant.
    pub step: Option<i128>,
    pub trip_count: Option<u64>,
    /// The trip count might overflow if it were computed beforehand in the counter's type.
    pub count_may_overflow: bool,
    pub workload: Workload,
    /// The first nested loop has the same bounds in every iteration, and the iterations of both
    /// are independent under these same roles, so the two can be shared out as one.
    pub can_collapse: bool,
    /// The iterations of those two loops together, if that is a constant.
    pub collapsed_trip_count: Option<u64>,
    pub stack: StackUse,
    pub(crate) may_panic: bool,
    /// The observed subscripts that stay within a stretch of their array which the counter picks.
    pub slices: Vec<Slice>,
    pub nesting: Option<Nesting>,
    /// What it risks that other threads run the loop.
    thread_risks: Vec<Risk>,
    errno_risk: Option<Risk>,
    basis: Basis,
}

impl Plan {
    /// The iterations may run in any order, and at once.
    pub(crate) fn independent(judge: &mut Judge, _: (Effects, Control, Memory)) -> Self {
        Self::new(judge, judge.traced.basis())
    }

    /// For a transformation that has found every dependence to be kept.
    pub(crate) fn reordered(judge: &mut Judge, _: (Effects, Control), _: Apart) -> Self {
        let mut plan = Self::new(judge, judge.traced.basis());
        // A reduction stays in its own variable.
        plan.reductions.iter_mut().for_each(|it| it.hazards.retain(|it| *it != Hazard::Start));
        plan
    }

    /// For a loop that the host runs as it is written, around the kernels of a device.
    pub(crate) fn hosted(judge: &mut Judge, _: HostEffects, _: Apart) -> Self {
        Self::new(judge, judge.traced.basis())
    }

    /// A clean run stands in for the evidence about memory. This is no proof.
    pub(crate) fn suggested(judge: &mut Judge, _: (Effects, Control)) -> Self {
        Self::new(judge, Basis::Hypothesis)
    }

    fn new(Judge { traced, roles, conditions, .. }: &mut Judge, basis: Basis) -> Self {
        // No guard can test this, so every fix for such a plan is unsafe.
        let like_run =
            (basis == Basis::Hypothesis).then(|| Condition::untestable(Claim::LikeCheckedRun));
        let last = traced.last_iteration().and_then(Poly::as_constant);
        Self {
            privates: roles.privates().to_vec(),
            inductions: roles.inductions().to_vec(),
            reductions: roles.reductions().to_vec(),
            random_streams: roles.streams().to_vec(),
            conditions: conditions.all().iter().cloned().chain(like_run).collect(),
            slices: slices::find(traced),
            counter_is_live: traced.counter().is_some_and(|counter| traced.is_live(counter)),
            hoists_start: header::must_hoist_start(traced),
            step: traced.trace.pass.count.as_ref().and_then(|count| count.step.as_constant()),
            trip_count: last.and_then(|last| (last + 1).max(0).try_into().ok()),
            count_may_overflow: wrapping::count_may_overflow(traced),
            workload: nest::workload(traced),
            can_collapse: false,
            collapsed_trip_count: None,
            stack: StackUse::of(traced, roles.privates()),
            may_panic: pool::may_panic(traced),
            nesting: nest::nesting(traced),
            thread_risks: threads::risks(traced),
            errno_risk: threads::errno_risk(traced),
            basis,
        }
    }

    /// For a fix that starts no threads.
    pub(crate) fn on_one_thread(self) -> Self {
        Self { thread_risks: Vec::new(), ..self }
    }

    /// What the plan proves of the loop as it is written.
    pub(crate) fn verdict(&self) -> Verdict {
        match self.basis {
            Basis::Hypothesis => Verdict::Unknown,
            Basis::Code if !self.random_streams.is_empty() => Verdict::Dependent,
            Basis::Code if !self.conditions.is_empty() => Verdict::Conditional,
            Basis::Code => Verdict::Independent,
        }
    }

    /// The loop may set `errno`, and the program may read that.
    pub fn errno_is_read(&self) -> bool {
        self.errno_risk.is_some()
    }

    pub fn may_not_run(&self) -> bool {
        self.trip_count.is_none_or(|trips| trips == 0)
    }

    /// What an edit risks that carries out the whole plan.
    pub fn risks(&self, tested: Tested) -> Risks {
        let streams = (!self.random_streams.is_empty()).then_some(Risk::NewRandomNumbers);
        let untested =
            self.conditions.iter().filter(|it| tested == Tested::Nothing || it.guards.is_none());
        let untested = untested.map(|condition| Risk::Untested(condition.claim.clone()));
        let rounding = reassociation(self.reductions.iter()).into_iter();
        let regrouping = self.reductions.iter().flat_map(Reduction::risks);
        rounding
            .chain(regrouping)
            .chain(streams)
            .chain(untested)
            .chain(self.errno_risk.clone())
            .chain(self.thread_risks.iter().cloned())
            .collect()
    }

    /// What an edit risks that only gives these variables their roles, in a loop that is parallel already.
    pub fn risks_of_roles(&self, variables: &[VariableId]) -> Risks {
        let is_given = |it: &&Reduction| it.variable().is_some_and(|id| variables.contains(&id));
        reassociation(self.reductions.iter().filter(is_given)).into_iter().collect()
    }

    /// Notes whether a rectangular loop can be shared out as one with the loop that is its body.
    pub(crate) fn collapse_with(&mut self, inner: &Self) {
        let has_private = |own: &Private| {
            self.privates.iter().any(|other| other.mention.variable == own.mention.variable)
        };
        self.can_collapse = self.is_plain()
            && inner.is_plain()
            && inner.privates.iter().all(has_private)
            && self.has_reductions_of(inner);
        let counts = self.trip_count.zip(inner.trip_count);
        self.collapsed_trip_count = counts.and_then(|(outer, inner)| outer.checked_mul(inner));
    }

    pub(crate) fn has_reductions_of(&self, inner: &Self) -> bool {
        inner.reductions.iter().all(|own| self.reductions.iter().any(|it| it.target == own.target))
    }

    fn is_plain(&self) -> bool {
        self.conditions.is_empty()
            && self.inductions.is_empty()
            && self.random_streams.is_empty()
            && !self.counter_is_live
            && !self.hoists_start
            && self.privates.iter().all(|private| !private.copy_out)
            && self.reductions.iter().all(|it| matches!(it.target, ReductionTarget::Variable(_)))
    }
}

fn reassociation<'r>(reductions: impl Iterator<Item = &'r Reduction>) -> Option<Risk> {
    let rounded = reductions.filter(|reduction| reduction.changes_rounding());
    let mut names: Vec<_> = rounded.map(|reduction| reduction.name.clone()).collect();
    names.dedup();
    (!names.is_empty()).then_some(Risk::Reassociation(names))
}
