//! Stretches of a source file, as bytes: edited and indented.

use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, SourceFile, Span, apply_edits};

use crate::Refusal;

/// The text of `span`, after edits that lie within it.
pub fn edited(source: &SourceFile, span: Span, edits: &[Edit]) -> Result<Vec<u8>, Refusal> {
    let within = |edit: &Edit| {
        let shifted = || Span::new(edit.span.start - span.start, edit.span.end - span.start);
        span.encloses(edit.span).then(|| Edit::replace(shifted(), edit.replacement.clone()))
    };
    let edits: Option<Vec<_>> = edits.iter().map(within).collect();
    let text = edits.and_then(|edits| apply_edits(source.slice(span), &edits).ok());
    text.ok_or_else(|| Refusal("the changes that the loop needs overlap one another".into()))
}

/// Indents all lines but the first, blank ones, directives at the margin and those in a string.
/// Spaces go after a line's tabs, where they take effect.
pub fn indented(text: &[u8], by: &[u8]) -> Vec<u8> {
    let literals: Vec<_> = tokens(text).filter(|(token, _)| *token == Token::Literal).collect();
    let (mut result, mut offset) = (Vec::new(), 0);
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let is_indented = offset > 0
            && !matches!(line[0], b'\n' | b'\r' | b'#')
            && !literals.iter().any(|(_, span)| span.contains(offset - 1));
        let (tabs, rest) = line.split_at(line.iter().take_while(|byte| **byte == b'\t').count());
        result.extend([tabs, if is_indented { by } else { b"" }, rest].concat());
        offset += line.len();
    }
    result
}
