//! For an MPI program: arithmetic against communication, as the first size grows.

use looplens_model::{Crossover, Sizes, crossover};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::runs::{RankSplit, SizeRuns};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MessageScaling {
    /// By rising size, with any other parameters at their last values.
    pub points: Vec<MessagePoint>,
    /// From this size on, computing takes longer than transferring. Absent if there is none.
    pub overtakes_at: Option<f64>,
    /// That size lies past the largest run.
    pub extrapolated: bool,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MessagePoint {
    pub size: f64,
    #[serde(flatten)]
    pub split: RankSplit,
}

impl MessageScaling {
    /// Each size is represented by its quickest run, which other load has disturbed the least.
    pub(super) fn of(parameter: &str, runs: &[(&Sizes, &SizeRuns)]) -> Option<Self> {
        let (last, _) = runs.last()?;
        let is_on_axis = |sizes: &Sizes| {
            sizes.iter().all(|(name, size)| name == parameter || last[name] == *size)
        };
        let point = |(sizes, run): &(&Sizes, &SizeRuns)| {
            let splits = run.timings.iter().filter_map(|timing| timing.ranks);
            Some(MessagePoint {
                size: sizes[parameter],
                split: splits.min_by(|a, b| a.total().total_cmp(&b.total()))?,
            })
        };
        let mut points: Vec<_> =
            runs.iter().filter(|(sizes, _)| is_on_axis(sizes)).filter_map(point).collect();
        points.sort_by(|a, b| a.size.total_cmp(&b.size));
        let smallest = points.first()?.size;
        let times =
            points.iter().map(|it| [it.size, it.split.compute_seconds, it.split.transfer_seconds]);
        let found = crossover(&times.collect::<Vec<_>>());
        let about = |size: f64| format!("{size:.1e}").parse().unwrap_or(size);
        let (overtakes_at, summary) = match found {
            Crossover::Always => (Some(smallest), "Arithmetic takes longer than communication at every size that was run.".into()),
            Crossover::At(size) => (Some(size), format!("Arithmetic overtakes communication at about {parameter}={}.", about(size))),
            Crossover::Beyond(size) => (
                Some(size),
                format!("Communication takes longer at the largest size. By the trend, arithmetic overtakes it at about {parameter}={} (modelled).", about(size)),
            ),
            Crossover::Never => (None, "There is no size at which arithmetic overtakes communication: it is behind at the largest, and is not gaining.".into()),
        };
        Some(Self {
            points,
            overtakes_at,
            extrapolated: matches!(found, Crossover::Beyond(_)),
            summary,
        })
    }
}
