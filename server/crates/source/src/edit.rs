//! Splices into a file's bytes.

use std::sync::Arc;

use crate::file::SourceFile;
use crate::span::Span;

/// Replaces the bytes of `span` and leaves every other byte alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub replacement: Vec<u8>,
}

impl Edit {
    pub fn replace(span: Span, replacement: impl Into<Vec<u8>>) -> Self {
        Self { span, replacement: replacement.into() }
    }

    pub fn insert(offset: usize, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(Span::at(offset), text)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileEdit {
    /// The text that the edits were made for.
    pub source: Arc<SourceFile>,
    pub edits: Vec<Edit>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the edit at byte {0} overlaps another or lies outside the file")]
pub struct EditError(usize);

/// Applies edits given in any order. Insertions at one offset keep their order.
pub fn apply_edits(bytes: &[u8], edits: &[Edit]) -> Result<Vec<u8>, EditError> {
    let mut sorted: Vec<&Edit> = edits.iter().collect();
    sorted.sort_by_key(|edit| edit.span);
    let mut result = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for edit in sorted {
        result.extend(bytes.get(copied..edit.span.start).ok_or(EditError(edit.span.start))?);
        result.extend(&edit.replacement);
        copied = edit.span.end;
    }
    result.extend(bytes.get(copied..).ok_or(EditError(copied))?);
    Ok(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_apply_by_position_and_keep_other_bytes() {
        let edits =
            [Edit::replace(Span::new(2, 3), "X"), Edit::insert(2, "1"), Edit::insert(2, "2")];
        assert_eq!(apply_edits(b"a\xE9cd", &edits).unwrap(), b"a\xE912Xd");
    }

    #[test]
    fn overlapping_edits_are_refused() {
        let edits = [Edit::replace(Span::new(0, 2), ""), Edit::replace(Span::new(1, 3), "")];
        assert_eq!(apply_edits(b"abcd", &edits), Err(EditError(1)));
    }
}
