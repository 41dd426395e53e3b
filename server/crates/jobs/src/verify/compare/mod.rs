//! Compares what runs have produced. It starts no program.
//!
//! Output holds more than results: timings, dates, process ids. Which words are which is learnt from
//! further runs of the unchanged program, and never guessed from how a word looks:
//!
//! ```text
//! first run, with the clocks pinned    sum 42 in 1.25s
//! with other clocks                    sum 42 in 1.31s     so `1.25s` may differ
//! with the loop skipped                sum 0 in 1.25s      so `42` is the loop's result
//! ```
//!
//! A changed program that prints `sum 42 in 0.6s` then passes, and one that prints `sum 41 in 0.6s`
//! fails. Had `42` changed with the clocks or the seeds too, it would still have to match in a pinned
//! run, as it is a result. Under a fix that changes rounding, numbers may move within a [`Tolerance`].

mod binary;
mod floats;
mod reference;
mod run;
mod text;
mod tolerance;

use std::borrow::Cow;

pub use self::reference::{Reference, Terms};
pub use self::run::RunOutput;
pub use self::text::{Given, MovedLines, ThreadCounts};
pub use self::tolerance::Tolerance;

/// One stream or file, as several runs of the unchanged program wrote it.
#[derive(Default)]
struct Samples {
    /// With the clocks and the seeds pinned. The others are held against this.
    first: Vec<u8>,
    /// Run in the same way. What differs here varies by itself.
    repeated: Vec<Vec<u8>>,
    /// The same again, with a loop delayed.
    stalled: Vec<Vec<u8>>,
    /// With other clocks, and perhaps other seeds.
    clocked: Vec<Vec<u8>>,
    /// With a loop skipped. What differs here is a result, and the clock does not excuse it.
    disturbed: Vec<Vec<u8>>,
    /// With floating-point results rounded up, and down.
    rounded: Vec<Vec<u8>>,
    /// Not a run: the lines of the source that have other numbers with the fix.
    moved: MovedLines,
    /// The order of the lines varies by itself, and every run's have been put in the first's.
    is_unordered: bool,
}

/// How one stream or file is compared, by what its samples have in common.
trait Pattern {
    /// The first difference of a pinned run, as it goes on after the file's name.
    fn difference(&self, changed: &[u8]) -> Option<String>;
    /// The same for a run with real clocks, where only the loop's results are sure to repeat.
    fn difference_in_results(&self, changed: &[u8]) -> Option<String>;
    /// Results of the loop change with the clocks or the seeds.
    fn is_seeded(&self) -> bool;
    /// What varies by itself, and is shown to be neither a timing nor apart from the loop.
    fn variation(&self) -> Option<String>;
    /// What differs between the samples.
    fn ignored(&self) -> Option<String>;
    /// It has something steady that could be a result.
    fn has_data(&self, given: &Given) -> bool;
    /// All that another run lacks could be a coarse timing.
    fn differs_faintly(&self, changed: &[u8]) -> bool;
}

impl Samples {
    fn with_order_settled(mut self) -> Self {
        self.is_unordered =
            self.repeated.iter().any(|it| text::order::is_shuffled(&self.first, it));
        if self.is_unordered {
            let Self { first, repeated, stalled, clocked, disturbed, rounded, .. } = &mut self;
            for run in [repeated, stalled, clocked, disturbed, rounded].into_iter().flatten() {
                *run = text::order::reordered(first, run);
            }
        }
        self
    }

    fn in_order<'a>(&self, run: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_unordered { text::order::reordered(&self.first, run).into() } else { run.into() }
    }

    fn noisy(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.repeated.iter().chain(&self.stalled)
    }

    fn pattern<'a>(
        &'a self,
        tolerance: Option<Tolerance>,
        threads: &'a ThreadCounts,
    ) -> Box<dyn Pattern + 'a> {
        match self.rounded.iter().chain([&self.first]).all(|it| text::is_text(it)) {
            true => Box::new(text::TextPattern::learn(self, tolerance, threads)),
            false => Box::new(binary::BinaryPattern::learn(self, tolerance)),
        }
    }
}
