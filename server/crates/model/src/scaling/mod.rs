//! Time as a function of a problem's sizes, after Blanco et al., "Predicting the performance of
//! parallel programs" (2004): a formula, its constants for each region of the memory hierarchy,
//! and a mapping from a machine's parameters to those constants.
//!
//! Take a nest that was run at three sizes:
//!
//! | `n` | Iterations | Time   | Time over `n^2` | Its data fit |
//! |-----|------------|--------|-----------------|--------------|
//! | 100 | 10,000     | 10 µs  | 1 ns            | L2           |
//! | 200 | 40,000     | 40 µs  | 1 ns            | L2           |
//! | 400 | 160,000    | 480 µs | 3 ns            | L3           |
//!
//! 1. `forms` chooses `n^2`, as the plainest terms that predict each count from the other two.
//! 2. `regions` groups the runs by the level that holds their data, and fits a constant to each group:
//!    1 ns and 3 ns. Levels whose constants cannot be told apart would share one.
//! 3. At `n = 300`, with the data in L3, the prediction is 3 ns × 300² = 270 µs. Beyond the runs, the
//!    constant also moves with what `classes` charges an iteration for its memory traffic.

mod classes;
mod forms;
mod regions;
mod regression;

use std::collections::BTreeMap;

pub use classes::{IterationCost, SizedNest};
pub use forms::FittedFormula;
pub use regions::{Estimate, MemoryRegion, RegionFit};

use crate::formula::Formula;

/// A value for each parameter.
pub type Sizes = BTreeMap<String, f64>;

#[derive(Clone, Debug)]
pub struct Measurement {
    pub sizes: Sizes,
    pub value: f64,
    /// The standard error of the value.
    pub error: f64,
}

impl Formula {
    /// As a count or a time, so never below zero.
    pub fn at(&self, sizes: &Sizes) -> f64 {
        self.evaluate(&|name| sizes.get(name).copied()).unwrap_or(0.0).max(0.0)
    }
}
