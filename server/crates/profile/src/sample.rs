//! What every sampler and importer hands to the converter.

use std::path::PathBuf;
use std::sync::Arc;

use looplens_source::Position;
use serde::{Deserialize, Serialize};

use crate::stored::{Nanos, VectorUse};

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub process: i32,
    pub thread: i32,
    /// On any clock that all threads share.
    pub time: Nanos,
    /// The CPU time that the sample stands for. Zero for a look that only shows callers.
    pub weight: Nanos,
    /// The outermost caller first.
    pub stack: Vec<Arc<Code>>,
    /// Outer callers are missing.
    pub is_cut: bool,
}

/// What stands at one address. Samples share it, and the converter attributes it only once.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    /// The file name of the executable or library.
    pub binary: String,
    pub origin: Origin,
    /// The function, then those inlined into it.
    pub frames: Vec<SourceFrame>,
    /// Of the machine loop around the address, where its instructions could be read.
    pub vectors: Option<VectorUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// A library of the system, or memory that no file backs.
    System,
    /// A binary with line tables: its source paths tell what is the user's.
    WithLines,
    /// A binary without them: only names are left to tell.
    WithoutLines,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceFrame {
    /// As [`crate::short_name`] gives it. Empty if unknown.
    pub function: String,
    /// As the compiler recorded it.
    pub file: Option<PathBuf>,
    /// The column is 0 if the compiler gave none.
    pub position: Option<Position>,
}
