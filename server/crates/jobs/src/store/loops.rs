//! Stored results that belong to loops, and follow them as lines move.

use std::path::Path;

use looplens_analysis::LoopRef;
use looplens_profile::{Alignment, File, TextExtent};
use looplens_source::{SourceFile, Span};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ByLoop<T> {
    /// The text that each result was made for. A path counts from the root if it can.
    files: Vec<File>,
    loops: Vec<(TextExtent, T)>,
}

impl<T> Default for ByLoop<T> {
    fn default() -> Self {
        Self { files: Vec::new(), loops: Vec::new() }
    }
}

pub(crate) struct LoopResult<'a, T> {
    /// The folder that has the `.looplens/` in which it was found.
    pub root: &'a Path,
    pub value: &'a T,
    /// The loop's own text has changed since.
    pub is_stale: bool,
}

/// The results of one file, in today's text.
struct Placed<'a, T> {
    source: &'a SourceFile,
    results: &'a ByLoop<T>,
    /// For each stored text of the file, by its index.
    alignments: Vec<(usize, Alignment<'a>)>,
}

impl<T> ByLoop<T> {
    /// Takes the place of the loop's earlier result.
    pub fn set(&mut self, root: &Path, found: &LoopRef, value: T) {
        let (source, span) = (found.source(), found.get().span);
        if let Some((earlier, _)) = self.in_file(root, source).find(span) {
            self.loops.remove(earlier);
        }
        let path = source.path().strip_prefix(root).unwrap_or(source.path());
        let text = File::of(path.to_owned(), source);
        let is_unused = |file: usize| self.loops.iter().all(|(extent, _)| extent.file != file);
        let same = self.files.iter().position(|known| *known == text);
        let file = same
            .or((0..self.files.len()).find(|file| is_unused(*file)))
            .unwrap_or(self.files.len());
        self.files.splice(file..(file + 1).min(self.files.len()), [text]);
        self.loops.push((extent_of(file, source, span), value));
    }

    pub fn forget(&mut self, root: &Path, path: &Path) {
        self.loops.retain(|(extent, _)| {
            self.files.get(extent.file).is_some_and(|it| root.join(&it.path) != path)
        });
    }

    fn in_file<'a>(&'a self, root: &Path, source: &'a SourceFile) -> Placed<'a, T> {
        let texts =
            self.files.iter().enumerate().filter(|(_, it)| root.join(&it.path) == source.path());
        let alignments = texts.map(|(index, text)| (index, Alignment::new(text, source))).collect();
        Placed { source, results: self, alignments }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.loops.iter().map(|(_, value)| value)
    }

    /// The files that have results, some perhaps twice.
    pub fn paths(&self, root: &Path) -> impl Iterator<Item = std::path::PathBuf> {
        self.files.iter().map(move |file| root.join(&file.path))
    }
}

/// The newest result for the loop at each span. `stored` has the newest first, each with its root.
pub(crate) fn newest_results<'a, T>(
    stored: impl Iterator<Item = (&'a Path, &'a ByLoop<T>)>,
    source: &'a SourceFile,
    spans: &[Span],
) -> Vec<Option<LoopResult<'a, T>>> {
    let placed: Vec<_> = stored.map(|(root, it)| (root, it.in_file(root, source))).collect();
    let newest = |span: &Span| {
        placed.iter().find_map(|(root, placed)| {
            let (index, is_stale) = placed.find(*span)?;
            Some(LoopResult { root, value: &placed.results.loops[index].1, is_stale })
        })
    };
    spans.iter().map(newest).collect()
}

impl<T> Placed<'_, T> {
    fn find(&self, span: Span) -> Option<(usize, bool)> {
        let today = extent_of(0, self.source, span);
        let line = today.start.line;
        let matches = self.results.loops.iter().enumerate().filter_map(|(index, (extent, _))| {
            let (_, alignment) = self.alignments.iter().find(|(file, _)| *file == extent.file)?;
            let place = alignment.place(extent.start.line);
            let is_stale = !alignment.is_unchanged(*extent, line, today.end_line);
            let is_here = place.contains(&line) && extent.start.column == today.start.column;
            is_here.then_some((is_stale, extent.start.line.abs_diff(line), index))
        });
        matches.min().map(|(is_stale, _, index)| (index, is_stale))
    }
}

/// Its column counts from the end of the indentation, which may change.
fn extent_of(file: usize, source: &SourceFile, span: Span) -> TextExtent {
    let mut start = source.position(span.start);
    start.column -= source.indentation(span.start).len() as u32;
    TextExtent { file, start, end_line: source.position(span.end).line }
}
