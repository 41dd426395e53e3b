//! Analyses a C or C++ file in its project: flags, preprocessing, linking and the build change.

mod build;
mod judge;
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

use looplens_depend::Verdict;
use looplens_source::SourceFile;
use parking_lot::Mutex;

use self::build::{AnswerCaches, Answers, Outline, Ways};
use self::judge::{Judged, WaysJudge};
use self::source_tree::SourceTree;
use crate::analyzed::FileAnalysis;
use crate::error::Error;
use crate::evidence::ReadEvidence;
use crate::files::{Config, FileCache, Inputs};
use crate::incremental::{Need, Reuse};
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
    let judge = WaysJudge { tree, source, ways, evidence, device: device.as_ref() };
    if !is_new || interim.is_none() && judge.needs_rest() {
        return Ok(judge.finish(judge.linked(reuse)));
    }

    // What is only shown in the meantime does not wait for the other files to be read.
    let outside = LazyCell::new(|| judge.outside_habits());
    let (analysis, judged) = judge.alone(reuse, if interim.is_none() { &outside } else { &[] });
    let is_open = |verdict| matches!(verdict, Verdict::Conditional | Verdict::Unknown);
    let is_settled = !judge.needs_rest() && !judged.loops().any(|found| is_open(found.verdict));
    // The linked program may show that a habit of another file does not bear on this one.
    let is_final = || is_settled && !outside::may_bear_on(&ways.all[0].translation.unit, &outside);
    match interim {
        None if is_final() => return Ok(judge.finish((analysis, judged))),
        Some(show) if !is_settled || is_early => show(analysis),
        _ => {}
    }
    if is_early && !link::replaced_in_ways(tree, ways).is_empty() {
        return analyze(inputs, caches, source, evidence, reuse, None);
    }
    let reuse = Reuse { earlier: &judged, is_unchanged: true, ..reuse };
    Ok(judge.finish(if is_final() { judge.alone(reuse, &outside) } else { judge.linked(reuse) }))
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
