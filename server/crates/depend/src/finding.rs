//! What the analysis says about one loop.

use std::sync::Arc;

use looplens_ir::{FunctionId, Loop, Name, Site, VariableId};
use looplens_model::Work;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Condition, Plan, Transforms};

/// Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Independent,
    Conditional,
    Unknown,
    Dependent,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    pub function: FunctionId,
    pub subject: &'a Loop,
    pub verdict: Verdict,
    /// Why the loop is `dependent` or `unknown`, the weightiest first.
    pub reasons: Vec<Reason>,
    /// What a `conditional` verdict rests on.
    pub conditions: Vec<Condition>,
    /// Present for `independent` and `conditional` loops, and where only random streams are carried.
    pub plan: Option<Plan>,
    /// What is wrong with the directive that the loop already has.
    pub races: Vec<Race>,
    pub work: Arc<Work>,
    pub transforms: Transforms<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// `Dependent` or `Unknown`.
    pub verdict: Verdict,
    /// A few words for a lens: "carries sum from line 12 to line 11", "calls f()".
    pub summary: String,
    /// The whole explanation, in sentences.
    pub message: String,
    /// What would free the loop, as a sentence.
    pub advice: Option<String>,
    pub variable: Option<Name>,
    /// The accesses or calls concerned, in the loop's own text: the source first, then the sink.
    pub sites: Vec<Site>,
}

/// A variable, and where the loop's own text first uses it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub variable: VariableId,
    pub name: Name,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Race {
    /// The offending access.
    pub site: Site,
    pub message: String,
    /// The variable whose role in [`Finding::plan`] the directive lacks, if a clause would mend it.
    pub missing_clause: Option<VariableId>,
}
