//! `.looplens/roofline.json`, and its results laid over today's text.

use looplens_model::roofline::{Ceilings, Placement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::profile_view::Location;
use crate::store::{self, LoopResults, Stored};
use crate::survey::user_sources::loop_name;
use crate::workspace::inputs::Inputs;
use crate::{FileAnalysis, Survey, Workspace};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Results {
    pub ceilings: Ceilings,
    pub loops: LoopResults<LoopRoofline>,
}

impl Stored for Results {
    const FILE: &str = "roofline.json";
    const VERSION: u32 = 1;
}

/// Of a loop together with those inside it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoopRoofline {
    #[serde(flatten)]
    pub placement: Placement,
    pub vectorized: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_vectorized_because: Option<String>,
    /// Most of its time is in no hot loop inside it, so it is the one to plot.
    #[serde(rename = "leaf")]
    pub is_leaf: bool,
    /// Functions whose time counts, but whose operations and bytes do not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen_calls: Vec<String>,
    pub stale: bool,
}

pub(crate) fn attach(inputs: &Inputs, analysis: &mut FileAnalysis) {
    for (root, results) in store::around::<Results>(inputs, analysis.source.path()).iter().rev() {
        let placed = results.loops.in_file(root, &analysis.source);
        for found in &mut analysis.loops {
            if let Some((result, stale)) = placed.of(found.span) {
                found.roofline = Some(LoopRoofline { stale, ..result.clone() });
            }
        }
    }
}

/// The plot, and the list beside it.
#[derive(Clone, Debug, Serialize)]
pub struct RooflineView {
    pub ceilings: Ceilings,
    /// The hottest first.
    pub points: Vec<RooflinePoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RooflinePoint {
    pub name: String,
    pub function: String,
    pub location: Location,
    pub total_percent: f64,
    #[serde(flatten)]
    pub roofline: LoopRoofline,
    pub summary: String,
    pub figures: String,
    pub vectors: Option<String>,
    /// Sentences, on why it is no faster and what to do.
    pub advice: Vec<String>,
}

impl Survey {
    /// `None` until a roofline has been made for its files.
    pub fn roofline(&self, workspace: &Workspace) -> Option<RooflineView> {
        let inputs = Inputs::new(workspace);
        let (_, results) = self
            .files()
            .find_map(|file| store::around::<Results>(&inputs, file).into_iter().next())?;
        let mut points = Vec::new();
        for analysis in self.files().filter_map(|file| workspace.analyze(file).ok()) {
            let (source, times) =
                (&analysis.source, self.file_times(&analysis).unwrap_or_default());
            for (found, (time, vectors)) in
                analysis.loops.iter().zip(times.loops.iter().zip(times.vectors))
            {
                let Some(roofline) = found.roofline.clone().filter(|it| it.is_leaf) else {
                    continue;
                };
                let start = source.position(found.span.start);
                let accesses = found.accesses(source);
                let mut advice = roofline.advice();
                advice.extend(accesses.iter().filter_map(crate::Access::sentence).take(2));
                points.push(RooflinePoint {
                    name: loop_name(source, found.span),
                    function: found.function.clone(),
                    location: Location {
                        file: source.path().to_owned(),
                        line: start.line,
                        column: start.column,
                    },
                    total_percent: time.map_or(0.0, |time| time.total_percent),
                    summary: roofline.summary(),
                    figures: roofline.figures(),
                    vectors: vectors.map(|vectors| vectors.summary()),
                    advice,
                    roofline,
                });
            }
        }
        points.sort_by(|a, b| b.total_percent.total_cmp(&a.total_percent));
        Some(RooflineView { ceilings: results.ceilings, points })
    }
}
