//! Workspace state, jobs and the report: all that the command line and the language server call.
//!
//! The engine is synchronous, and neither prints nor exits.

mod analysis;
mod apply;
pub mod check;
mod doctor;
mod error;
mod job;
pub mod machine;
pub mod opencl;
mod predict;
pub mod profile_view;
pub mod report;
pub mod roofline;
pub mod scaling;
pub mod schema;
mod scratch;
mod store;
mod survey;
mod tune;
mod verify;
mod workspace;

pub use analysis::parts::Need;
pub use analysis::strides::{Access, StrideKind};
pub use analysis::transformations::{OffloadEstimate, Outlook};
pub use analysis::{
    AnalyzedCall, AnalyzedFunction, AnalyzedLoop, Diagnostic, FileAnalysis, Hint, LoopReason,
    LoopReduction, LoopRef, PlacedFix,
};
pub use doctor::{Check, examine_machine};
pub use error::Error;
pub use job::{ImportFault, JobError, Progress, RunRequest, Target, TargetChoice, find_targets};
pub use looplens_depend::Verdict;
pub use looplens_host::{Cancel, Input, Stream, Warden, quote, run_rank, write_whole};
pub use looplens_model as model;
pub use looplens_rewrite::{FileEdit, Fix, FixKind, Safety};
pub use looplens_source::{ContentHash, Edit, Language, Position, SourceFile, Span, apply_edits};
pub use predict::{Advice, Bound, Forecast, PredictOptions, Prediction, predict};
pub use report::Report;
pub use roofline::vectorization::Vectorization;
pub use survey::{ImportRequest, Survey, import, survey};
pub use tune::{Skipped, Tuned, tune};
pub use verify::{Trial, TrialCause, TrialOutcome, TrialResult, verify};
pub use workspace::config::{CONFIG_FILE, Config, split_words};
pub use workspace::{ANALYSIS_STACK_BYTES, Settings, Trust, Workspace};
