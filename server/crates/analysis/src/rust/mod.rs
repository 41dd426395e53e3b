//! Analyses a Rust file within its crate. No program is started, so this works without trust.

mod dependency;
mod loader;
mod tidy;

use std::path::Path;
use std::sync::Arc;

use looplens_depend::AnalysisLevel;
use looplens_rewrite::rayon::parallelize;
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;

use self::dependency::RayonDependency;
use self::loader::CachedLoader;
pub(crate) use self::loader::ParsedFiles;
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
    let mut notes = Vec::new();
    let code = CachedLoader { inputs, parsed }.crate_of(source.path(), &mut notes);
    let lowered = code.as_ref().and_then(|code| code.lower(source.path()));
    let (Some(code), Some((ref unit, file))) = (code, lowered) else {
        return (FileAnalysis::new(source.clone()), JudgedFunctions::default());
    };
    let rayon = RayonDependency::new(CachedLoader { inputs, parsed }, &code, source.path());
    let describer = &Describer {
        source,
        unit,
        file,
        evidence: Evidence::of_file(evidence, inputs, source, unit, file),
        parallelize: &|finding, tuning| rayon.complete(parallelize(source, unit, finding, tuning)?),
        transformer: Transformer::new(inputs, source, unit, None),
    };
    let program = &Program::alone(unit);
    let judged = FileJudge { describer, program, level: AnalysisLevel::Reorderings }.judge(reuse);
    let analysis = describer.complete(judged.described(), program);
    (FileAnalysis { notes, ..analysis }, judged)
}

/// `None` if no crate has the file.
pub(crate) fn lower(inputs: &Inputs, parsed: &ParsedFiles, path: &Path) -> Option<LoweredFile> {
    let (unit, file) =
        CachedLoader { inputs, parsed }.crate_of(path, &mut Vec::new())?.lower(path)?;
    Some(LoweredFile {
        units: vec![Arc::new(unit)],
        file,
        is_partial: false,
        outside: Vec::new(),
        flags: Vec::new(),
    })
}
