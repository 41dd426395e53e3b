//! A file's bytes with its line index.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::span::Span;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

impl Language {
    /// The language that a file's extension names. A `.h` file counts as C++.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "h" | "H" | "hh" | "hpp" | "HPP" | "hxx" | "inl" | "ipp" | "tpp" => Some(Self::Cpp),
            "rs" => Some(Self::Rust),
            _ => is_translation_unit(path).then_some(Self::Cpp),
        }
    }
}

/// A C or C++ file that is compiled, and not included.
pub fn is_translation_unit(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    matches!(extension, Some("c" | "C" | "cc" | "cpp" | "CPP" | "cxx" | "c++"))
}

/// Resolves `..` in the text of a path, so that one file has one name.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        if !(component == Component::ParentDir && result.file_name().is_some() && result.pop()) {
            result.push(component);
        }
    }
    result
}

/// A hash of bytes that is the same in every release, so that it can be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContentHash(u64);

impl ContentHash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(bytes))
    }
}

impl std::fmt::Display for ContentHash {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// A line and a column, both from 1. Columns count bytes, as compilers and DWARF do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    path: PathBuf,
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub fn new(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let first = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let after_newlines =
            bytes.iter().enumerate().filter(|(_, b)| **b == b'\n').map(|(i, _)| i + 1);
        let line_starts = std::iter::once(first).chain(after_newlines).collect();
        Self { path: path.into(), bytes, line_starts }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn hash(&self) -> ContentHash {
        ContentHash::of(&self.bytes)
    }

    pub fn slice(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }

    /// The span's text, for display only: edits use [`Self::slice`].
    pub fn text(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(self.slice(span))
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|start| *start <= offset).max(1);
        let column = offset.saturating_sub(self.line_starts[line - 1]) + 1;
        Position { line: line as u32, column: column as u32 }
    }

    /// The offset of a position, held to the end of its line.
    pub fn offset(&self, position: Position) -> Option<usize> {
        let line = self.line(position.line)?;
        Some((line.start + position.column.saturating_sub(1) as usize).min(line.end))
    }

    /// A line without its line end, and without the byte order mark.
    pub fn line(&self, line: u32) -> Option<Span> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        let end = self.line_starts.get(line as usize).map_or(self.bytes.len(), |next| next - 1);
        let carriage_return = self.bytes[start..end].ends_with(b"\r");
        Some(Span::new(start, end - usize::from(carriage_return)))
    }

    /// The blanks that open the line of `offset`.
    pub fn indentation(&self, offset: usize) -> &[u8] {
        let line = &self.bytes[self.line_starts[self.position(offset).line as usize - 1]..];
        &line[..line.iter().take_while(|b| matches!(b, b' ' | b'\t')).count()]
    }

    /// The line end in use at `offset`.
    pub fn line_end(&self, offset: usize) -> &'static str {
        let next_line = (self.position(offset).line as usize).min(self.line_starts.len() - 1);
        if self.bytes[..self.line_starts[next_line]].ends_with(b"\r\n") { "\r\n" } else { "\n" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_and_carriage_returns_are_not_part_of_a_line() {
        let file = SourceFile::new("a.c", b"\xEF\xBB\xBFint a;\r\n\tint b;".to_vec());
        assert_eq!(file.text(file.line(1).unwrap()), "int a;");
        assert_eq!(file.position(3), Position { line: 1, column: 1 });
        assert_eq!(file.offset(Position { line: 2, column: 2 }), Some(12));
        assert_eq!(file.indentation(14), b"\t");
        assert_eq!(file.line_end(14), "\r\n");
        assert_eq!(file.line(3), None);
    }
}
