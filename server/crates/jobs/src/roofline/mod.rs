//! The roofline: a survey for the times and the instructions, a counted run for the work, and the
//! compiler's remarks for why a loop is scalar.

mod demand;
mod remarks;
mod stored;
pub(crate) mod vectorization;
mod wording;

use std::path::Path;

use looplens_model::roofline::Ceilings;

use self::demand::{Counts, HotLoop};
use self::stored::Results;
pub(crate) use self::stored::attach;
pub use self::stored::{LoopRoofline, RooflinePoint, RooflineView};
use crate::scratch::{Change, OnProgress, Scratch};
use crate::{Cancel, JobError, LoopRef, Progress, RunRequest, Survey, Workspace, machine, store};

/// A loop with less of the time has too few samples to give a rate.
const HOT_PERCENT: f64 = 1.0;

/// Stores a new survey too. The results are on the loops of the files, and in [`RooflineView`].
pub fn roofline(
    workspace: &Workspace,
    request: &RunRequest,
    machine_file: Option<&Path>,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<Survey, JobError> {
    let scratch = Scratch::open(workspace, request, cancel, progress)?;
    store::load::<Results>(&scratch.root)?;
    let machine = machine::for_job(workspace, request, machine_file, cancel, progress)?;
    progress(Progress::Stage("Building"));
    let mut unchanged = scratch.copy()?;
    unchanged.build(&Change::default(), progress)?;
    let survey = unchanged.survey(progress)?;
    match survey.profile.run.failure.clone() {
        _ if cancel.is_cancelled() => return Err(JobError::Cancelled),
        Some(failure) => return Err(JobError::RunFailed { failure }),
        None => {}
    }
    let hot = hot_loops(workspace, &survey);
    let mut results = Results { ceilings: Ceilings::of(&machine), ..Results::default() };
    if !hot.is_empty() {
        progress(Progress::Stage("Counting the hot loops' iterations"));
        let counts = Counts::take(&scratch, &hot, progress)?;
        let reasons = remarks::reasons(&scratch, &hot, progress)?;
        let threads = survey.profile.times.quality.threads;
        for (subject, not_vectorized_because) in hot.iter().zip(reasons) {
            let Some(demand) = counts.demand(subject, &hot, &machine, threads) else { continue };
            let vectors = subject.vectors_among(&hot);
            let result = LoopRoofline {
                placement: demand.place(&machine),
                vectorized: vectors.is_some_and(|vectors| vectors.vectorized),
                not_vectorized_because,
                is_leaf: subject.is_leaf_among(&hot),
                unseen_calls: subject.unseen_calls(),
                stale: false,
            };
            results.loops.set(&scratch.root, &subject.found, result);
        }
    }
    store::save(&scratch.root, &results)?;
    Ok(survey)
}

fn hot_loops(workspace: &Workspace, survey: &Survey) -> Vec<HotLoop> {
    let mut hot = Vec::new();
    for analysis in survey.files().filter_map(|file| workspace.analyze(file).ok()) {
        let times = survey.file_times(&analysis).unwrap_or_default();
        for (index, (time, vectors)) in times.loops.into_iter().zip(times.vectors).enumerate() {
            let time = time.filter(|time| time.total_percent >= HOT_PERCENT);
            let found = LoopRef { analysis: analysis.clone(), index };
            hot.extend(time.map(|time| HotLoop { found, seconds: time.total_seconds, vectors }));
        }
    }
    hot
}
