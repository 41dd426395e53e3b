//! What a fit starts from.

use looplens_model::{Machine, Sizes};

use super::measured::Measurements;
use super::request::SizePlan;

pub(super) struct Fitter<'a> {
    pub measured: &'a Measurements<'a>,
    pub plan: &'a SizePlan,
    /// The machine to predict for.
    pub machine: &'a Machine,
    pub threads: &'a [u32],
}

impl Fitter<'_> {
    /// The sizes to predict the time at.
    pub fn at(&self) -> &Sizes {
        &self.plan.at.sizes
    }
}
