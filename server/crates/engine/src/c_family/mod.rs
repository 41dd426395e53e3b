//! Analyses a C or C++ file in its project: flags, preprocessing, linking and the build change.

mod build_file;
mod compile_commands;
mod link;
mod lowering;
mod outline;
mod project;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use looplens_depend::{Finding, Program, Verdict};
use looplens_ir::Unit;
use looplens_rewrite::{Fix, openmp};
use looplens_source::SourceFile;

use self::lowering::Translation;
use self::project::Project;
use crate::inputs::{Cache, Inputs};
use crate::{Error, FileAnalysis};

/// What the analyses of a project's files share.
#[derive(Default)]
pub(crate) struct Caches {
    databases: Cache<PathBuf, compile_commands::Database>,
    listings: Cache<PathBuf, project::Listing>,
    outlines: Cache<PathBuf, outline::Outline>,
    translations: Cache<PathBuf, Translation>,
}

pub(crate) fn analyze(inputs: &Inputs, source: Arc<SourceFile>) -> Result<FileAnalysis, Error> {
    let project = Project::of(inputs, source.path())?;
    let translation = Translation::of(&project, &source)?;
    let unit = &translation.unit;
    let build_change = OnceLock::new();
    let with_build_change = |fix: Fix| {
        build_change.get_or_init(|| build_file::change(&project, &translation)).add_to(fix)
    };
    let describe = |program: &Program| {
        let findings = looplens_depend::analyze(program, 0);
        let rewrite = |finding: &Finding| {
            Ok(vec![with_build_change(openmp::parallelize(&source, unit, finding)?)])
        };
        FileAnalysis::from_findings(source.clone(), unit, 0, &findings, rewrite)
    };

    let mut analysis = describe(&Program::alone(unit));
    let is_open = |verdict| matches!(verdict, Verdict::Conditional | Verdict::Unknown);
    if analysis.loops.iter().any(|found| is_open(found.verdict)) {
        let linked = link::rest_of_program(&project, unit);
        let others: Vec<&Unit> = linked.others.iter().map(|other| &other.unit).collect();
        if !others.is_empty() {
            let program = Program::linked(unit, &others);
            analysis = describe(&if linked.is_partial { program.partial() } else { program });
        }
    }
    analysis.notes.clone_from(&translation.notes);
    Ok(analysis)
}
