//! Stored checks: they follow the code as its lines move, and go stale when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looplens_profile::{Alignment, Extent, File};
use looplens_source::{SourceFile, Span};
use serde::{Deserialize, Serialize};

use super::Observation;
use crate::Workspace;
use crate::scratch::LoopRef;
use crate::store::{LoopResults, Stored};
use crate::workspace::inputs::Inputs;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checks {
    pub results: LoopResults<Record>,
}

impl Stored for Checks {
    const FILE: &str = "checks.json";
    const VERSION: u32 = 1;
}

/// Its paths count from the root if they can.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    observation: Observation,
    /// The loop's file comes first.
    files: Vec<File>,
    /// The loop, and each function that it can have run.
    code: Vec<Extent>,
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

    pub fn concerns(&self, root: &Path, file: &Path) -> bool {
        self.files.iter().any(|known| root.join(&known.path) == file)
    }

    pub fn loop_file(&self, root: &Path) -> PathBuf {
        self.files.first().map(|file| root.join(&file.path)).unwrap_or_default()
    }

    /// The observation with absolute paths and today's lines.
    pub fn follow(&self, inputs: &Inputs, root: &Path) -> Observation {
        let align = |file| {
            let file: &File = file;
            Some(Alignment::new(file, &*inputs.read(&root.join(&file.path)).ok()?))
        };
        let alignments: Vec<_> = self.files.iter().map(align).collect();
        let is_unchanged = |extent: &Extent| {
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

fn extent(file: usize, source: &SourceFile, span: Span) -> Extent {
    Extent { file, start: source.position(span.start), end_line: source.position(span.end).line }
}
