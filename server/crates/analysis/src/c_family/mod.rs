//! Analyses a C or C++ file in its project: flags, preprocessing, linking and the build change.

mod build_file;
mod compile_commands;
mod link;
mod lowering;
mod messages;
mod outline;
mod project;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use looplens_depend::{Finding, Sought, Verdict};
use looplens_ir::Unit;
use looplens_rewrite::{Fix, openmp};
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;
use parking_lot::Mutex;

use self::lowering::Translation;
use self::project::Project;
use super::parts::{Brief, Parts, Subject};
use crate::analysis::transformations::Transformer;
use crate::check::FileChecks;
use crate::machine;
use crate::predict::FilePredictions;
use crate::workspace::cache::Cache;
use crate::workspace::inputs::Inputs;
use crate::{Config, Error, FileAnalysis, Need};

/// What the analyses of a project's files share.
#[derive(Default)]
pub(crate) struct Caches {
    databases: Cache<PathBuf, compile_commands::Database>,
    listings: Cache<PathBuf, project::Listing>,
    outlines: Cache<PathBuf, outline::Outline>,
    pub translations: Cache<PathBuf, Translation>,
    /// Held to lower a file that is only linked to, which leaves cores to the files that are waited for.
    lowering_other: Mutex<()>,
}

/// `interim` gets the file's own verdicts, if the rest of the program has still to be read.
pub(crate) fn analyze(
    inputs: &Inputs,
    source: Arc<SourceFile>,
    brief: Brief,
    interim: Option<&dyn Fn(FileAnalysis)>,
) -> Result<(FileAnalysis, Parts), Error> {
    let project = Project::of(inputs, source.path())?;
    let translation = Translation::of_subject(&project, &source)?;
    let unit = &translation.unit;
    let build_change = OnceLock::new();
    let with_build_change = |fix: Fix| {
        build_change.get_or_init(|| build_file::change(&project, &translation)).add_to(fix)
    };
    let predictions = FilePredictions::load(inputs, &source);
    let tuning = predictions.tunings(&source);
    let device = Config::find(inputs, source.path())?.device(inputs)?;
    let transformer = Transformer {
        source: &source,
        unit,
        device: device.as_ref(),
        machine: machine::named_for(inputs, source.path()),
        with_openmp: &with_build_change,
        host: OnceLock::new(),
    };
    let checks = FileChecks::load(inputs, &source);
    let rewrite = |finding: &Finding| {
        let fix = openmp::parallelize(&source, unit, finding, tuning(finding.subject.site.span))?;
        Ok(vec![with_build_change(fix)])
    };
    let describe = &|findings: &[Finding]| {
        let mut analysis = FileAnalysis::from_findings(source.clone(), unit, 0, findings, rewrite);
        transformer.add_to(&mut analysis, findings);
        analysis
    };
    let judge = |program: &Program, brief: Brief| {
        Subject { source: &source, program, file: 0, sought: Sought::All, describe }.judge(brief)
    };
    let complete = |program: &Program, parts: &Parts| {
        let mut analysis = parts.analysis(&source, unit, 0);
        checks.attach(&mut analysis, program, 0, rewrite);
        if translation.uses_mpi {
            messages::add(&mut analysis, unit, &looplens_mpi::analyze_messages(program, 0));
        }
        predictions.attach(&mut analysis);
        analysis.notes.clone_from(&translation.notes);
        analysis
    };

    let own_parts;
    let mut brief = brief;
    // Only the other files tell whether one with `main` is the whole program.
    let needs_rest = translation.uses_mpi || link::has_main(unit);
    let is_new = !brief.earlier.are_linked || *brief.need == Need::All;
    if is_new && (interim.is_some() || !needs_rest) {
        let alone = Program::alone(unit).partial();
        let parts = judge(&alone, brief);
        let is_open = |verdict| matches!(verdict, Verdict::Conditional | Verdict::Unknown);
        if !needs_rest && !parts.loops().any(|found| is_open(found.verdict)) {
            return Ok((complete(&alone, &parts), parts));
        }
        interim.inspect(|show| show(complete(&alone, &parts)));
        own_parts = parts;
        brief = Brief { earlier: &own_parts, is_unchanged: true, ..brief };
    }
    Ok(link::with_rest_of_program(&project, &translation, |program| {
        let mut parts = judge(program, brief);
        parts.are_linked = true;
        (complete(program, &parts), parts)
    }))
}

/// Lends the file's unit, the file's number in it, and the program around it.
pub(crate) fn with_program<T>(
    inputs: &Inputs,
    source: &Arc<SourceFile>,
    work: impl for<'a> FnOnce(&Program<'a>, &'a Unit, u32) -> T,
) -> Result<T, Error> {
    let project = Project::of(inputs, source.path())?;
    let translation = Translation::of_subject(&project, source)?;
    let work = |program: &Program| work(program, program.first_unit(), 0);
    Ok(link::with_rest_of_program(&project, &translation, work))
}
