//! Time as a function of a problem's sizes, after Blanco et al., "Predicting the performance of
//! parallel programs" (2004): a formula, its constants for each region of the memory hierarchy,
//! and a mapping from a machine's parameters to those constants.

mod classes;
mod forms;
mod regions;
mod regression;

use std::collections::BTreeMap;

pub use classes::{IterationCost, Nest};
pub use forms::Form;
pub use regions::{Estimate, Region, RegionFit};

use crate::Formula;

/// A value for each parameter.
pub type Sizes = BTreeMap<String, f64>;

#[derive(Clone, Debug)]
pub struct Observation {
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
