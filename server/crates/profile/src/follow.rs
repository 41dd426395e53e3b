//! Follows lines from the text that was surveyed to today's.

use std::ops::Range;

use looplens_source::{ContentHash, SourceFile};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::stored::{File, TextExtent};

/// Indentation and line ends cannot change a time. Bytes outside ASCII are left out too, as an
/// editor's buffer may hold them in another encoding than the file.
pub(crate) fn line_hashes(source: &SourceFile) -> Vec<ContentHash> {
    let hash = |line| {
        let ascii: Vec<u8> = source.slice(line).iter().copied().filter(u8::is_ascii).collect();
        ContentHash::of(ascii.trim_ascii())
    };
    (1..=source.line_count()).filter_map(|line| source.line(line)).map(hash).collect()
}

impl File {
    /// A text to follow, with no times.
    pub fn of(path: std::path::PathBuf, source: &SourceFile) -> Self {
        Self { path, line_hashes: line_hashes(source), lines: Vec::new() }
    }

    pub fn has_changed(&self, today: &SourceFile) -> bool {
        self.line_hashes != line_hashes(today)
    }
}

pub struct Alignment<'a> {
    old: &'a [ContentHash],
    new: Vec<ContentHash>,
    /// For each old line, the new lines that stand in its place.
    places: Vec<Range<u32>>,
}

impl<'a> Alignment<'a> {
    pub fn new(surveyed: &'a File, today: &SourceFile) -> Self {
        let (old, new) = (&surveyed.line_hashes[..], line_hashes(today));
        let mut places = Vec::with_capacity(old.len());
        for change in capture_diff_slices(Algorithm::Patience, old, &new) {
            let (tag, before, after) = change.as_tag_tuple();
            let after = after.start as u32 + 1..after.end as u32 + 1;
            match tag {
                DiffTag::Equal => places.extend(after.map(|line| line..line + 1)),
                _ => places.extend(before.map(|_| after.clone())),
            }
        }
        Self { old, new, places }
    }

    /// Where a line is now, if its text is the same.
    pub fn line(&self, old: u32) -> Option<u32> {
        self.place(old).find(|new| lines(&self.new, *new, *new) == lines(self.old, old, old))
    }

    /// The lines that stand where a line stood. None do if it was deleted.
    pub fn place(&self, old: u32) -> Range<u32> {
        self.places.get((old as usize).wrapping_sub(1)).cloned().unwrap_or_default()
    }

    /// Whether today's lines from `first` to `last` are those of the extent.
    pub fn is_unchanged(&self, extent: TextExtent, first: u32, last: u32) -> bool {
        lines(self.old, extent.start.line, extent.end_line) == lines(&self.new, first, last)
    }

    /// Whether the surveyed text had these lines of today's anywhere.
    pub fn was_surveyed(&self, first: u32, last: u32) -> bool {
        lines(&self.new, first, last)
            .is_some_and(|text| self.old.windows(text.len().max(1)).any(|old| old == text))
    }
}

fn lines(hashes: &[ContentHash], first: u32, last: u32) -> Option<&[ContentHash]> {
    hashes.get((first as usize).checked_sub(1)?..last as usize)
}

#[cfg(test)]
mod tests {
    use looplens_source::Position;

    use super::*;

    #[test]
    fn lines_are_followed_through_insertions_indentation_and_changes() {
        let before = SourceFile::new("a.c", "head\nfor\nbody\nend\ngone\ntail\n");
        let line_hashes = line_hashes(&before);
        let file = File { path: "a.c".into(), line_hashes, lines: vec![] };
        let extent = TextExtent { file: 0, start: Position { line: 2, column: 1 }, end_line: 4 };

        assert!(!file.has_changed(&SourceFile::new(
            "a.c",
            b"\xEF\xBB\xBFhead\xE9\r\nfor\nbody\nend\ngone\ntail\n"
        )));

        let moved =
            SourceFile::new("a.c", "head\r\npragma\r\n  for\r\n  body\r\n  end\r\ntail\r\n");
        let moved = Alignment::new(&file, &moved);
        assert_eq!((moved.line(3), moved.line(5), moved.line(6)), (Some(4), None, Some(6)));
        assert!(moved.is_unchanged(extent, 3, 5));
        assert!(moved.was_surveyed(3, 5) && !moved.was_surveyed(2, 5));

        let edited = Alignment::new(&file, &SourceFile::new("a.c", "head\nwhile\nbody\nend\n"));
        assert_eq!((edited.line(2), edited.place(2)), (None, 2..3));
        assert!(!edited.is_unchanged(extent, 2, 4));
    }
}
