//! A loop in the JSON report.

use looplens_analysis::{
    AnalyzedLoop, LoopReason, LoopReduction, OffloadEstimate, StridedAccess, Workspace,
};
use looplens_depend::Verdict;
use looplens_jobs::check::Observation;
use looplens_jobs::predict::{Advice, Prediction};
use looplens_jobs::roofline::LoopRoofline;
use looplens_jobs::scaling::LoopScaling;
use looplens_jobs::survey::Vectorization;
use looplens_model::{Schedule, Speedup};
use looplens_rewrite::FixKind;
use looplens_source::SourceFile;
use schemars::JsonSchema;
use serde::Serialize;

use super::fixes::FixEntry;
use crate::profile::{SpeedupBound, TimeShare};
use crate::results::LoopResults;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LoopEntry {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub function: String,
    pub verdict: Verdict,
    pub summary: String,
    /// The loop has an OpenMP pragma that the build does not ignore, or is a rayon call.
    pub parallel: bool,
    /// It has a pragma, but is compiled without OpenMP.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
    /// From the code alone: `O(n²)`.
    pub complexity: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaling: Option<LoopScaling>,
    pub reasons: Vec<ReasonEntry>,
    pub conditions: Vec<ConditionEntry>,
    pub reductions: Vec<LoopReduction>,
    pub privates: Vec<String>,
    pub fixes: Vec<FixEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_fix: Option<String>,
    /// The kinds of transformation among `fixes` that could pay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub promising: Vec<FixKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offload: Option<OffloadEstimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<TimeShare>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observation>,
    pub accesses: Vec<StridedAccess>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vectorization: Option<Vectorization>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roofline: Option<LoopRoofline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forecast: Option<ForecastEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub predictions: Vec<Speedup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup_bound: Option<SpeedupBound>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ReasonEntry {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    pub lines: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ConditionEntry {
    pub message: String,
}

impl LoopEntry {
    pub(super) fn new(
        workspace: &Workspace,
        source: &SourceFile,
        (found, results): (&AnalyzedLoop, &LoopResults),
    ) -> Self {
        let start = source.position(found.span.start);
        let condition = |message: &String| ConditionEntry { message: message.clone() };
        let mut observed = results.observed.clone();
        if let Some(observed) = &mut observed {
            observed.map_steps(|step| step.file = workspace.display_path(&step.file).into());
        }
        Self {
            file: workspace.display_path(source.path()),
            line: start.line,
            column: start.column,
            end_line: source.position(found.span.end).line,
            function: found.function.clone(),
            verdict: found.verdict,
            summary: found.summary.clone(),
            parallel: found.is_parallel && !found.is_ignored,
            ignored: found.is_ignored,
            complexity: found.work.complexity().big_o(),
            scaling: results.scaling.clone(),
            reasons: found.reasons.iter().map(|reason| ReasonEntry::new(source, reason)).collect(),
            conditions: found.conditions.iter().map(condition).collect(),
            reductions: found.reductions.clone(),
            privates: found.privates.clone(),
            fixes: found.fixes.iter().chain(&found.transformations).map(FixEntry::new).collect(),
            no_fix: found.no_fix.clone(),
            promising: found.promising_fixes().map(|(fix, _)| fix.kind).collect(),
            offload: found.offload.clone(),
            time: None,
            speedup_bound: None,
            observed,
            accesses: found.accesses(source),
            vectorization: None,
            roofline: results.roofline.clone(),
            forecast: results.prediction.as_ref().map(ForecastEntry::new),
            predictions: results.prediction.iter().flat_map(|it| it.speedups.clone()).collect(),
        }
    }
}

impl ReasonEntry {
    fn new(source: &SourceFile, reason: &LoopReason) -> Self {
        Self {
            message: reason.message.clone(),
            advice: reason.advice.clone(),
            variable: reason.variable.clone(),
            lines: reason.spans.iter().map(|span| source.position(span.start).line).collect(),
        }
    }
}

/// What stands beside a loop's `predictions`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ForecastEntry {
    #[serde(flatten)]
    pub advice: Advice,
    pub summary: String,
    pub entries: u64,
    pub iterations: u64,
    pub seconds: f64,
    /// The iterations that a thread takes at once. Absent where each takes one block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chunk: Option<u64>,
    /// The fewest iterations that run in parallel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<u64>,
    pub stale: bool,
}

impl ForecastEntry {
    fn new(prediction: &Prediction) -> Self {
        let Prediction { entries, iterations, seconds, stale, tuning, .. } = *prediction;
        Self {
            advice: prediction.advice.clone(),
            summary: prediction.summary(),
            chunk: if let Schedule::Chunks(size) = tuning.schedule { Some(size) } else { None },
            threshold: tuning.threshold.map(|threshold| threshold.trips),
            entries,
            iterations,
            seconds,
            stale,
        }
    }
}
