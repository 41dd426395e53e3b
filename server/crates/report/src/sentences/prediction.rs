//! A loop's prediction in words.

use looplens_analysis::Workspace;
use looplens_jobs::predict::{Advice, Forecast, Prediction};
use looplens_model::Schedule;

/// What was measured, what is predicted from it, and what follows, as sentences.
pub fn explanation(prediction: &Prediction) -> Vec<String> {
    let counted = format!("Counted: {}.", counted(prediction));
    let predicted = prediction
        .on_its_cores()
        .map(|it| format!("Predicted on {} cores: {}.", prediction.cores, it.words()));
    let advice = match &prediction.advice {
        _ if prediction.stale => Some("The loop has been edited since: predict again.".to_owned()),
        Advice::Outdone { function, line } => {
            Some(format!("The loop on line {line}, in `{function}`, gains more."))
        }
        Advice::TooSmall => Some("Starting the threads would cost more than they save.".to_owned()),
        _ => form(prediction).map(|form| format!("In the fix, {form}.")),
    };
    [counted].into_iter().chain(predicted).chain(advice).collect()
}

pub fn counted(prediction: &Prediction) -> String {
    let (entries, trips) = (prediction.entries, prediction.iterations / prediction.entries.max(1));
    let each = duration(prediction.seconds / entries as f64);
    match entries {
        1 => format!("one entry, with {trips} iterations in {each}"),
        _ => format!("{entries} entries, on average with {trips} iterations in {each}"),
    }
}

/// What the prediction has chosen for the fix, if not the plainest form.
pub fn form(prediction: &Prediction) -> Option<String> {
    let chunks = match prediction.tuning.schedule {
        Schedule::Plain => None,
        Schedule::Chunks(size) => Some(format!("iterations are handed out {size} at a time")),
    };
    let threshold = prediction
        .tuning
        .threshold
        .map(|it| format!("fewer than {} iterations stay on one thread", it.trips));
    let chunks = chunks.filter(|_| prediction.pays());
    Some(Vec::from_iter(chunks.into_iter().chain(threshold)).join("; ")).filter(|it| !it.is_empty())
}

fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1e-9, "ns"));
    format!("{:.1} {unit}", seconds / size)
}

/// For the recommended loops together.
pub fn of_forecast(workspace: &Workspace, forecast: &Forecast, cores: u32) -> String {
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
