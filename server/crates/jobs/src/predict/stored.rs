//! A loop's prediction, as it is stored and as the lens words it.

use std::path::PathBuf;

use looplens_model::{Schedule, Speedup, Tuning};
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::FileAnalysis;
use crate::store::{self, LoopResults, Placed, Stored};
use crate::workspace::inputs::Inputs;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Predictions {
    pub loops: LoopResults<Prediction>,
}

impl Stored for Predictions {
    const FILE: &str = "predictions.json";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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

    /// What was measured, what is predicted from it, and what follows, as sentences.
    pub fn explanation(&self) -> Vec<String> {
        let counted = format!("Counted: {}.", self.counted());
        let predicted = self
            .on_its_cores()
            .map(|it| format!("Predicted on {} cores: {}.", self.cores, it.words()));
        let advice = match &self.advice {
            _ if self.stale => Some("The loop has been edited since: predict again.".to_owned()),
            Advice::Outdone { function, line } => {
                Some(format!("The loop on line {line}, in `{function}`, gains more."))
            }
            Advice::TooSmall => {
                Some("Starting the threads would cost more than they save.".to_owned())
            }
            _ => self.form().map(|form| format!("In the fix, {form}.")),
        };
        [counted].into_iter().chain(predicted).chain(advice).collect()
    }

    pub fn counted(&self) -> String {
        let (entries, trips) = (self.entries, self.iterations / self.entries.max(1));
        let each = Self::duration(self.seconds / entries as f64);
        match entries {
            1 => format!("one entry, with {trips} iterations in {each}"),
            _ => format!("{entries} entries, on average with {trips} iterations in {each}"),
        }
    }

    /// What the prediction has chosen for the fix, if not the plainest form.
    pub fn form(&self) -> Option<String> {
        let chunks = match self.tuning.schedule {
            Schedule::Plain => None,
            Schedule::Chunks(size) => Some(format!("iterations are handed out {size} at a time")),
        };
        let threshold = self
            .tuning
            .threshold
            .map(|it| format!("fewer than {} iterations stay on one thread", it.trips));
        let chunks = chunks.filter(|_| self.pays());
        Some(Vec::from_iter(chunks.into_iter().chain(threshold)).join("; "))
            .filter(|it| !it.is_empty())
    }

    fn duration(seconds: f64) -> String {
        let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
        let (size, unit) =
            units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1e-9, "ns"));
        format!("{:.1} {unit}", seconds / size)
    }
}

/// The stored predictions that can concern one file.
pub(crate) struct FilePredictions(Vec<(PathBuf, Predictions)>);

impl FilePredictions {
    pub fn load(inputs: &Inputs, source: &SourceFile) -> Self {
        Self(store::around(inputs, source.path()))
    }

    /// How the fix of the loop at a span should be tuned, if its prediction still holds.
    pub fn tunings<'a>(&'a self, source: &'a SourceFile) -> impl Fn(Span) -> Option<Tuning> + 'a {
        let placed = self.placed(source);
        move |span| {
            let (prediction, is_stale) = placed.as_ref()?.of(span)?;
            (!is_stale).then_some(prediction.tuning)
        }
    }

    pub fn attach(&self, analysis: &mut FileAnalysis) {
        let Some(placed) = self.placed(&analysis.source) else { return };
        for found in analysis.loops.iter_mut().filter(|found| !found.is_parallel) {
            found.prediction =
                placed.of(found.span).map(|(it, stale)| Prediction { stale, ..it.clone() });
        }
    }

    fn placed<'a>(&'a self, source: &'a SourceFile) -> Option<Placed<'a, Prediction>> {
        let (root, newest) = self
            .0
            .iter()
            .find(|(root, it)| it.loops.paths(root).any(|path| path == source.path()))?;
        Some(newest.loops.in_file(root, source))
    }
}
