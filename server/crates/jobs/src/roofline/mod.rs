//! The roofline: a survey for the times and the instructions, a counted run for the work, and the
//! compiler's remarks for why a loop is scalar.

mod demand;
mod remarks;
mod stored;

use std::path::Path;

use looplens_model::roofline::Ceilings;

use self::demand::RunCounts;
use self::stored::StoredRoofline;
pub use self::stored::{LoopRoofline, stored_ceilings};
use crate::machine::{self, MachineError};
use crate::run::{Job, OnProgress, Progress, RunError};
use crate::scratch::ScratchArea;
use crate::store;
use crate::survey::{Survey, SurveyError, survey_copy};

/// A loop with less of the time has too few samples to give a rate.
const HOT_PERCENT: f64 = 1.0;

#[derive(Debug, thiserror::Error)]
pub enum RooflineError {
    #[error(transparent)]
    Machine(#[from] MachineError),
    #[error(transparent)]
    Survey(SurveyError),
}

wraps!(RooflineError::Survey(SurveyError));

/// Stores a new survey too, and returns it. [`LoopRoofline::of_loops`] gives the results.
pub fn roofline(
    job: &Job,
    machine_file: Option<&Path>,
    progress: OnProgress,
) -> Result<Survey, RooflineError> {
    let scratch = ScratchArea::open(job, progress)?;
    store::load::<StoredRoofline>(&job.root)?;
    let machine = machine::for_job(job, machine_file, progress)?;
    let survey = survey_copy(job, &mut scratch.copy()?, progress)?;
    match survey.profile.run.failure.clone() {
        _ if job.cancel.is_cancelled() => return Err(RunError::Cancelled.into()),
        Some(failure) => return Err(RunError::RunFailed { failure }.into()),
        None => {}
    }
    let hot = survey.hot_loops(job.workspace, HOT_PERCENT);
    let mut results =
        StoredRoofline { ceilings: Ceilings::of(&machine), ..StoredRoofline::default() };
    if !hot.is_empty() {
        progress(Progress::Stage("Counting the hot loops' iterations"));
        let counts = RunCounts::take(&scratch, &hot, progress)?;
        let reasons = remarks::reasons(&scratch, &hot, progress)?;
        let threads = survey.profile.times.quality.threads;
        for (hot_loop, not_vectorized_because) in hot.iter().zip(reasons) {
            let Some(demand) = counts.demand(hot_loop, &hot, &machine, threads) else { continue };
            let vectors = hot_loop.vectors_among(&hot);
            let result = LoopRoofline {
                placement: demand.place(&machine),
                vectorized: vectors.is_some_and(|vectors| vectors.vectorized),
                not_vectorized_because,
                is_leaf: hot_loop.is_leaf_among(&hot),
                unseen_calls: hot_loop.unseen_calls(),
                stale: false,
            };
            results.loops.set(&job.root, &hot_loop.found, result);
        }
    }
    store::save(&job.root, &results)?;
    Ok(survey)
}
