//! The parts of the JSON report that a survey fills.

use looplens_analysis::Workspace;
use looplens_jobs::survey::Survey;
use looplens_profile::ItemKind;
use schemars::JsonSchema;
use serde::Serialize;

use super::Report;
use super::loops::LoopEntry;
use crate::profile::{
    FileTimes, LibraryShare, NextStep, PreviousSurvey, ProfileItem, ProfileView, QualityView,
    RunView,
};
use crate::reporter::Reporter;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FunctionEntry {
    pub name: String,
    #[serde(flatten)]
    pub place: Option<PlaceInFile>,
    pub total_percent: f64,
    pub self_percent: f64,
    pub total_seconds: f64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlaceInFile {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SurveyEntry {
    #[serde(flatten)]
    pub run: RunView,
    pub quality: QualityView,
    pub stale: bool,
    pub notes: Vec<String>,
    pub places: Vec<PlaceEntry>,
    pub library: Vec<LibraryShare>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<PreviousSurvey>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlaceEntry {
    #[serde(flatten)]
    pub place: Option<PlaceInFile>,
    pub total_percent: f64,
    pub action: NextStep,
    pub advice: String,
    /// The names of the functions and loops on the hottest call path.
    pub path: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library_note: Option<String>,
}

impl Report {
    /// Every loop of the sampled files, the hottest first.
    pub fn of_survey(reporter: &Reporter, survey: &Survey, view: &ProfileView) -> Self {
        let (workspace, mut report) = (&reporter.workspace, Self::default());
        for file in survey.files().filter_map(|file| reporter.file(file).ok()) {
            let first = report.loops.len();
            report.add(workspace, &file);
            let times = FileTimes::of(survey, &file).unwrap_or_default();
            let measured = times.loops.into_iter().zip(times.vectors).zip(times.bounds);
            for (entry, measured) in report.loops[first..].iter_mut().zip(measured) {
                ((entry.time, entry.vectorization), entry.speedup_bound) = measured;
            }
        }
        let share = |entry: &LoopEntry| entry.time.map_or(0.0, |t| t.total_percent);
        report.loops.sort_by(|a, b| share(b).total_cmp(&share(a)));

        let functions = view.items.iter().filter(|item| item.kind == ItemKind::Function);
        let functions = functions.map(|item| FunctionEntry {
            name: item.name.clone(),
            place: place_of(workspace, item),
            total_percent: item.time.total_percent,
            self_percent: item.time.self_percent,
            total_seconds: item.time.total_seconds,
        });
        Self {
            functions: Some(functions.collect()),
            survey: Some(entry(workspace, view)),
            opencl: view.opencl.clone(),
            mpi: view.mpi.clone(),
            ..report
        }
    }
}

fn entry(workspace: &Workspace, view: &ProfileView) -> SurveyEntry {
    let places = view.places.iter().map(|place| PlaceEntry {
        place: place_of(workspace, &view.items[place.item]),
        total_percent: view.items[place.item].time.total_percent,
        action: place.action,
        advice: place.advice.clone(),
        path: place.path.iter().map(|item| view.items[*item].name.clone()).collect(),
        library_note: place.library_note.clone(),
    });
    SurveyEntry {
        run: view.run.clone(),
        quality: view.quality.clone(),
        stale: view.stale,
        notes: view.notes.clone(),
        places: places.collect(),
        library: view.library.clone(),
        previous: view.previous.clone(),
    }
}

fn place_of(workspace: &Workspace, item: &ProfileItem) -> Option<PlaceInFile> {
    let at = item.location.as_ref()?;
    Some(PlaceInFile { file: workspace.display_path(&at.file), line: at.line, column: at.column })
}
