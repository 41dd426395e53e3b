//! Stored checks: they follow the code as its lines move, and go stale when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looplens_analysis::{CheckOutcome, Inputs, LoopRef, Workspace};
use looplens_depend::ObservedPrivate;
use looplens_profile::{Alignment, File, TextExtent};
use looplens_source::{SourceFile, Span};
use serde::{Deserialize, Serialize};

use super::observation::{Observation, RemovingRole};
use crate::store::{self, ByLoop, LoopResult, Stored};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checks {
    pub results: ByLoop<Record>,
}

impl Stored for Checks {
    const FILE: &str = "checks.json";
    const VERSION: u32 = 1;
}

/// The stored checks that can concern one file, laid over today's text.
pub struct StoredChecks<'a> {
    inputs: &'a Inputs<'a>,
    source: &'a SourceFile,
    /// With their roots, the newest first.
    stored: Vec<(PathBuf, Checks)>,
}

impl<'a> StoredChecks<'a> {
    pub fn around(inputs: &'a Inputs, source: &'a SourceFile) -> Self {
        Self { inputs, source, stored: store::around(inputs, source.path()) }
    }

    /// The newest for the loop at each span.
    pub fn observations(&self, spans: &[Span]) -> Vec<Option<Observation>> {
        let stored = self.stored.iter().map(|(root, it)| (&**root, &it.results));
        let follow = |result: LoopResult<Record>| {
            let observed = result.value.follow(self.inputs, result.root);
            Observation { stale: observed.stale || result.is_stale, ..observed }
        };
        let newest = store::newest_results(stored, self.source, spans);
        newest.into_iter().map(|result| result.map(follow)).collect()
    }

    /// Those of any loop whose run passed through the file, each with the file of that loop.
    pub fn passing_through(&self) -> impl Iterator<Item = (PathBuf, Observation)> {
        self.stored.iter().flat_map(move |(root, checks)| {
            let records =
                checks.results.values().filter(|it| it.concerns(root, self.source.path()));
            records.map(|record| (record.loop_file(root), record.follow(self.inputs, root)))
        })
    }

    pub(crate) fn outcomes(&self, spans: &[Span]) -> BTreeMap<Span, CheckOutcome> {
        let each = spans.iter().zip(self.observations(spans));
        each.filter_map(|(span, observed)| Some((*span, outcome(&observed?)?))).collect()
    }
}

/// `None` for a run that says nothing about today's loop.
fn outcome(observed: &Observation) -> Option<CheckOutcome> {
    if observed.stale {
        return None;
    }
    let guessed = observed.removable.iter().filter(|it| it.guessed);
    let privates = guessed.map(|it| ObservedPrivate {
        name: it.variable.as_str().into(),
        copy_out: it.by == RemovingRole::Lastprivate,
    });
    match observed.dependences_seen() {
        Some(seen) => Some(CheckOutcome::Dependence(seen)),
        None => observed.is_clean().then(|| CheckOutcome::Clean { privates: privates.collect() }),
    }
}

/// Its paths count from the root if they can.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    observation: Observation,
    /// The loop's file comes first.
    files: Vec<File>,
    /// The loop, and each function that it can have run.
    code: Vec<TextExtent>,
}

impl Record {
    /// `executed` has lines of the user's that were translated, by file.
    pub fn new(
        workspace: &Workspace,
        root: &Path,
        found: &LoopRef,
        mut observation: Observation,
        mut executed: BTreeMap<PathBuf, BTreeSet<u32>>,
    ) -> Self {
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        observation.map_steps(|step| step.file = relative(&step.file));
        let (source, span) = (found.source(), found.get().span);
        let own = executed
            .remove_entry(source.path())
            .unwrap_or((source.path().to_owned(), BTreeSet::new()));
        let (mut files, mut code) = (Vec::new(), vec![extent(0, source, span)]);
        for (path, lines) in std::iter::once(own).chain(executed) {
            let Ok(analysis) = workspace.analyze(&path) else { continue };
            let (file, text) = (files.len(), &analysis.source);
            let others = analysis.functions.iter().filter(|it| file > 0 || !it.span.encloses(span));
            let extents = others.map(|function| extent(file, text, function.span));
            code.extend(
                extents.filter(|it| lines.range(it.start.line..=it.end_line).next().is_some()),
            );
            files.push(File::of(relative(&path), text));
        }
        Self { observation, files, code }
    }

    fn concerns(&self, root: &Path, file: &Path) -> bool {
        self.files.iter().any(|known| root.join(&known.path) == file)
    }

    fn loop_file(&self, root: &Path) -> PathBuf {
        self.files.first().map(|file| root.join(&file.path)).unwrap_or_default()
    }

    /// The observation with absolute paths and today's lines.
    fn follow(&self, inputs: &Inputs, root: &Path) -> Observation {
        let align = |file| {
            let file: &File = file;
            Some(Alignment::new(file, &*inputs.read(&root.join(&file.path)).ok()?))
        };
        let alignments: Vec<_> = self.files.iter().map(align).collect();
        let is_unchanged = |extent: &TextExtent| {
            let alignment = alignments.get(extent.file)?.as_ref()?;
            let (first, length) = (
                alignment.line(extent.start.line)?,
                extent.end_line.checked_sub(extent.start.line)?,
            );
            alignment.is_unchanged(*extent, first, first + length).then_some(())
        };
        let mut observation = self.observation.clone();
        observation.stale = self.code.iter().any(|extent| is_unchanged(extent).is_none());
        observation.map_steps(|step| {
            let file = self.files.iter().position(|file| file.path == step.file);
            let moved = file.and_then(|file| alignments[file].as_ref()?.line(step.line));
            step.line = moved.unwrap_or(step.line);
            step.file = root.join(&step.file);
        });
        observation
    }
}

fn extent(file: usize, source: &SourceFile, span: Span) -> TextExtent {
    TextExtent {
        file,
        start: source.position(span.start),
        end_line: source.position(span.end).line,
    }
}
