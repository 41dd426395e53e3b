//! Names the cause, and the cure, of a trial that shows nothing.

use looplens_analysis::PlacedFix;

use super::experiments::FixCoverage;
use super::result::{TrialCause, TrialResult};
use crate::scratch::{ScratchArea, Threads};

const TEST: &str = "a `test` command in looplens.toml";

/// `is_entered` says whether the unchanged program reaches the loop, where that is known.
pub fn not_exercised(
    scratch: &ScratchArea,
    part: &PlacedFix,
    coverage: FixCoverage,
    is_entered: Option<bool>,
) -> Option<TrialResult> {
    let file = scratch.job.workspace.display_path(part.analysis.source.path());
    let (place, why_one) =
        (place(scratch, part), Threads::of(&scratch.job.config, part.fix.kind).why_one());
    let (cause, reason) = match (coverage, why_one) {
        (FixCoverage::Exercised | FixCoverage::Unknown, _) => return None,
        (FixCoverage::NotCompiled, _) => (
            TrialCause::NotCompiled,
            format!("{file} is not compiled into the program. Name the target that has it"),
        ),
        (FixCoverage::OpenmpOff, _) => (
            TrialCause::OpenmpOff,
            format!(
                "the build does not turn OpenMP on for {file}, so the pragma is ignored. Add \
                 -fopenmp to the flags that it is compiled and linked with"
            ),
        ),
        (FixCoverage::OnOneThread, Some(why)) => {
            (TrialCause::OneThread, format!("the fix ran on one thread, since {why}"))
        }
        (FixCoverage::OnOneThread, None) => (
            TrialCause::SerialBranch,
            format!(
                "the loop at {place} ran on one thread. Its guard or size threshold chose that, \
                 it had too few iterations to share, or the program asks for one thread. Try a \
                 larger input"
            ),
        ),
        (FixCoverage::DidNotRun, _) if is_entered == Some(true) => (
            TrialCause::SerialBranch,
            format!(
                "the new code at {place} did not run. Its guard or size threshold chose the \
                 serial branch, or the loop had no iterations. Try another input"
            ),
        ),
        (FixCoverage::DidNotRun, _) => (
            TrialCause::NeverRan,
            format!("the loop at {place} never ran. Try an input that reaches it"),
        ),
    };
    Some(TrialResult::unverified(cause, reason))
}

pub fn varies(what: &str) -> TrialResult {
    let reason =
        format!("the output varies by itself, in {what}. Give the program a fixed seed, or {TEST}");
    TrialResult::unverified(TrialCause::OutputVaries, reason)
}

/// `is_skipped` says whether the program could be run without the loop.
pub fn unobserved(scratch: &ScratchArea, part: &PlacedFix, is_skipped: bool) -> TrialResult {
    if !is_skipped {
        return unmarked(scratch, part);
    }
    let reason = format!(
        "the result of the loop at {} reaches nothing that can be compared. Make the program \
         print or write it, or give {TEST}",
        place(scratch, part)
    );
    TrialResult::unverified(TrialCause::NothingCompared, reason)
}

pub fn unmarked(scratch: &ScratchArea, part: &PlacedFix) -> TrialResult {
    let reason = format!(
        "the program does not build or run with a mark in the loop at {}, so nothing shows that \
         the fix ran and that its result was compared. This is looplens's fault",
        place(scratch, part)
    );
    TrialResult::unverified(TrialCause::NotInstrumented, reason)
}

fn place(scratch: &ScratchArea, part: &PlacedFix) -> String {
    format!("{}:{}", scratch.job.workspace.display_path(part.analysis.source.path()), part.line())
}
