//! Between the offsets of a file's bytes and the editor's lines and characters.

use looplens_source::{Position, SourceFile, Span};
use tower_lsp_server::ls_types as lsp;

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
}

impl Encoding {
    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
        }
    }
}

/// A file's text as the editor counts in it.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    source: &'a SourceFile,
    encoding: Encoding,
    /// An editor that sends a byte order mark counts it. One that reads the file drops it.
    is_from_editor: bool,
}

impl<'a> Text<'a> {
    pub fn open(source: &'a SourceFile, encoding: Encoding) -> Self {
        Self { source, encoding, is_from_editor: true }
    }

    pub fn saved(source: &'a SourceFile, encoding: Encoding) -> Self {
        Self { source, encoding, is_from_editor: false }
    }

    fn line(self, index: u32) -> Option<Span> {
        let line = self.source.line(index.checked_add(1)?)?;
        Some(if index == 0 && self.is_from_editor { Span::new(0, line.end) } else { line })
    }

    pub fn position(self, offset: usize) -> lsp::Position {
        let Position { line, .. } = self.source.position(offset);
        let span = self.line(line - 1).unwrap_or_default();
        let before = self.source.text(Span::new(span.start, offset.clamp(span.start, span.end)));
        let character: usize = before.chars().map(|c| self.encoding.width(c)).sum();
        lsp::Position::new(line - 1, character as u32)
    }

    pub fn range(self, span: Span) -> lsp::Range {
        lsp::Range::new(self.position(span.start), self.position(span.end))
    }

    /// A position past the end of its line, or of the file, stands for that end.
    pub fn offset(self, position: lsp::Position) -> usize {
        let Some(line) = self.line(position.line) else { return self.source.bytes().len() };
        let mut counted = 0;
        let text = self.source.text(line);
        let reached = text.char_indices().find(|(_, character)| {
            counted += self.encoding.width(*character);
            counted > position.character as usize
        });
        reached.map_or(line.end, |(index, _)| line.start + index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(line: u32, character: u32) -> lsp::Position {
        lsp::Position::new(line, character)
    }

    #[test]
    fn characters_count_in_the_agreed_units() {
        let source = SourceFile::new("a.c", "a\r\n/*é😀*/for\r\n");
        let keyword = 13;
        for (encoding, character) in [(Encoding::Utf8, 10), (Encoding::Utf16, 7)] {
            let text = Text::open(&source, encoding);
            assert_eq!(text.position(keyword), at(1, character));
            assert_eq!(text.offset(at(1, character)), keyword);
        }
    }

    #[test]
    fn a_byte_order_mark_counts_only_if_the_editor_sent_it() {
        let source = SourceFile::new("a.c", "\u{FEFF}for");
        assert_eq!(Text::open(&source, Encoding::Utf16).position(3), at(0, 1));
        assert_eq!(Text::open(&source, Encoding::Utf16).offset(at(0, 1)), 3);
        assert_eq!(Text::saved(&source, Encoding::Utf16).position(3), at(0, 0));
    }

    #[test]
    fn positions_outside_the_text_are_held_to_it() {
        let source = SourceFile::new("a.c", "😀b\r\nc");
        let text = Text::open(&source, Encoding::Utf16);
        assert_eq!(text.offset(at(0, 1)), 0);
        assert_eq!(text.offset(at(0, 99)), 5);
        assert_eq!(text.offset(at(u32::MAX, u32::MAX)), 8);
    }
}
