//! Whether a loop was vectorised, by the instructions under its samples.

use looplens_profile::VectorUse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A sum that is kept in order does just half of its work in vectors, and gains nothing.
const MOSTLY: u8 = 55;
/// Less is a stray pair of neighbouring operations.
const PARTLY: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Vectorization {
    pub vectorized: bool,
    /// The share of its work that vector instructions did.
    pub percent: u8,
    /// Of the vectors. Zero without any.
    pub bits: u16,
    /// Zero too for a loop that only copies or fills.
    pub lanes: u8,
}

impl From<VectorUse> for Vectorization {
    fn from(vectors: VectorUse) -> Self {
        let VectorUse { percent, bits, lanes } =
            if vectors.percent < PARTLY { VectorUse::default() } else { vectors };
        Self { vectorized: percent >= MOSTLY, percent, bits, lanes }
    }
}
