//! Analyses a C or C++ file in its project: flags, preprocessing, linking and the build change.

mod build;
mod link;
mod listing;
mod lowering;
mod messages;
mod name_index;
mod outside;
mod source_tree;
mod surroundings;

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Arc;

use looplens_depend::{AnalysisLevel, Verdict};
use looplens_ir::Habits;
use looplens_model::Device;
use looplens_rewrite::openmp;
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;
use parking_lot::Mutex;

use self::build::{AnswerCaches, Answers, OpenMpInBuild, Outline, Way, Ways, meet};
use self::source_tree::SourceTree;
use crate::analyzed::FileAnalysis;
use crate::describe::{Describer, Transformer};
use crate::error::Error;
use crate::evidence::{Evidence, ReadEvidence};
use crate::files::{Config, FileCache, Inputs};
use crate::incremental::{FileJudge, JudgedFunctions, Need, Reuse};
use crate::lowered::LoweredFile;

/// What the analyses of a project's files share.
#[derive(Default)]
pub(crate) struct Caches {
    answers: AnswerCaches,
    build_texts: FileCache<looplens_project::BuildTexts>,
    listings: FileCache<listing::Listing>,
    name_indexes: FileCache<name_index::NameIndex>,
    outlines: FileCache<Outline>,
    pub ways: FileCache<Ways>,
    /// Held to lower a file that is only linked to, which leaves cores to the files that are waited for.
    lowering_other: Mutex<()>,
}

const NOT_ASKED: &str = "The build could not tell its flags";

type Judged = (FileAnalysis, JudgedFunctions);

/// Judges a file as one of its ways has it.
struct WayJudge<'a> {
    tree: &'a SourceTree<'a>,
    source: &'a Arc<SourceFile>,
    way: &'a Way,
    evidence: ReadEvidence,
    device: Option<&'a Device>,
}

/// `interim` gets the file's own verdicts, if the rest of the program has still to be read.
pub(crate) fn analyze(
    inputs: &Inputs,
    caches: &Caches,
    source: &Arc<SourceFile>,
    evidence: ReadEvidence,
    reuse: Reuse,
    interim: Option<&dyn Fn(FileAnalysis)>,
) -> Result<Judged, Error> {
    let tree = &SourceTree::of(inputs, caches, source.path())?;
    let is_new = !reuse.earlier.are_linked || *reuse.need == Need::All;
    // The first that is shown of a file does not wait to learn what the other files replace.
    let is_early = interim.is_some() && is_new && reuse.earlier.loops().next().is_none();
    let ways = &*if is_early {
        Ways::of_text(tree, source)?
    } else {
        link::ways_in_program(tree, source)?
    };
    let device = Config::find(inputs, source.path())?.device(inputs)?;
    let judge = |way| WayJudge { tree, source, way, evidence, device: device.as_ref() };
    let judges = Vec::from_iter(ways.all.iter().map(judge));
    let openmp = OpenMpInBuild { tree, ways };
    let join = |all: Vec<Judged>| {
        let (analyses, mut judged): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let mut analysis = analyses.into_iter().reduce(meet).expect("a file has a way");
        openmp.mark_ignored(&mut analysis);
        analysis.notes.extend(ways.build.failure.iter().map(|why| format!("{NOT_ASKED}: {why}")));
        let other_ways = judged.split_off(1);
        judged[0].other_ways = other_ways;
        (analysis, judged.remove(0))
    };
    let finish = |(mut analysis, judged): Judged| {
        openmp.complete(&mut analysis);
        Ok((analysis, judged))
    };

    // Only the other files tell whether one with `main` is the whole program.
    let needs_rest =
        ways.all.iter().any(|it| it.translation.uses_mpi || link::has_main(&it.translation.unit));
    let (judged_alone, mut reuse) = (std::cell::OnceCell::new(), reuse);
    if is_new && (interim.is_some() || !needs_rest) {
        // What is only shown in the meantime does not wait for the other files to be read.
        let outside = LazyCell::new(|| {
            let units = Vec::from_iter(ways.all.iter().map(|it| it.translation.unit.clone()));
            outside::habits(tree, &tree.neighbours(), &units)
        });
        let alone = |reuse: Reuse, outside: &[Arc<Habits>]| {
            let each = judges.iter().enumerate().map(|(at, judge)| {
                let program = Program::alone(&judge.way.translation.unit).partial();
                judge
                    .judge(&program.with_outside(outside.iter().map(Arc::as_ref)), reuse.of_way(at))
            });
            join(each.collect())
        };
        let (analysis, judged) = alone(reuse, if interim.is_none() { &outside } else { &[] });
        let is_open = |verdict| matches!(verdict, Verdict::Conditional | Verdict::Unknown);
        let is_settled = !needs_rest && !judged.loops().any(|found| is_open(found.verdict));
        // The linked program may show that a habit of another file does not bear on this one.
        let is_final =
            || is_settled && !outside::may_bear_on(&ways.all[0].translation.unit, &outside);
        match interim {
            None if is_final() => return finish((analysis, judged)),
            Some(show) if !is_settled || is_early => show(analysis),
            _ => {}
        }
        if is_early && !link::replaced_in_ways(tree, ways).is_empty() {
            return analyze(inputs, caches, source, evidence, reuse, None);
        }
        reuse = Reuse { earlier: judged_alone.get_or_init(|| judged), is_unchanged: true, ..reuse };
        if is_final() {
            return finish(alone(reuse, &outside));
        }
    }
    let mut all = Vec::new();
    for judge in &judges {
        for (linked, notes) in link::link(tree, judge.way) {
            let (mut analysis, mut judged) =
                judge.judge(&linked.program(), reuse.of_way(all.len()));
            analysis.notes.extend(notes);
            judged.are_linked = true;
            all.push((analysis, judged));
        }
    }
    finish(join(all))
}

impl WayJudge<'_> {
    fn judge(&self, program: &Program, reuse: Reuse) -> Judged {
        let Self { tree: SourceTree { inputs, .. }, source, way: Way { translation, .. }, .. } =
            *self;
        let unit = &*translation.unit;
        let describer = &Describer {
            source,
            unit,
            file: 0,
            evidence: Evidence::of_file(self.evidence, inputs, source, unit, 0),
            parallelize: &|finding, tuning| openmp::parallelize(source, unit, finding, tuning),
            transformer: Transformer::new(inputs, source, unit, self.device),
        };
        let judged = FileJudge { describer, program, level: AnalysisLevel::All }.judge(reuse);
        let mut analysis = describer.complete(judged.described(), program);
        if translation.uses_mpi {
            messages::add(&mut analysis, unit, &looplens_mpi::analyze_messages(program, 0));
        }
        (FileAnalysis { notes: translation.notes.clone(), ..analysis }, judged)
    }
}

/// The build has said how it compiles the file, or has failed to.
pub(crate) fn has_answer(inputs: &Inputs, caches: &Caches, file: &Path) -> Result<bool, Error> {
    Ok(Answers::of(&SourceTree::of(inputs, caches, file)?, &[]).settle(file))
}

/// In each way in which it is compiled and linked. There is at least one.
pub(crate) fn lower(
    inputs: &Inputs,
    caches: &Caches,
    source: &SourceFile,
) -> Result<Vec<LoweredFile>, Error> {
    let tree = SourceTree::of(inputs, caches, source.path())?;
    let ways = link::ways_in_program(&tree, source)?;
    Ok(ways.all.iter().flat_map(|way| link::link(&tree, way)).map(|(linked, _)| linked).collect())
}
