//! Tokens with their lines, and the few patterns that are matched on them.

use looplens_ir::Name;
use looplens_ir::syntax::c_family::MacroKind;
use looplens_source::Span;
use looplens_source::c_text;
pub(crate) use looplens_source::c_text::Token as TokenKind;

#[derive(Clone, Copy)]
pub(crate) struct LineToken {
    pub kind: TokenKind,
    pub span: Span,
    /// The line on which it starts, from 1.
    pub line: u32,
}

/// A number counts as a literal, so that a word is always a name.
pub(crate) fn tokens(bytes: &[u8]) -> Vec<LineToken> {
    each_token(bytes).collect()
}

pub(crate) fn each_token(bytes: &[u8]) -> impl Iterator<Item = LineToken> {
    let (mut line, mut counted) = (1, 0);
    let place = move |(kind, span): (TokenKind, Span)| {
        line += bytes[counted..span.start].iter().filter(|byte| **byte == b'\n').count() as u32;
        counted = span.start;
        let kind = if bytes[span.start].is_ascii_digit() { TokenKind::Literal } else { kind };
        LineToken { kind, span, line }
    };
    c_text::tokens(bytes).map(place)
}

/// The index just past the bracket that closes the one at `open`.
pub(crate) fn past_parentheses(bytes: &[u8], tokens: &[LineToken], open: usize) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match &bytes[token.span.range()] {
            b"(" => depth += 1,
            b")" if depth > 1 => depth -= 1,
            b")" if depth == 1 => return Some(index + 1),
            _ if depth == 0 => return None,
            _ => {}
        }
    }
    None
}

/// The words and marks of a directive after its `#`.
pub(crate) fn words(directive: &[u8]) -> Vec<String> {
    let inner = &directive[1..];
    each_token(inner).map(|it| String::from_utf8_lossy(&inner[it.span.range()]).into()).collect()
}

/// The macro that a line defines, unless it stands for its own name.
pub(super) fn defined_macro(line: &[u8]) -> Option<(Name, MacroKind)> {
    let rest = line.strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"define")?;
    let name = c_text::tokens(rest).next()?.1;
    let (name, after) = (&rest[name.range()], &rest[name.end..]);
    let kind = if after.starts_with(b"(") { MacroKind::Function } else { MacroKind::Object };
    (after.trim_ascii() != name).then(|| (String::from_utf8_lossy(name).into(), kind))
}
