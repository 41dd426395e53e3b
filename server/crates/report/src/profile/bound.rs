//! What a survey alone can say of a loop's gain.

use std::sync::LazyLock;

use looplens_analysis::AnalyzedLoop;
use looplens_jobs::predict::Prediction;
use looplens_model::amdahl_bound;
use looplens_profile::Profile;
use schemars::JsonSchema;
use serde::Serialize;

use super::types::TimeShare;
use crate::results::LoopResults;

static CORES: LazyLock<u32> = LazyLock::new(|| looplens_host::Topology::read().cores.max(2));

/// Amdahl's bound: the program's speed-up if the loop were shared out perfectly and for free.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Bound")]
pub struct SpeedupBound {
    pub threads: u32,
    pub program_speedup: f64,
}

impl SpeedupBound {
    /// `None` where a prediction says more, or where shares of CPU time are not shares of the run.
    pub(crate) fn of(
        found: &AnalyzedLoop,
        results: &LoopResults,
        time: TimeShare,
        profile: &Profile,
    ) -> Option<Self> {
        let is_predicted = results.prediction.as_ref().is_some_and(|it| !it.stale);
        let is_serial = profile.times.quality.threads <= 1;
        let running = profile.run.clocks.map_or(1.0, |clocks| {
            let cpu = (clocks.user + clocks.system) as f64;
            cpu / (cpu + clocks.blocked as f64).max(1.0)
        });
        let program_speedup = amdahl_bound(time.total_percent / 100.0 * running, *CORES);
        let is_told = found.may_take_threads() && is_serial && !is_predicted && !time.stale;
        (is_told && program_speedup >= 1.005).then_some(Self { threads: *CORES, program_speedup })
    }

    /// For a lens: "at most 1.8× on 2 cores".
    pub fn summary(&self) -> String {
        let (scale, digits) = if self.program_speedup < 1.1 { (100.0, 2) } else { (10.0, 1) };
        let rounded_up = (self.program_speedup * scale).ceil() / scale;
        format!("at most {rounded_up:.digits$}× on {} cores", self.threads)
    }
}

/// What threads would gain, in a few words: the bound where there is one, or else the prediction.
pub fn gain(results: &LoopResults, bound: Option<SpeedupBound>) -> Option<String> {
    bound.map(|it| it.summary()).or(results.prediction.as_ref().map(Prediction::summary))
}
