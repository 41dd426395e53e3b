//! The parts of the JSON report that predictions and trials fill.

use looplens_analysis::LoopRef;
use looplens_jobs::predict::Forecast;
use looplens_jobs::tune::{Skipped, Tuned};
use looplens_jobs::verify::{Trial, TrialResult};
use looplens_model::Speedup;
use schemars::JsonSchema;
use serde::Serialize;

use super::Report;
use super::survey::PlaceInFile;
use crate::profile::ProfileView;
use crate::reporter::Reporter;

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
        let lists = report.loops.iter_mut().map(|entry| &mut entry.predictions);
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
