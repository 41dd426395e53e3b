//! `looplens.predict`, `looplens.verify` and `looplens.tune`: each runs its job, and sums it up.

use looplens_analysis::PlacedFix;
use looplens_jobs::asking::Asker;
use looplens_jobs::predict::{self, PredictOptions};
use looplens_jobs::run::Progress;
use looplens_jobs::{tune, verify};
use looplens_report::sentences;
use serde::Deserialize;

use super::edit;
use super::run::{Invocation, JobReply, LoopArgument, RunArgument, as_saved};
use crate::lsp::error::failure;

#[derive(Deserialize)]
pub struct TuneArgument {
    #[serde(flatten)]
    run: RunArgument,
    #[serde(default, rename = "unsafe")]
    allows_unsafe: bool,
}

pub async fn predict(call: Invocation<'_>, argument: RunArgument) -> JobReply {
    let job = call.run("Predict", argument, |saved, job, progress| {
        let options = PredictOptions::new(job, None, progress)?;
        let forecast = predict::predict(job, &options, progress)?;
        Ok(sentences::prediction::of_forecast(&saved.workspace, &forecast, options.cores()))
    });
    job.await
}

pub async fn verify(call: Invocation<'_>, argument: LoopArgument) -> JobReply {
    let job = call.run_on_loop("Verify", argument, |_, job, found, progress| {
        let file = found.source().path();
        Asker::for_job(job).prove_edit(file, progress)?;
        let found = as_saved(&found, job.workspace)?;
        let placed = match super::parallelize::best_fix(&found.analysis, found.get()) {
            Ok(fix) => PlacedFix::new(&found, &fix),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (trial, _) = verify::verify(job, placed, None, progress)?;
        Ok(Ok(sentences::trial::summary(&trial)))
    });
    job.await?.transpose()
}

/// The answer does not wait for the user to accept the edit.
pub async fn tune(call: Invocation<'_>, argument: TuneArgument) -> JobReply {
    let (session, own) = (call.session, call.session.clone());
    let job = call.run("Tune", argument.run, move |saved, job, progress| {
        let options = PredictOptions::new(job, None, progress)?;
        let options = PredictOptions { allows_unsafe: argument.allows_unsafe, ..options };
        let tuned = tune::tune(job, &options, progress)?;
        progress(Progress::Output(sentences::trial::tuning_log(&tuned).as_bytes()));
        let buffers = own.documents.all().into_iter().map(|open| open.source);
        Ok((
            sentences::trial::tuning_summary(&tuned),
            tuned.fix_for_buffers(&saved.workspace, buffers),
        ))
    });
    let Some((summary, fix)) = job.await? else { return Ok(None) };
    if let Some(fix) = fix.map_err(failure)? {
        let (session, label) = (session.clone(), summary.clone());
        tokio::spawn(async move {
            edit::offer(&session, fix, label)
                .await
                .inspect_err(|cause| session.warn(cause.message.to_string()))
        });
    }
    Ok(Some(summary))
}
