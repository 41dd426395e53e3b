//! What a run showed of one loop.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LoopCounts {
    /// Exact, unless several threads ran the loop at once.
    pub entries: u64,
    /// Over all entries, and as exact.
    pub iterations: u64,
    /// The fewest trips first.
    pub classes: Vec<EntryClass>,
}

/// The entries whose trip counts lie within a factor of two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EntryClass {
    pub entries: f64,
    /// The rest are totals over those entries.
    pub iterations: f64,
    pub seconds: f64,
    /// Some of them were timed. If not, `seconds` is a guess from smaller entries.
    #[serde(default)]
    pub timed: bool,
    pub page_faults: f64,
    /// For a few of the entries, the nanoseconds of equal runs of iterations, in order.
    /// There are none if the iterations were taken to be alike.
    pub profiles: Vec<Vec<f64>>,
}

impl LoopCounts {
    pub fn mean_trips(&self) -> f64 {
        self.iterations as f64 / self.entries.max(1) as f64
    }

    pub fn seconds(&self) -> f64 {
        self.classes.iter().map(|class| class.seconds).sum()
    }

    /// Makes the classes add up to a time that was measured some other way.
    pub fn take_seconds(&mut self, seconds: f64) {
        let (own, iterations) = (self.seconds(), self.iterations as f64);
        for class in &mut self.classes {
            let share = if own > 0.0 { class.seconds / own } else { class.iterations / iterations };
            class.seconds = seconds * share;
        }
    }

    /// Takes each class's profiles from another run's.
    pub fn take_profiles(&mut self, other: &Self) {
        for class in &mut self.classes {
            let bit = |class: &EntryClass| class.trips().log2().floor();
            let same = other.classes.iter().find(|it| bit(it) == bit(class));
            class.profiles = same.map(|it| it.profiles.clone()).unwrap_or_default();
        }
    }

    /// Adds what another process saw.
    pub fn merge(&mut self, other: Self) {
        self.entries += other.entries;
        self.iterations += other.iterations;
        self.classes.extend(other.classes);
        self.classes.sort_by(|a, b| a.trips().total_cmp(&b.trips()));
    }
}

impl EntryClass {
    /// Of one entry.
    pub fn trips(&self) -> f64 {
        self.iterations / self.entries
    }
}
