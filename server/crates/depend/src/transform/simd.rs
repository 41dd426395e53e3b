//! How many neighbouring iterations may run at once.

use looplens_symbolic::Root;

use super::legality::check_only_computes;
use crate::dependence::DependenceTest;
use crate::finding::Finding;
use crate::judge::Judge;
use crate::plan::{Legality, Plan, Unproved, Vectors};
use crate::reason::{Reason, Verdict};
use crate::stages::memory;
use crate::traced::TracedLoop;

/// No vector has more lanes, so a greater distance is given as this one.
const MAX_LANES: i128 = 256;

pub(super) fn prove(traced: &mut TracedLoop, finding: &Finding) -> Legality<Vectors> {
    let vectors = widest(traced, finding)?;
    let privates = &vectors.plan.privates;
    let is_private = |root: &Root| matches!(root, Root::Object(var, _) if privates.iter().any(|it| traced.var(it.mention.variable) == *var));
    // Such an array stays in memory, where clang makes no copies for the lanes.
    let mut indexed = traced.events().filter(|(_, it)| it.location.is_indexed_variable());
    let private = indexed.find(|(_, it)| is_private(it.location.root.base()));
    match private.map(|(_, it)| &it.text).or(traced.trace.indexed_local.as_ref()) {
        Some(access) => Err(Unproved::ArrayInLane(access.clone())),
        None => Ok(vectors),
    }
}

fn widest(traced: &mut TracedLoop, finding: &Finding) -> Legality<Vectors> {
    if let (Some(plan), []) = (&finding.plan, &finding.reasons[..]) {
        return Ok(Vectors::new(plan.clone(), None));
    }
    let may_be_far = |it: &Reason| it.verdict() == Verdict::Dependent && it.variable().is_some();
    let is_innermost = traced.trace.passes.len() == 1;
    let narrowest =
        (is_innermost && finding.reasons.iter().all(may_be_far)).then(|| within(traced, 2));
    let mut plan = narrowest.flatten().ok_or_else(|| Unproved::from(&finding.reasons[..]))?;
    let (mut safe, mut unsafe_from) = (2, MAX_LANES + 1);
    while safe + 1 < unsafe_from {
        let window = (safe + unsafe_from) / 2;
        match within(traced, window).filter(|wider| wider.conditions == plan.conditions) {
            Some(wider) => (safe, plan) = (window, wider),
            None => unsafe_from = window,
        }
    }
    Ok(Vectors::new(plan, Some(safe as u32)))
}

/// The plan, if iterations that are fewer than `window` apart are independent.
fn within(traced: &mut TracedLoop, window: i128) -> Option<Plan> {
    let judge =
        &mut Judge { test: DependenceTest::new(Some(window)), ..Judge::new(traced.reborrow()) };
    let (effects, control) = check_only_computes(judge).ok()?;
    let memory = memory::check(judge, &effects, &control).ok()?;
    Some(Plan::independent(judge, (effects, control, memory)))
}
