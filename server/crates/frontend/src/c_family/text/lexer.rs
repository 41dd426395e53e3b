//! Splits C or C++ bytes into tokens and directives, without preprocessing them.

use looplens_source::Span;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Word,
    /// A number, a string or a character.
    Literal,
    /// One byte of punctuation.
    Mark,
    /// A whole `#` line, with its continuations.
    Directive,
}

#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Span,
    /// The line on which it starts, from 1.
    pub line: u32,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub(crate) fn tokens(bytes: &[u8]) -> Vec<Token> {
    let mut found = Vec::new();
    let mut at = if bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let (mut line, mut opens_line) = (1, true);
    while at < bytes.len() {
        let (kind, length) = next(&bytes[at..], opens_line);
        found.extend(kind.map(|kind| Token { kind, span: Span::new(at, at + length), line }));
        opens_line = bytes[at] == b'\n' || opens_line && kind.is_none();
        line += bytes[at..at + length].iter().filter(|byte| **byte == b'\n').count() as u32;
        at += length;
    }
    found
}

/// The kind and the length of what `rest` begins with; blanks and comments have no kind.
fn next(rest: &[u8], opens_line: bool) -> (Option<Kind>, usize) {
    match rest {
        [b'/', b'/', ..] => (None, line_length(rest)),
        [b'/', b'*', ..] => (None, 2 + through(&rest[2..], b"*/")),
        [b'#', ..] if opens_line => (Some(Kind::Directive), directive_length(rest)),
        [b'"' | b'\'', ..] => (Some(Kind::Literal), quoted_length(rest)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let goes_on = |pair: &[u8]| {
                is_word(pair[1])
                    || matches!(pair, [_, b'.' | b'\''] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
            };
            (Some(Kind::Literal), 1 + rest.windows(2).take_while(|pair| goes_on(pair)).count())
        }
        [first, ..] if is_word(*first) => {
            let length = rest.iter().take_while(|byte| is_word(**byte)).count();
            match (&rest[..length], &rest[length..]) {
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', raw @ ..]) => {
                    let delimiter =
                        &raw[..raw.iter().take_while(|byte| **byte != b'(').count().min(16)];
                    (
                        Some(Kind::Literal),
                        length + 1 + through(raw, &[b")", delimiter, b"\""].concat()),
                    )
                }
                (b"L" | b"u" | b"U" | b"u8", quoted @ [b'"' | b'\'', ..]) => {
                    (Some(Kind::Literal), length + quoted_length(quoted))
                }
                _ => (Some(Kind::Word), length),
            }
        }
        [b' ' | b'\t'..=b'\r' | b'\\', ..] => (None, 1),
        _ => (Some(Kind::Mark), 1),
    }
}

/// The length up to and with the first `end`, or of all the bytes.
fn through(bytes: &[u8], end: &[u8]) -> usize {
    bytes
        .windows(end.len())
        .position(|window| window == end)
        .map_or(bytes.len(), |at| at + end.len())
}

/// The length up to the first line end that no backslash continues.
fn line_length(bytes: &[u8]) -> usize {
    let ends = |at: &usize| {
        bytes[*at] == b'\n' && !matches!(bytes[..*at], [.., b'\\'] | [.., b'\\', b'\r'])
    };
    let length = (0..bytes.len()).find(ends).unwrap_or(bytes.len());
    length - usize::from(bytes[..length].ends_with(b"\r"))
}

/// A directive goes on past a line end that lies in a comment.
fn directive_length(bytes: &[u8]) -> usize {
    let (mut at, mut end) = (1, line_length(bytes));
    while at < end {
        at += next(&bytes[at..], false).1;
        if at > end {
            end = at + line_length(&bytes[at..]);
        }
    }
    end
}

/// An unfinished quotation ends with its line.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match bytes[at.min(bytes.len())..] {
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [] | [b'\n' | b'\r', ..] => return at.min(bytes.len()),
            [byte, ..] if byte == bytes[0] => return at + 1,
            _ => at += 1,
        }
    }
}

/// The index just past the bracket that closes the one at `open`.
pub(crate) fn past_parentheses(bytes: &[u8], tokens: &[Token], open: usize) -> Option<usize> {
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
    tokens(inner)
        .iter()
        .map(|token| String::from_utf8_lossy(&inner[token.span.range()]).into_owned())
        .collect()
}
