//! Shows that a fix is in the program, that it ran, and that it ran on several threads.

use std::time::Duration;

use looplens_analysis::{PlacedFix, edited};
use looplens_rewrite::{Fix, FixKind};
use looplens_source::{Edit, FileEdit, Language, Span, apply_edits};

use super::facts::{WitnessLog, Witnessed, build_marked};
use super::placement::Fixed;
use crate::run::RunError;
use crate::scratch::{RunOptions, ScratchArea, ScratchCopy, Variation};

/// What a run with marks showed of one fix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FixCoverage {
    Exercised,
    NotCompiled,
    OpenmpOff,
    DidNotRun,
    OnOneThread,
    /// It has no place for a mark, or the program does not build or run with one.
    Unknown,
}

/// For each of the `parts` of `fix`. `failure` is how the unchanged program ends.
pub fn coverage_of_fixes(
    scratch: &ScratchArea,
    copy: &mut ScratchCopy,
    (fix, parts): (&Fix, &[PlacedFix]),
    failure: Option<String>,
    limit: Duration,
) -> Result<Vec<FixCoverage>, RunError> {
    // A kernel is compiled as the program runs. Skipping it shows as much as a mark would.
    let is_kernel = |part: &PlacedFix| part.fix.kind == FixKind::OpenclVector;
    let unmarked = |part: &PlacedFix| {
        if is_kernel(part) { FixCoverage::Exercised } else { FixCoverage::Unknown }
    };
    let (change, is_marked) = with_marks(fix, parts)?;
    let marked = is_marked.iter().filter(|it| **it).count();
    if marked == 0 || !build_marked(scratch, copy, change)? {
        return Ok(parts.iter().map(unmarked).collect());
    }

    let mut options = RunOptions { limit: Some(limit), ..RunOptions::default() };
    let facts = WitnessLog::of_run(scratch, &mut options)?;
    // A launcher may wait for ever on a rank that has left early.
    if scratch.job.launcher().is_empty() {
        options.environment.push(("LOOPLENS_AWAITED", marked.to_string().into()));
    }
    let has_ended_well = copy.run(&options)?.failure() == failure;
    let coverage = |(site, part): (usize, &PlacedFix)| {
        let holds = |fact| facts.hold(site, fact);
        match part.fix.kind {
            _ if !is_marked[site] => unmarked(part),
            _ if holds(if part.fix.is_threading() {
                Witnessed::Shared
            } else {
                Witnessed::Ran
            }) =>
            {
                FixCoverage::Exercised
            }
            _ if !has_ended_well => FixCoverage::Unknown,
            _ if !holds(Witnessed::Linked) && !holds(Witnessed::Ran) => FixCoverage::NotCompiled,
            FixKind::Openmp if !holds(Witnessed::Openmp) => FixCoverage::OpenmpOff,
            _ if holds(Witnessed::Ran) => FixCoverage::OnOneThread,
            _ => FixCoverage::DidNotRun,
        }
    };
    Ok(parts.iter().enumerate().map(coverage).collect())
}

/// With the change comes whether each part has a mark.
fn with_marks(fix: &Fix, parts: &[PlacedFix]) -> Result<(Variation, Vec<bool>), RunError> {
    let (mut change, mut is_marked) = (Variation::of_fix(fix), vec![false; parts.len()]);
    // A fix that only turns OpenMP on leaves its loop as it is.
    for source in parts.iter().map(|part| part.analysis.source.clone()) {
        change.edit(FileEdit { source, edits: Vec::new() });
    }
    for file in &mut change.files {
        let Some(language) = Language::of(file.source.path()) else { continue };
        let (before, text, mut marks) = (file.source.bytes(), edited(file)?, Vec::new());
        let whole = Span::new(0, before.len());
        for (site, PlacedFix { analysis, span, fix }) in parts.iter().enumerate() {
            if analysis.source.path() == file.source.path() {
                // The requests are made before the loop, and started elsewhere in it.
                let span = if fix.kind == FixKind::MpiPersistent { whole } else { *span };
                let fixed = match text == before {
                    true => Fixed::by_its_pragma(span, &text),
                    false => Fixed::new(before, span, &text),
                };
                let own = fixed.marks(fix.kind, language == Language::Rust, site);
                is_marked[site] = !own.is_empty();
                marks.extend(own);
            }
        }
        match apply_edits(&text, &marks) {
            Ok(marked) => file.edits = vec![Edit::replace(whole, marked)],
            Err(_) => is_marked.fill(false),
        }
    }
    Ok((change, is_marked))
}
