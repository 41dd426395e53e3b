//! The roofline of a survey, as the terminal and the page draw it.

use looplens_analysis::{Inputs, StridedAccess};
use looplens_jobs::roofline::{LoopRoofline, stored_ceilings};
use looplens_jobs::survey::Survey;
use looplens_model::roofline::Ceilings;
use schemars::JsonSchema;
use serde::Serialize;

use crate::profile::{FilePosition, FileTimes};
use crate::reporter::{AnnotatedFile, Reporter};
use crate::sentences;

/// The plot, and the list beside it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RooflineView {
    pub ceilings: Ceilings,
    /// The hottest first.
    pub points: Vec<RooflinePoint>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RooflinePoint {
    pub name: String,
    pub function: String,
    pub location: FilePosition,
    pub total_percent: f64,
    #[serde(flatten)]
    pub roofline: LoopRoofline,
    pub summary: String,
    pub figures: String,
    pub vectors: Option<String>,
    /// Sentences, on why it is no faster and what to do.
    pub advice: Vec<String>,
}

impl RooflineView {
    /// `None` until a roofline has been made for the survey's files.
    pub fn of(reporter: &Reporter, survey: &Survey) -> Option<Self> {
        let inputs = Inputs::new(&reporter.workspace);
        let ceilings = survey.files().find_map(|file| stored_ceilings(&inputs, file))?;
        let mut points = Vec::new();
        for file in survey.files().filter_map(|file| reporter.file(file).ok()) {
            let times = FileTimes::of(survey, &file).unwrap_or_default();
            points.extend(
                (0..times.loops.len()).filter_map(|at| RooflinePoint::of(&file, &times, at)),
            );
        }
        points.sort_by(|a, b| b.total_percent.total_cmp(&a.total_percent));
        Some(Self { ceilings, points })
    }
}

impl RooflinePoint {
    /// `None` for a loop that is not one to plot.
    fn of(file: &AnnotatedFile, times: &FileTimes, index: usize) -> Option<Self> {
        let roofline = file.results.loops[index].roofline.clone().filter(|it| it.is_leaf)?;
        let (source, found) = (&file.analysis.source, &file.analysis.loops[index]);
        let mut advice = sentences::roofline::advice(&roofline);
        advice.extend(found.accesses(source).iter().filter_map(StridedAccess::sentence).take(2));
        Some(Self {
            name: found.name(source),
            function: found.function.clone(),
            location: FilePosition::of(source, found.span),
            total_percent: times.loops[index].map_or(0.0, |time| time.total_percent),
            summary: sentences::roofline::summary(&roofline),
            figures: sentences::roofline::figures(&roofline),
            vectors: times.vectors[index].map(sentences::roofline::vectors),
            advice,
            roofline,
        })
    }
}
