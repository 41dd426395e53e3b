//! What the analysis says about one loop.

use std::cmp::Reverse;

use looplens_ir::{FunctionId, Loop};

use crate::audit::{self, Race};
use crate::conditions::Condition;
use crate::judge::Judge;
use crate::plan::{Plan, Transforms};
use crate::reason::{Reason, Verdict};
use crate::stages::{self, Staged};

/// More reasons than these would only repeat one another.
const MAX_REASONS: usize = 6;

#[derive(Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    pub function: FunctionId,
    pub ir_loop: &'a Loop,
    /// Present for `independent` and `conditional` loops, and where only random streams are carried.
    pub plan: Option<Plan>,
    /// Why the loop is `dependent` or `unknown`, the weightiest first.
    pub reasons: Vec<Reason>,
    /// What is wrong with the directive that the loop already has.
    pub races: Vec<Race>,
    pub transforms: Transforms<'a>,
}

impl<'a> Finding<'a> {
    /// Puts the loop through the stages of a proof.
    pub(crate) fn prove(judge: &mut Judge<'_, '_, 'a>) -> Self {
        let Staged { evidence, mut reasons, carried } = stages::check_all(judge);
        reasons.sort_by_key(|reason| Reverse(reason.verdict()));
        reasons.truncate(MAX_REASONS);
        let plan = evidence.map(|evidence| Plan::independent(judge, evidence));
        Self { reasons, races: audit::races(judge, carried), ..Self::new(judge, plan) }
    }

    /// The finding to make the threads' fix from, if the template's other instances bear on that.
    pub fn in_step_with(&self, instances: &[&Finding]) -> Option<Self> {
        let (mut plan, mut is_changed) = (self.plan.clone()?, false);
        for reduction in &mut plan.reductions {
            let all = instances.iter().flat_map(|it| &it.plan).flat_map(|it| &it.reductions);
            let same =
                Vec::from_iter(all.filter(|it| it.name == reduction.name && it.op == reduction.op));
            is_changed |= crate::roles::share_among(reduction, &same);
        }
        is_changed.then(|| Self {
            plan: Some(plan),
            reasons: self.reasons.clone(),
            races: Vec::new(),
            transforms: Transforms::default(),
            ..*self
        })
    }

    pub(crate) fn new(judge: &Judge<'_, '_, 'a>, plan: Option<Plan>) -> Self {
        Self {
            function: judge.traced.func.id,
            ir_loop: judge.traced.ir_loop,
            plan,
            reasons: Vec::new(),
            races: Vec::new(),
            transforms: Transforms::default(),
        }
    }

    /// Only a plan gives a good verdict: the lack of a reason does not.
    pub fn verdict(&self) -> Verdict {
        match &self.plan {
            Some(plan) => plan.verdict(),
            None => self.reasons.first().map_or(Verdict::Unknown, Reason::verdict),
        }
    }

    /// What a `conditional` verdict rests on.
    pub fn conditions(&self) -> &[Condition] {
        let proof = self.plan.as_ref().filter(|plan| plan.verdict() == Verdict::Conditional);
        proof.map_or(&[], |plan| &plan.conditions)
    }
}
