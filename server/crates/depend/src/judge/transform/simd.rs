//! How many neighbouring iterations may run at once.

use super::{Study, clause};
use crate::{Plan, Proof, Vectors, Verdict};

/// No vector has more lanes, so a greater distance is given as this one.
const MAX_LANES: i128 = 256;

impl Study<'_, '_, '_> {
    pub(super) fn vectors(&mut self) -> Proof<Vectors> {
        let finding = &self.findings[0];
        let Some(reason) = finding.reasons.first() else {
            let plan = finding.plan.clone().ok_or("the loop has no plan")?;
            return Ok(Vectors { plan, safelen: None });
        };
        let why = clause(&reason.message);
        let may_be_far = finding
            .reasons
            .iter()
            .all(|reason| reason.verdict == Verdict::Dependent && reason.variable.is_some());
        let is_innermost = self.trace.passes.len() == 1;
        let mut plan = (may_be_far && is_innermost).then(|| self.within(2)).flatten().ok_or(why)?;
        let (mut safe, mut unsafe_from) = (2, MAX_LANES + 1);
        while safe + 1 < unsafe_from {
            let window = (safe + unsafe_from) / 2;
            match self.within(window).filter(|wider| wider.conditions == plan.conditions) {
                Some(wider) => (safe, plan) = (window, wider),
                None => unsafe_from = window,
            }
        }
        Ok(Vectors { plan, safelen: Some(safe as u32) })
    }

    /// The plan, if iterations that are fewer than `window` apart are independent.
    fn within(&mut self, window: i128) -> Option<Plan> {
        let mut judge = self.judge(self.trace);
        judge.window = Some(window);
        judge.check_effects_and_control().ok()?;
        judge.judge_memory();
        judge.reasons.is_empty().then(|| judge.plan())
    }
}
