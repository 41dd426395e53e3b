//! `looplens.predict`, `looplens.verify` and `looplens.tune`: each runs its job, and sums it up.

use looplens_analysis::{PlacedFix, Workspace};
use looplens_jobs::predict::{self, Forecast, PredictOptions};
use looplens_jobs::run::Progress;
use looplens_jobs::tune::{self, Tuned};
use looplens_jobs::verify::{self, Trial};
use looplens_rewrite::Fix;
use serde::Deserialize;

use super::edit;
use super::run::{Invocation, LoopArgument, RunArgument, Summary};
use crate::lsp::error::failure;

#[derive(Deserialize)]
pub struct TuneArgument {
    #[serde(flatten)]
    run: RunArgument,
    #[serde(default, rename = "unsafe")]
    allows_unsafe: bool,
}

pub async fn predict(call: Invocation<'_>, argument: RunArgument) -> Summary {
    let job = call.run("Predict", argument, |saved, job, progress| {
        let options = PredictOptions::new(job, None, progress)?;
        let forecast = predict::predict(job, &options, progress)?;
        Ok(forecast_summary(&saved.workspace, &forecast, options.cores()))
    });
    job.await
}

pub async fn verify(call: Invocation<'_>, argument: LoopArgument) -> Summary {
    let job = call.run_on_loop("Verify", argument, |_, job, found, progress| {
        let placed = match super::parallelize::best_fix(found.get()) {
            Ok(fix) => PlacedFix::new(&found, &fix),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (trial, _) = verify::verify(job, placed, None, progress)?;
        Ok(Ok(trial_summary(&trial)))
    });
    job.await?.transpose()
}

/// The answer does not wait for the user to accept the edit.
pub async fn tune(call: Invocation<'_>, argument: TuneArgument) -> Summary {
    let (session, own) = (call.session, call.session.clone());
    let job = call.run("Tune", argument.run, move |saved, job, progress| {
        let options = PredictOptions::new(job, None, progress)?;
        let options = PredictOptions { allows_unsafe: argument.allows_unsafe, ..options };
        let tuned = tune::tune(job, &options, progress)?;
        progress(Progress::Output(log(&tuned).as_bytes()));
        let buffers = own.documents.all().into_iter().map(|open| open.source);
        Ok((tuning_summary(&tuned), tuned.fix_for_buffers(&saved.workspace, buffers)))
    });
    let Some((summary, fix)) = job.await? else { return Ok(None) };
    let fix: Option<Fix> = fix.map_err(failure)?;
    if let Some(fix) = fix {
        let (session, label) = (session.clone(), summary.clone());
        tokio::spawn(async move {
            edit::offer(&session, fix, label)
                .await
                .inspect_err(|cause| session.warn(cause.message.to_string()))
        });
    }
    Ok(Some(summary))
}

fn forecast_summary(workspace: &Workspace, forecast: &Forecast, cores: u32) -> String {
    let places = forecast
        .recommended()
        .map(|it| format!("{}:{}", workspace.display_path(it.source().path()), it.line()));
    let together = forecast.together.iter().find(|it| it.threads == cores);
    let subject = match &Vec::from_iter(places)[..] {
        [] => return "No loop with a safe fix would gain from threads. The lenses say why.".into(),
        [only] => format!("the loop at {only}"),
        all => format!("{} loops, led by {}", all.len(), all[0]),
    };
    format!(
        "Predicted on {cores} cores for {subject}: {}.",
        together.map(|it| it.words()).unwrap_or_default()
    )
}

fn trial_summary(trial: &Trial) -> String {
    let result = &trial.result;
    let verdict = match result.cause {
        _ if result.verified => "Same results",
        Some(_) => "Nothing is shown",
        None => "Rejected",
    };
    let mut sentences = vec![format!(
        "{verdict} with the fix at {}:{}; {}.",
        trial.file,
        trial.line,
        result.summary()
    )];
    sentences.extend(trial.predicted.map(|it| format!("Predicted: {:.2}×.", it.program_speedup)));
    sentences.extend(
        result.compared.iter().filter(|_| result.verified).map(|what| format!("Compared: {what}.")),
    );
    sentences.extend(result.ignored.iter().map(|what| format!("Ignored: {what}.")));
    sentences.extend(result.notes.iter().map(|note| format!("{note}.")));
    sentences.join(" ")
}

fn tuning_summary(tuned: &Tuned) -> String {
    let kept = tuned.trials.iter().filter(|(_, is_kept)| *is_kept).count();
    let others = match tuned.trials.len() - kept + tuned.skipped.len() {
        0 => "",
        _ => " The output says why other loops were left alone.",
    };
    match &tuned.result {
        Some((_, total)) if kept == 1 => {
            format!("With one fix the program runs {}.{others}", total.summary())
        }
        Some((_, total)) => {
            format!("With {kept} fixes the program runs {}.{others}", total.summary())
        }
        None => format!("{}.{others}", tuned.why_none()),
    }
}

fn log(tuned: &Tuned) -> String {
    let trials = tuned.trials.iter().map(|(trial, is_kept)| {
        let Trial { file, line, title, result, .. } = trial;
        let notes = result.notes.iter().filter(|_| !is_kept).map(|note| format!("    {note}\n"));
        let verdict = result.fate(*is_kept);
        let notes = String::from_iter(notes);
        format!("{verdict} {file}:{line}, {title}: {}\n{notes}", result.summary())
    });
    let skipped = tuned
        .skipped
        .iter()
        .map(|it| format!("Not tried {}:{}: {}\n", it.file, it.line, it.reason));
    let total = tuned.result.iter().flat_map(|(_, total)| {
        let ignored = total.ignored.iter().map(|what| format!("Ignored: {what}\n"));
        let notes = total.notes.iter().map(|note| format!("{note}\n"));
        total.compared.iter().map(|what| format!("Compared: {what}\n")).chain(ignored).chain(notes)
    });
    trials.chain(skipped).chain(total).collect()
}
