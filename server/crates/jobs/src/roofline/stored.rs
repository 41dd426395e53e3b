//! `.looplens/roofline.json`, and its results laid over today's text.

use std::path::Path;

use looplens_analysis::{FileAnalysis, Inputs};
use looplens_model::roofline::{Ceilings, Placement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::{self, ByLoop, Stored};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredRoofline {
    pub ceilings: Ceilings,
    pub loops: ByLoop<LoopRoofline>,
}

impl Stored for StoredRoofline {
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

impl LoopRoofline {
    /// The stored result for each loop of a file.
    pub fn of_loops(inputs: &Inputs, analysis: &FileAnalysis) -> Vec<Option<Self>> {
        store::of_loops(
            inputs,
            analysis,
            |it: &StoredRoofline| &it.loops,
            |it, stale| Self { stale, ..it },
        )
    }
}

/// Those of the newest roofline that can concern a file.
pub fn stored_ceilings(inputs: &Inputs, file: &Path) -> Option<Ceilings> {
    let (_, newest) = store::around::<StoredRoofline>(inputs, file).into_iter().next()?;
    Some(newest.ceilings)
}
