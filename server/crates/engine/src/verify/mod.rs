//! Proves a fix by building it in a scratch copy, comparing what it writes, and timing it.

mod bench;
mod binary;
mod reference;
mod text;
mod tolerance;

use std::path::Path;

use looplens_host::Cancel;
use looplens_model::{Measured, Speedup};
use looplens_rewrite::{FixKind, Safety};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::bench::Bench;
use crate::predict::{PredictOptions, forecast};
use crate::scratch::Scratch;
use crate::{JobError, PlacedFix, Progress, RunRequest, Workspace, machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TrialOutcome {
    Faster,
    NoGain,
    WrongOutput,
    BuildFailed,
}

/// What came of building and running one fix.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Trial {
    pub file: String,
    pub line: u32,
    pub kind: FixKind,
    pub title: String,
    pub safety: Safety,
    #[serde(flatten)]
    pub result: TrialResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted: Option<Speedup>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TrialResult {
    pub outcome: TrialOutcome,
    /// The program ran to its end with the fix, and gave the same results.
    pub verified: bool,
    /// The first difference, the compiler's error, or why it is no gain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub measured: Option<Measured>,
    /// How many fixes, this one among them, were tried and timed as one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixes_together: Option<usize>,
    /// What the results were held to: "standard output and out.ppm, exactly".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<String>,
    /// What varies from run to run anyway.
    pub ignored: Vec<String>,
    pub notes: Vec<String>,
}

impl Trial {
    pub(crate) fn new(workspace: &Workspace, placed: &PlacedFix, result: TrialResult) -> Self {
        let (source, fix) = (&placed.analysis.source, &placed.fix);
        let prediction = placed.found().and_then(|found| found.get().prediction.clone());
        let prediction = prediction.filter(|it| !it.stale && fix.is_threading());
        Self {
            file: workspace.display_path(source.path()),
            line: placed.line(),
            kind: fix.kind,
            title: fix.title.clone(),
            safety: fix.safety,
            result,
            predicted: prediction.and_then(|it| it.on_its_cores().copied()),
        }
    }
}

impl TrialResult {
    /// "1.82× as fast (1.75 to 1.90 in 3 pairs of runs)", or why not.
    pub fn summary(&self) -> String {
        let timing = self.measured.map(|Measured { speedup, low, high, runs, .. }| match runs {
            1 => format!("{speedup:.2}× as fast (in one pair of runs)"),
            _ => format!("{speedup:.2}× as fast ({low:.2} to {high:.2} in {runs} pairs of runs)"),
        });
        let mut detail = timing.or(self.reason.clone()).unwrap_or_default();
        detail.extend(
            self.fixes_together.map(|count| format!(", as one of {count} fixes timed together")),
        );
        match self.outcome {
            TrialOutcome::Faster => detail,
            TrialOutcome::NoGain => format!("no gain: {detail}"),
            TrialOutcome::WrongOutput => format!("wrong output: {detail}"),
            TrialOutcome::BuildFailed => format!("it does not build: {detail}"),
        }
    }
}

/// A fix that adds threads is first given the schedule and the threshold that a prediction picks,
/// so the fix that was tried is returned too.
pub fn verify(
    workspace: &Workspace,
    request: &RunRequest,
    mut placed: PlacedFix,
    machine_file: Option<&Path>,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<(Trial, PlacedFix), JobError> {
    let scratch = Scratch::open(workspace, request, cancel, progress)?;
    let mut notes = Vec::new();
    if let Some(found) = placed.found()
        && let Some(rank) = found.get().fixes.iter().position(|own| *own == placed.fix)
    {
        let machine = machine::for_job(workspace, request, machine_file, cancel, progress)?;
        let options = PredictOptions { machine, threads: Vec::new(), allows_unsafe: true };
        let predicted = match forecast(&scratch, &options, progress) {
            Err(JobError::TooShort { .. }) => None,
            forecast => forecast?.loops.into_iter().find(|other| *other == found),
        };
        match predicted.and_then(|tuned| Some(PlacedFix::new(&tuned, tuned.get().fixes.get(rank)?))) {
            Some(tuned) => placed = tuned,
            None => notes.push(
                "This input spends almost no time in the loop, and may not reach it at all. Try one that does".to_owned(),
            ),
        }
    }
    placed.fix = workspace.tidy(&placed.fix);
    let mut result = Bench::new(&scratch, progress)?.try_fix(&placed.fix, progress)?;
    result.notes.extend(notes);
    Ok((Trial::new(workspace, &placed, result), placed))
}
