//! Analyses a Rust file within its crate. No program is started, so this works without trust.

mod dependency;
mod loader;
mod manifest;
mod project;
mod tidy;

use std::path::Path;
use std::sync::Arc;

use looplens_depend::Sought;
use looplens_rewrite::rayon::parallelize;
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;

pub(crate) use self::loader::ParsedFiles;
use self::project::Project;
pub(crate) use self::tidy::formatted_edits;
use crate::analyzed::FileAnalysis;
use crate::describe::{Describer, Transformer};
use crate::evidence::{Evidence, ReadEvidence};
use crate::files::Inputs;
use crate::incremental::{FileJudge, JudgedFunctions, Reuse};
use crate::lowered::LoweredFile;

pub(crate) fn analyze(
    inputs: &Inputs,
    parsed: &ParsedFiles,
    source: &Arc<SourceFile>,
    evidence: ReadEvidence,
    reuse: Reuse,
) -> (FileAnalysis, JudgedFunctions) {
    let project = Project::of(inputs, parsed, source.path());
    let lowered = project.as_ref().and_then(|project| project.code.lower(source.path()));
    let (Some(project), Some((ref unit, file))) = (project, lowered) else {
        return (FileAnalysis::new(source.clone()), JudgedFunctions::default());
    };
    let dependency = dependency::add_rayon(&project);
    let describer = &Describer {
        source,
        unit,
        file,
        evidence: Evidence::of_file(evidence, inputs, source, unit, file),
        parallelize: &|finding, tuning| {
            let mut fix = parallelize(source, unit, finding, tuning)?;
            let change = dependency.clone()?;
            fix.files.extend(change.files);
            fix.follow_up = change.follow_up;
            Ok(fix)
        },
        transformer: Transformer::new(inputs, source, unit, None, &|fix| fix),
    };
    let program = &Program::alone(unit);
    let judged = FileJudge { describer, program, sought: Sought::Reorderings }.judge(reuse);
    let analysis = describer.complete(judged.described(), program);
    (FileAnalysis { notes: project.notes, ..analysis }, judged)
}

/// `None` if no crate has the file.
pub(crate) fn lower(inputs: &Inputs, parsed: &ParsedFiles, path: &Path) -> Option<LoweredFile> {
    let (unit, file) = Project::of(inputs, parsed, path)?.code.lower(path)?;
    Some(LoweredFile { units: vec![Arc::new(unit)], file, is_partial: false, flags: Vec::new() })
}
