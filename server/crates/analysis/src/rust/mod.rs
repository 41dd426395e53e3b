//! Analyses a Rust file within its crate. No program is started, so this works without trust.

mod dependency;
mod manifest;
mod project;
mod tidy;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use looplens_depend::{Finding, Sought};
use looplens_frontend::rust::ParsedFile;
use looplens_ir::Unit;
use looplens_rewrite::rayon::parallelize;
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;

use super::parts::{Brief, Parts, Subject};
use crate::FileAnalysis;
use crate::analysis::transformations::Transformer;
use crate::check::FileChecks;
use crate::machine;
use crate::predict::FilePredictions;
use crate::workspace::cache::{Cache, Weight};
use crate::workspace::inputs::Inputs;
use project::Project;

pub(crate) type ParsedFiles = Cache<PathBuf, ParsedFile>;

impl Weight for ParsedFile {
    fn bytes(&self) -> usize {
        self.memory()
    }
}

pub(crate) fn analyze(
    inputs: &Inputs,
    source: Arc<SourceFile>,
    brief: Brief,
) -> (FileAnalysis, Parts) {
    let project = Project::of(inputs, source.path());
    let lowered = project.as_ref().and_then(|project| project.code.lower(source.path()));
    let (Some(project), Some((unit, file))) = (project, lowered) else {
        return (FileAnalysis::new(source), Parts::default());
    };
    let program = &Program::alone(&unit);
    let dependency = dependency::add_rayon(&project);
    let predictions = FilePredictions::load(inputs, &source);
    let tuning = predictions.tunings(&source);
    let rewrite = |finding: &Finding| {
        let mut fix = parallelize(&source, &unit, finding, tuning(finding.subject.site.span))?;
        let change = dependency.clone()?;
        fix.files.extend(change.files);
        fix.follow_up = change.follow_up;
        Ok(vec![fix])
    };
    let transformer = Transformer {
        source: &source,
        unit: &unit,
        device: None,
        machine: machine::named_for(inputs, source.path()),
        with_openmp: &|fix| fix,
        host: OnceLock::new(),
    };
    let describe = &|findings: &[Finding]| {
        let mut analysis =
            FileAnalysis::from_findings(source.clone(), &unit, file, findings, rewrite);
        transformer.add_to(&mut analysis, findings);
        analysis
    };
    let subject = Subject { source: &source, program, file, sought: Sought::Reorderings, describe };
    let parts = subject.judge(brief);
    let mut analysis = parts.analysis(&source, &unit, file);
    FileChecks::load(inputs, &source).attach(&mut analysis, program, file, rewrite);
    predictions.attach(&mut analysis);
    analysis.notes = project.notes;
    (analysis, parts)
}

/// Lends the crate's unit, the file's number in it, and the program. `None` if no crate has the file.
pub(crate) fn with_program<T>(
    inputs: &Inputs,
    source: &SourceFile,
    work: impl for<'a> FnOnce(&Program<'a>, &'a Unit, u32) -> T,
) -> Option<T> {
    let (unit, file) = Project::of(inputs, source.path())?.code.lower(source.path())?;
    Some(work(&Program::alone(&unit), &unit, file))
}
