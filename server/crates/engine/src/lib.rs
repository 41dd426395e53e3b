//! Workspace state, jobs and the report: all that the command line and the language server call.
//!
//! The engine is synchronous, and neither prints nor exits.

mod analysis;
mod apply;
mod c_family;
mod config;
mod doctor;
mod error;
mod findings;
mod inputs;
pub mod profile_view;
pub mod report;
mod rust;
mod sources;
mod survey;
pub mod survey_report;
mod workspace;

pub use analysis::{
    AnalyzedFunction, AnalyzedLoop, Diagnostic, FileAnalysis, Hint, LoopReason, LoopReduction,
};
pub use config::{CONFIG_FILE, Config, split_words};
pub use doctor::{Check, examine_machine};
pub use error::Error;
pub use looplens_depend::Verdict;
pub use looplens_host::{Cancel, Input, quote};
pub use looplens_rewrite::{FileEdit, Fix, FixKind, Safety};
pub use looplens_source::{ContentHash, Edit, Language, Position, SourceFile, Span, apply_edits};
pub use report::Report;
pub use survey::{
    ImportFault, ImportRequest, Progress, Survey, SurveyError, SurveyRequest, Target, TargetChoice,
    find_targets, import, survey,
};
pub use workspace::{ANALYSIS_STACK_BYTES, Settings, Trust, Workspace};
