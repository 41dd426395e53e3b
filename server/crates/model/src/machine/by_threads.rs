//! A figure that was measured at several thread counts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ByThreads(BTreeMap<u32, f64>);

impl ByThreads {
    /// Interpolated between the measured counts, and constant past the last.
    pub fn at(&self, threads: u32) -> f64 {
        match (self.0.range(..=threads).next_back(), self.0.range(threads..).next()) {
            (Some((&below, &low)), Some((&above, &high))) if below < above => {
                low + (high - low) * f64::from(threads - below) / f64::from(above - below)
            }
            (below, above) => below.or(above).map_or(0.0, |(_, value)| *value),
        }
    }

    /// Like [`Self::at`], but in proportion to the threads past the last measured count.
    pub fn extended(&self, threads: u32) -> f64 {
        self.at(threads) * (f64::from(threads) / f64::from(self.most_threads())).max(1.0)
    }

    pub fn most_threads(&self) -> u32 {
        self.0.keys().next_back().copied().unwrap_or(1)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.0.keys().next() == Some(&1) && self.0.values().all(|value| *value > 0.0)
    }
}

impl FromIterator<(u32, f64)> for ByThreads {
    fn from_iter<I: IntoIterator<Item = (u32, f64)>>(points: I) -> Self {
        Self(points.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_were_not_measured() {
        let rate = ByThreads::from_iter([(1, 10.0), (2, 18.0), (6, 30.0)]);
        assert_eq!([1, 2, 3, 6, 12].map(|t| rate.at(t)), [10.0, 18.0, 21.0, 30.0, 30.0]);
        assert_eq!([3, 12].map(|t| rate.extended(t)), [21.0, 60.0]);
    }
}
