//! What `scale` finds, as it is stored and as the JSON report and the page show it.
//!
//! Seconds are CPU seconds. Fits are of the machine of the runs, and predictions of the one asked for.

use std::path::{Path, PathBuf};

use looplens_analysis::{FileAnalysis, Inputs};
use looplens_model::Sizes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::messages::MessageScaling;
use crate::store::{self, ByLoop, Stored};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scaling {
    /// With `{n}` for a size.
    pub command: String,
    /// Those that vary. Plots and regions run along the first.
    pub parameters: Vec<String>,
    pub at: Sizes,
    /// `n=3000`
    pub at_label: String,
    /// The machine file that the predictions are for, if not this machine's.
    pub machine: Option<String>,
    pub program: Growth,
    /// The hot loops and functions, the longest at `at` first.
    pub items: Vec<ScaledItem>,
    /// For each parameter, the innermost loops that take the most time as it grows, in turn.
    pub hotspots: Vec<HotspotBySize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mpi: Option<MessageScaling>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScaledItem {
    #[serde(flatten)]
    pub place: ScaledPlace,
    pub scaling: Growth,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScaledPlace {
    /// A function's name, or a loop's first line.
    pub name: String,
    pub is_loop: bool,
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Hotspot")]
pub struct HotspotBySize {
    #[serde(flatten)]
    pub place: ScaledPlace,
    pub parameter: String,
    /// The size from which it is the hottest.
    pub from: f64,
}

/// How one time grows. It has either a fit or the reason for none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Growth {
    #[serde(flatten)]
    pub fit: Option<Fit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_formula: Option<String>,
    pub points: Vec<MeasuredPoint>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MeasuredPoint {
    pub sizes: Sizes,
    pub seconds: f64,
    /// The standard error, from the repeats.
    pub error: f64,
    /// Those of a loop itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iterations: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fit {
    /// Seconds, in the region of the prediction: `2.1e-9 * n^3`.
    pub formula: String,
    /// `O(n³)`
    pub order: String,
    pub basis: FitBasis,
    pub seconds_at: f64,
    pub low: f64,
    pub high: f64,
    /// The time from the counts and the machine file alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modelled_seconds: Option<f64>,
    /// Of the loop that takes most of the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footprint: Option<Footprint>,
    pub regions: Vec<SizeRegion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parallel: Vec<OnThreads>,
    /// For the plot: one for each setting of the other parameters, that of the prediction first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Curve>,
}

/// What settled the form of a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Basis")]
pub enum FitBasis {
    Counts,
    Times,
    User,
    /// Counts, with constants from the class model, as no sample fell in the loop.
    Operations,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Footprint {
    /// Bytes: `8 * n^2`.
    pub formula: String,
    pub bytes_at: f64,
    /// The level that holds them at the predicted size, and whether a run's data lay there.
    pub level: String,
    pub measured: bool,
}

/// The values of the first parameter for which one level holds the data.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SizeRegion {
    pub level: String,
    pub from: f64,
    pub to: f64,
    pub formula: String,
    /// A run reached it. Otherwise its constants come from the machine's parameters.
    pub measured: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OnThreads {
    pub threads: u32,
    /// Wall time, with the fixes that would gain applied.
    pub seconds: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Curve {
    pub others: Sizes,
    /// The first parameter, the seconds, and their low and high ends.
    pub points: Vec<[f64; 4]>,
}

/// A loop's result, as the lens and the hover give it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoopScaling {
    #[serde(flatten)]
    pub growth: Growth,
    pub at_label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// The loop has been edited since.
    #[serde(default)]
    pub stale: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredScaling {
    pub scaling: Scaling,
    pub loops: ByLoop<LoopScaling>,
}

impl Stored for StoredScaling {
    const FILE: &str = "scaling.json";
    const VERSION: u32 = 1;
}

impl Growth {
    /// Without what only a plot needs.
    pub fn without_curves(&self) -> Self {
        let fit = self.fit.clone().map(|fit| Fit { curves: Vec::new(), ..fit });
        Self { fit, ..self.clone() }
    }
}

impl Scaling {
    /// The newest stored result that has a hot loop or function in a file.
    pub fn of_file(inputs: &Inputs, file: &Path) -> Option<Self> {
        let stored = store::around::<StoredScaling>(inputs, file).into_iter();
        stored.map(|(_, it)| it.scaling).find(|it| it.items.iter().any(|it| it.place.file == file))
    }
}

impl LoopScaling {
    /// The stored result for each loop of a file.
    pub fn of_loops(inputs: &Inputs, analysis: &FileAnalysis) -> Vec<Option<Self>> {
        store::of_loops(
            inputs,
            analysis,
            |it: &StoredScaling| &it.loops,
            |it, stale| Self { stale, ..it },
        )
    }
}
