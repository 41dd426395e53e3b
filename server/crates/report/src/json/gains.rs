//! The parts of the JSON report that predictions and trials fill.

use looplens_analysis::LoopRef;
use looplens_jobs::predict::{Advice, Forecast, Prediction};
use looplens_jobs::tune::{Skipped, Tuned};
use looplens_jobs::verify::{Trial, TrialResult};
use looplens_model::{Schedule, Speedup};
use schemars::JsonSchema;
use serde::Serialize;

use super::Report;
use super::loops::LoopEntry;
use super::survey::PlaceInFile;
use crate::profile::ProfileView;
use crate::reporter::Reporter;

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

/// The recommended loops together.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ProgramEntry {
    pub seconds: f64,
    pub loops: Vec<PlaceInFile>,
    pub predictions: Vec<Speedup>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TrialEntry {
    #[serde(flatten)]
    pub trial: Trial,
    /// Given by `tune`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<bool>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TuningEntry {
    /// Of all the kept fixes against the unchanged program. Absent if none was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<TrialResult>,
    pub skipped: Vec<Skipped>,
}

impl ForecastEntry {
    pub(crate) fn new(prediction: &Prediction) -> Self {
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

impl Report {
    /// With predictions for these thread counts alone, if any are given.
    pub fn of_forecast(reporter: &Reporter, forecast: &Forecast, threads: &[u32]) -> Self {
        let mut report = Self::of_survey(
            reporter,
            &forecast.survey,
            &ProfileView::of(reporter, &forecast.survey),
        );
        let place = |found: &LoopRef| PlaceInFile {
            file: reporter.workspace.display_path(found.source().path()),
            line: found.line(),
            column: found.source().position(found.get().span.start).column,
        };
        let loops = forecast.recommended().map(place).collect();
        let mut program = ProgramEntry {
            seconds: forecast.seconds,
            loops,
            predictions: forecast.together.clone(),
        };
        let lists = report.loops.iter_mut().map(|entry: &mut LoopEntry| &mut entry.predictions);
        for list in lists.chain([&mut program.predictions]).filter(|_| !threads.is_empty()) {
            list.retain(|speedup| threads.contains(&speedup.threads));
        }
        Self { program: Some(program), ..report }
    }

    pub fn of_tuning(reporter: &Reporter, tuned: &Tuned) -> Self {
        let trials = tuned
            .trials
            .iter()
            .map(|(trial, kept)| TrialEntry { trial: trial.clone(), kept: Some(*kept) });
        let total = tuned.result.as_ref().map(|(_, total)| total.clone());
        Self {
            trials: Some(trials.collect()),
            tuning: Some(TuningEntry { total, skipped: tuned.skipped.clone() }),
            ..Self::of_forecast(reporter, &tuned.forecast, &[])
        }
    }
}
