//! Says whether a pragma that the build has ignored so far may start to count.
//!
//! The audit looks for a race that is certain. This asks for more: a proof that the pragma keeps
//! the serial result. So its clauses must be just those that the loop's plan needs.

use looplens_ir::VariableId;

use crate::finding::Finding;
use crate::reason::Verdict;
use crate::safety::{Risks, Tested};

/// With these alone, the pragma does nothing but share out one loop, with copies that a plan can check.
const PLAIN_CLAUSES: [&str; 7] =
    ["parallel", "for", "schedule", "num_threads", "shared", "private", "reduction"];

impl Finding<'_> {
    /// What the loop's pragma risks once it counts, or `None` if that is not known. `clauses` has
    /// the pragma's words outside parentheses, each with the text in its own, and `name_of` names a variable.
    pub fn risks_of_pragma(
        &self,
        clauses: &[(&str, String)],
        name_of: impl Fn(VariableId) -> String,
    ) -> Option<Risks> {
        let directive = self.ir_loop.directive.as_ref().filter(|it| it.is_audited)?;
        let plan = self.plan.as_ref().filter(|it| it.verdict() == Verdict::Independent)?;
        let counter = self.ir_loop.counter.as_ref()?.variable.place.variable()?;
        let listed =
            |clause: &'static str| clauses.iter().filter(move |it| it.0 == clause).map(|it| &it.1);
        let is_plain = clauses.iter().all(|(name, inner)| {
            PLAIN_CLAUSES.contains(name) && !inner.contains(['(', '=']) || *name == "default"
        }) && listed("parallel").count() == 1;
        let is_temporary = |name: &str| {
            let mut temporaries = plan.privates.iter().filter(|it| !it.copy_in && !it.copy_out);
            name == name_of(counter) || temporaries.any(|it| *it.mention.name == *name)
        };
        let is_reduction = |operator: &str, name: &str| {
            let mut reductions = plan.reductions.iter().filter(|it| it.variable().is_some());
            reductions.any(|it| *it.name == *name && it.op.symbol() == operator)
        };
        let has_own_copy = |id| directive.private.contains(&id);
        let is_proved = is_plain
            && self.races.is_empty()
            && !plan.counter_is_live
            && !plan.hoists_start
            && plan.inductions.is_empty()
            && listed("private").flat_map(|list| list.split(',')).all(is_temporary)
            && plan.privates.iter().all(|it| has_own_copy(it.mention.variable))
            && listed("reduction").all(|text| {
                text.split_once(':').is_some_and(|(operator, list)| {
                    list.split(',').all(|name| is_reduction(operator, name))
                })
            })
            && plan
                .reductions
                .iter()
                .all(|it| it.variable().is_some_and(|id| directive.reductions.contains(&id)));
        is_proved.then(|| plan.risks(Tested::Nothing))
    }
}
