//! Proves a fix by building it in a scratch copy, comparing what it writes, and timing it.

mod bench;
mod compare;
mod doubts;
mod evidence;
mod judge;
mod result;

use std::path::Path;

use looplens_host::Cancel;
use looplens_model::Speedup;
use looplens_rewrite::{FixKind, Safety};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::bench::Bench;
pub use self::result::{TrialCause, TrialOutcome, TrialResult};
use crate::predict::{PredictOptions, forecast};
use crate::scratch::Scratch;
use crate::{JobError, PlacedFix, Progress, RunRequest, Workspace, machine};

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
        match predicted.and_then(|tuned| Some(PlacedFix::new(&tuned, tuned.get().fixes.get(rank)?)))
        {
            Some(tuned) => placed = tuned,
            None => notes
                .push("This input spends almost no time in the loop. Try one that does".to_owned()),
        }
    }
    placed.fix = workspace.tidy(&placed.fix);
    let mut bench = Bench::new(&scratch, &[], progress)?;
    let mut result = bench.try_fix(&placed.fix, std::slice::from_ref(&placed), progress)?;
    result.notes.extend(notes);
    Ok((Trial::new(workspace, &placed, result), placed))
}
