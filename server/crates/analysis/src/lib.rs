//! From a file, in its program, to verdicts, fixes and diagnostics. [`Workspace`] is the way in.
//!
//! This crate knows no job and runs none of the user's programs. What a run has shown reaches it
//! only as [`Evidence`]. It is synchronous, and neither prints nor exits.

mod account;
mod analyzed;
mod apply;
mod build_systems;
mod c_family;
mod describe;
mod error;
mod evidence;
mod explain;
mod files;
mod incremental;
mod lowered;
pub mod machine_file;
mod opencl;
mod rust;
mod workspace;

pub use crate::account::Account;
pub use crate::analyzed::{
    AnalyzedCall, AnalyzedFunction, AnalyzedKernel, AnalyzedLoop, Diagnostic, FileAnalysis,
    LoopReason, LoopReduction, LoopRef, OffloadEstimate, PlacedFix, StridedAccess,
};
pub use crate::apply::{edited, edits_between};
pub use crate::build_systems::BuildQuestion;
pub use crate::describe::CONTRADICTION;
pub use crate::error::Error;
pub use crate::evidence::{CheckOutcome, Evidence, ReadEvidence};
pub use crate::explain::{Grounds, Instance};
pub use crate::files::{
    CONFIG_FILE, Config, FileCache, Files, Inputs, MAX_DATA_BYTES, Settings, Trust, Weight,
    is_kernel_file, is_source, read_saved, split_words, walk,
};
pub use crate::incremental::Need;
pub use crate::lowered::LoweredFile;
pub use crate::workspace::Workspace;

/// The stack that a thread needs to call [`Workspace::analyze`], which recurses as deep as the code nests.
pub const ANALYSIS_STACK_BYTES: usize = 256 << 20;
