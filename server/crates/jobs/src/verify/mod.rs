//! Proves a fix by building it in a scratch copy, comparing what it writes, and timing it.

mod compare;
mod error;
mod experiments;
mod judge;
mod result;
mod trial_runner;
mod unverified;

use std::path::Path;

use looplens_analysis::{PlacedFix, Workspace};
use looplens_depend::Safety;
use looplens_model::Speedup;
use looplens_rewrite::FixKind;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::error::VerifyError;
pub use self::result::{TrialOutcome, TrialResult};
pub(crate) use self::trial_runner::TrialRunner;
use crate::predict::{PredictOptions, Prediction, forecast};
use crate::run::{Job, OnProgress};
use crate::scratch::ScratchArea;
use crate::survey::SurveyError;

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

impl Trial {
    pub(crate) fn new(workspace: &Workspace, placed: &PlacedFix, result: TrialResult) -> Self {
        let (source, fix) = (&placed.analysis.source, &placed.fix);
        let prediction = placed.found().and_then(|found| Prediction::of_loop(workspace, &found));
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

/// A fix that adds threads is first given the schedule and the threshold that a prediction picks,
/// so the fix that was tried is returned too.
pub fn verify(
    job: &Job,
    mut placed: PlacedFix,
    machine_file: Option<&Path>,
    progress: OnProgress,
) -> Result<(Trial, PlacedFix), VerifyError> {
    let scratch = ScratchArea::open(job, progress)?;
    let mut notes = Vec::new();
    if let Some(found) = placed.found()
        && let Some(rank) = found.get().fixes.iter().position(|own| *own == placed.fix)
    {
        let options = PredictOptions {
            allows_unsafe: true,
            ..PredictOptions::new(job, machine_file, progress)?
        };
        let predicted = match forecast(&scratch, &options, progress) {
            Err(SurveyError::TooShort { .. }) => None,
            forecast => {
                forecast?.loops.into_iter().map(|it| it.found).find(|other| *other == found)
            }
        };
        match predicted.and_then(|tuned| Some(PlacedFix::new(&tuned, tuned.get().fixes.get(rank)?)))
        {
            Some(tuned) => placed = tuned,
            None => notes
                .push("This input spends almost no time in the loop. Try one that does".to_owned()),
        }
    }
    placed.fix = job.workspace.tidy(&placed.fix);
    let mut runner = TrialRunner::new(&scratch, &[], progress)?;
    let mut result = runner.try_fix(&placed.fix, std::slice::from_ref(&placed), progress)?;
    result.notes.extend(notes);
    Ok((Trial::new(job.workspace, &placed, result), placed))
}
