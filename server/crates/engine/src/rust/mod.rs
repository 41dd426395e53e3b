//! Analyses a Rust file within its crate. No program is started, so this works without trust.

mod dependency;
mod manifest;
mod project;
mod tidy;

use std::path::PathBuf;
use std::sync::Arc;

use looplens_depend::Program;
use looplens_frontend::rust::ParsedFile;
use looplens_rewrite::rayon::parallelize;
use looplens_source::SourceFile;

use crate::FileAnalysis;
use crate::inputs::{Cache, Inputs};
use project::Project;

pub(crate) type ParsedFiles = Cache<PathBuf, ParsedFile>;

pub(crate) fn analyze(inputs: &Inputs, source: Arc<SourceFile>) -> FileAnalysis {
    let Some(project) = Project::of(inputs, source.path()) else {
        return FileAnalysis::new(source);
    };
    let Some((unit, file)) = project.code.lower(source.path()) else {
        return FileAnalysis::new(source);
    };
    let findings = looplens_depend::analyze(&Program::alone(&unit), file);
    let dependency = dependency::add_rayon(&project);
    let mut analysis =
        FileAnalysis::from_findings(source.clone(), &unit, file, &findings, |finding| {
            let mut fix = parallelize(&source, &unit, finding)?;
            let change = dependency.clone()?;
            fix.files.extend(change.files);
            fix.follow_up = change.follow_up;
            Ok(vec![fix])
        });
    analysis.notes = project.notes;
    analysis
}
