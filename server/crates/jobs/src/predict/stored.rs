//! A loop's prediction, as it is stored.

use std::collections::BTreeMap;

use looplens_analysis::{FileAnalysis, Inputs, LoopRef, Workspace};
use looplens_model::{Speedup, Tuning};
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::{self, ByLoop, Stored};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Predictions {
    pub loops: ByLoop<Prediction>,
}

impl Stored for Predictions {
    const FILE: &str = "predictions.json";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Prediction {
    #[serde(flatten)]
    pub advice: Advice,
    /// These three were measured.
    pub entries: u64,
    pub iterations: u64,
    pub seconds: f64,
    #[serde(flatten)]
    pub tuning: Tuning,
    /// What the advice and the tuning are for.
    pub cores: u32,
    /// The fewest threads first.
    pub speedups: Vec<Speedup>,
    /// The loop's text has changed since.
    #[serde(skip)]
    pub stale: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "advice", rename_all = "kebab-case")]
pub enum Advice {
    Recommended,
    /// Another level of its nest gains more.
    Outdone {
        function: String,
        line: u32,
    },
    /// It would gain, but has no safe fix.
    Possible,
    TooSmall,
    NoGain,
}

impl Prediction {
    /// The stored prediction for each loop of a file, but for those that are parallel by now.
    pub fn of_loops(inputs: &Inputs, analysis: &FileAnalysis) -> Vec<Option<Self>> {
        let stored = at_spans(inputs, &analysis.source, &analysis.loop_spans());
        stored
            .into_iter()
            .zip(&analysis.loops)
            .map(|(it, found)| it.filter(|_| !found.is_parallel))
            .collect()
    }

    pub(crate) fn of_loop(workspace: &Workspace, found: &LoopRef) -> Option<Self> {
        Self::of_loops(&Inputs::new(workspace), &found.analysis).swap_remove(found.index)
    }

    /// The fix should not be the preferred one.
    pub fn advises_against(&self) -> bool {
        !self.stale && !matches!(self.advice, Advice::Recommended | Advice::Possible)
    }

    pub fn pays(&self) -> bool {
        !matches!(self.advice, Advice::TooSmall | Advice::NoGain)
    }

    pub fn on_its_cores(&self) -> Option<&Speedup> {
        self.speedups.iter().find(|it| it.threads == self.cores)
    }

    /// For a lens: "~1.6× on 2 cores", "too small to pay".
    pub fn summary(&self) -> String {
        let Some(speedup) = self.on_its_cores() else { return String::new() };
        let gain = speedup.program_speedup;
        let digits = if gain < 1.1 { 2 } else { 1 };
        let words = match self.advice {
            Advice::TooSmall => "too small to pay".to_owned(),
            Advice::NoGain => format!("no gain: limited by {}", speedup.limit.words()),
            _ if speedup.modelled => {
                format!("~{gain:.digits$}× on {} cores (modelled)", self.cores)
            }
            _ => format!("~{gain:.digits$}× on {} cores", self.cores),
        };
        words + if self.stale { " (stale)" } else { "" }
    }
}

/// How the fix of the loop at each span should be tuned, if its prediction still holds.
pub(crate) fn stored_tunings(
    inputs: &Inputs,
    source: &SourceFile,
    spans: &[Span],
) -> BTreeMap<Span, Tuning> {
    let each = spans.iter().zip(at_spans(inputs, source, spans));
    each.filter_map(|(span, it)| Some((*span, it.filter(|it| !it.stale)?.tuning))).collect()
}

/// Only the newest predictions for a file count, since those of its loops were weighed together.
fn at_spans(inputs: &Inputs, source: &SourceFile, spans: &[Span]) -> Vec<Option<Prediction>> {
    let stored = store::around::<Predictions>(inputs, source.path());
    let mut all = stored.iter().map(|(root, it)| (&**root, &it.loops));
    let newest = all.find(|(root, loops)| loops.paths(root).any(|path| path == source.path()));
    let results = store::newest_results(newest.into_iter(), source, spans).into_iter();
    results.map(|it| it.map(|it| Prediction { stale: it.is_stale, ..it.value.clone() })).collect()
}
