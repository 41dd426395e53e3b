//! Analyses a C or C++ file in its project: flags, preprocessing, linking and the build change.

mod link;
mod lowering;
mod messages;
mod name_index;
mod source_tree;
mod ways;

use std::sync::{Arc, LazyLock};

use looplens_depend::{AnalysisLevel, Verdict};
use looplens_project::{BuildChange, CompileDatabase, OpenMpRequest, openmp_edits};
use looplens_rewrite::{Fix, openmp};
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;
use parking_lot::Mutex;

use self::lowering::Translation;
use self::source_tree::SourceTree;
use crate::analyzed::FileAnalysis;
use crate::build_systems::{BuildQuestion, with_build_change};
use crate::describe::{Describer, Transformer};
use crate::error::Error;
use crate::evidence::{Evidence, ReadEvidence};
use crate::files::{Config, FileCache, Inputs};
use crate::incremental::{FileJudge, JudgedFunctions, Need, Reuse};
use crate::lowered::LoweredFile;

/// What the analyses of a project's files share.
#[derive(Default)]
pub(crate) struct Caches {
    databases: FileCache<CompileDatabase>,
    build_texts: FileCache<looplens_project::BuildTexts>,
    listings: FileCache<source_tree::Listing>,
    name_indexes: FileCache<name_index::NameIndex>,
    pub translations: FileCache<Translation>,
    /// Held to lower a file that is only linked to, which leaves cores to the files that are waited for.
    lowering_other: Mutex<()>,
}

/// `interim` gets the file's own verdicts, if the rest of the program has still to be read.
pub(crate) fn analyze(
    inputs: &Inputs,
    caches: &Caches,
    source: &Arc<SourceFile>,
    evidence: ReadEvidence,
    reuse: Reuse,
    interim: Option<&dyn Fn(FileAnalysis)>,
) -> Result<(FileAnalysis, JudgedFunctions), Error> {
    let tree = SourceTree::of(inputs, caches, source.path())?;
    let translation = Translation::of_text(&tree, source)?;
    let unit = &*translation.unit;
    let build_change =
        LazyLock::new(|| match tree.compilation(translation.language).flags.enables_openmp {
            true => BuildChange::default(),
            false => {
                let (file, units) =
                    (&tree.c_file(translation.language), &[source.path().to_owned()]);
                let request = OpenMpRequest {
                    file,
                    units,
                    record: None,
                    is_for_units_only: false,
                    hides_macro: false,
                };
                openmp_edits(&request, None).into_iter().next().unwrap_or_else(|| BuildChange {
                    follow_up: Some(
                        "Compile and link with -fopenmp: without it the pragma is ignored.".into(),
                    ),
                    flags_to_add: vec!["-fopenmp".into()],
                    ..BuildChange::default()
                })
            }
        });
    let with_openmp = |fix: Fix| with_build_change(fix, &build_change);
    let device = Config::find(inputs, source.path())?.device(inputs)?;
    let describer = &Describer {
        source,
        unit,
        file: 0,
        evidence: Evidence::of_file(evidence, inputs, source, unit, 0),
        parallelize: &|finding, tuning| {
            openmp::parallelize(source, unit, finding, tuning).map(with_openmp)
        },
        transformer: Transformer::new(inputs, source, unit, device.as_ref(), &with_openmp),
    };
    let judge = |program: &Program, reuse: Reuse| {
        FileJudge { describer, program, level: AnalysisLevel::All }.judge(reuse)
    };
    let complete = |program: &Program, judged: &JudgedFunctions| {
        let mut analysis = describer.complete(judged.described(), program);
        if translation.uses_mpi {
            messages::add(&mut analysis, unit, &looplens_mpi::analyze_messages(program, 0));
        }
        FileAnalysis { notes: translation.notes.clone(), ..analysis }
    };

    let judged_alone;
    let mut reuse = reuse;
    // Only the other files tell whether one with `main` is the whole program.
    let needs_rest = translation.uses_mpi || link::has_main(unit);
    let is_new = !reuse.earlier.are_linked || *reuse.need == Need::All;
    if is_new && (interim.is_some() || !needs_rest) {
        let alone = Program::alone(unit).partial();
        let judged = judge(&alone, reuse);
        let is_open = |verdict| matches!(verdict, Verdict::Conditional | Verdict::Unknown);
        if !needs_rest && !judged.loops().any(|found| is_open(found.verdict)) {
            return Ok((complete(&alone, &judged), judged));
        }
        interim.inspect(|show| show(complete(&alone, &judged)));
        judged_alone = judged;
        reuse = Reuse { earlier: &judged_alone, is_unchanged: true, ..reuse };
    }
    let linked = link::link(&tree, &translation);
    let program = linked.program();
    let mut judged = judge(&program, reuse);
    judged.are_linked = true;
    Ok((complete(&program, &judged), judged))
}

pub(crate) fn build_question(
    inputs: &Inputs,
    caches: &Caches,
    source: &Arc<SourceFile>,
) -> Result<Option<BuildQuestion>, Error> {
    let tree = SourceTree::of(inputs, caches, source.path())?;
    Ok((!tree.compilation(tree.language()).is_known).then_some(BuildQuestion::Flags))
}

pub(crate) fn lower(
    inputs: &Inputs,
    caches: &Caches,
    source: &SourceFile,
) -> Result<LoweredFile, Error> {
    let tree = SourceTree::of(inputs, caches, source.path())?;
    Ok(link::link(&tree, &*Translation::of_text(&tree, source)?))
}
