//! Finds the set of verified fixes that makes a program fastest.

mod revision;
mod search;

use std::path::PathBuf;
use std::sync::Arc;

use looplens_analysis::{Error, Workspace};
use looplens_profile::File;
use looplens_rewrite::Fix;
use looplens_source::SourceFile;
use schemars::JsonSchema;
use serde::Serialize;

use self::revision::{FixChoice, Revision};
use self::search::GreedySearch;
use crate::predict::{Forecast, PredictOptions, forecast};
use crate::run::{Job, OnProgress};
use crate::scratch::ScratchArea;
use crate::verify::{Trial, TrialResult, VerifyError};

pub struct Tuned {
    pub forecast: Forecast,
    /// In the order in which they were tried, each with whether it is part of the result.
    pub trials: Vec<(Trial, bool)>,
    pub skipped: Vec<Skipped>,
    /// All that was kept as one fix, and its timing against the unchanged program.
    pub result: Option<(Fix, TrialResult)>,
    steps: Vec<FixChoice>,
}

/// A hot loop that was not tried.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Skipped {
    pub file: String,
    pub line: u32,
    pub reason: String,
}

/// Changes none of the user's files.
pub fn tune(
    job: &Job,
    options: &PredictOptions,
    progress: OnProgress,
) -> Result<Tuned, VerifyError> {
    let scratch = ScratchArea::open(job, progress)?;
    let forecast = forecast(&scratch, options, progress)?;
    let mut search = GreedySearch::new(&scratch, &forecast, options.allows_unsafe);
    search.try_threads(progress)?;
    search.try_transformations(progress)?;
    let result = search.conclude(progress)?;
    let steps: Vec<_> = search.best.steps().cloned().collect();
    let is_kept = |step: &FixChoice| result.is_some() && steps.contains(step);
    let trials = search.tried.iter().map(|(step, trial)| (trial.clone(), is_kept(step))).collect();
    let skipped = search.skipped;
    Ok(Tuned { forecast, trials, skipped, result, steps })
}

impl Tuned {
    /// The result for an editor, whose buffers may hold the same text in other bytes.
    pub fn fix_for_buffers(
        &self,
        saved: &Workspace,
        buffers: impl Iterator<Item = Arc<SourceFile>>,
    ) -> Result<Option<Fix>, Error> {
        let Some((fix, _)) = &self.result else { return Ok(None) };
        let mut recoded = Vec::new();
        for buffer in buffers {
            match fix.files.iter().find(|file| file.source.path() == buffer.path()) {
                Some(file) if File::of(PathBuf::new(), &file.source).has_changed(&buffer) => {
                    return Err(Error::Changed(buffer.path().to_owned()));
                }
                Some(file) if file.source.bytes() != buffer.bytes() => recoded.push(buffer),
                _ => {}
            }
        }
        let Some(first) = recoded.first().map(|it| it.path().to_owned()) else {
            return Ok(Some(fix.clone()));
        };
        let revised = self
            .steps
            .iter()
            .try_fold(Revision::of(recoded), |revision, step| revision.then(saved, step));
        revised.map(|revision| Some(revision.as_fix())).map_err(|_| Error::Changed(first))
    }
}
