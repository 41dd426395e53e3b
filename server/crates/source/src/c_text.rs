//! Splits C and C++ text into tokens, for code that must tell words from comments and strings.

use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// An identifier, a keyword or the digits of a number.
    Word,
    /// A string or a character.
    Literal,
    /// From `#` to the end of the line, continuations included.
    Directive,
    /// One byte of punctuation.
    Mark,
}

/// The tokens of `text`, without its blanks and comments.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = (Token, Span)> {
    let mut end = if text.starts_with(crate::file::BYTE_ORDER_MARK) { 3 } else { 0 };
    std::iter::from_fn(move || {
        loop {
            let start = end;
            let (token, length) = next(text.get(start..).filter(|rest| !rest.is_empty())?);
            end += length;
            if let Some(token) = token {
                return Some((token, Span::new(start, end)));
            }
        }
    })
}

/// An `#if` begins or ends within the text, and its other end lies outside.
pub fn is_cut_by_condition(text: &[u8]) -> bool {
    let directives = tokens(text).filter(|(token, _)| *token == Token::Directive);
    let mut depth = 0;
    for name in directives.map(|(_, span)| text[span.range()][1..].trim_ascii_start()) {
        depth += i32::from(name.starts_with(b"if")) - i32::from(name.starts_with(b"endif"));
        if depth < 0 {
            break;
        }
    }
    depth != 0
}

/// Where `word` stands as a token of its own.
pub fn occurrences(text: &[u8], word: &str) -> impl Iterator<Item = Span> {
    tokens(text).map(|(_, span)| span).filter(|span| &text[span.range()] == word.as_bytes())
}

fn next(rest: &[u8]) -> (Option<Token>, usize) {
    match rest {
        [b'/', b'/', ..] => (None, line_length(rest, false)),
        [b'/', b'*', inside @ ..] => (None, 2 + length_through(inside, b"*/")),
        [b'#', ..] => (Some(Token::Directive), line_length(rest, true)),
        [b'"' | b'\'', ..] => (Some(Token::Literal), quoted_length(rest)),
        [blank, ..] if blank.is_ascii_whitespace() || *blank == b'\\' => (None, 1),
        _ => match word_length(rest) {
            0 => (Some(Token::Mark), 1),
            length if rest[length - 1] == b'R' && rest.get(length) == Some(&b'"') => {
                (Some(Token::Literal), length + raw_string_length(&rest[length..]))
            }
            length => (Some(Token::Word), length),
        },
    }
}

fn word_length(text: &[u8]) -> usize {
    let is_number = text[0].is_ascii_digit();
    let belongs = |byte: &&u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | 0x80..)
            || (is_number && **byte == b'\'')
    };
    text.iter().take_while(belongs).count()
}

fn length_through(text: &[u8], end: &[u8]) -> usize {
    text.windows(end.len()).position(|window| window == end).map_or(text.len(), |at| at + end.len())
}

fn line_length(text: &[u8], has_comments: bool) -> usize {
    let mut at = 0;
    loop {
        at += match &text[at..] {
            [] | [b'\n', ..] | [b'\r', b'\n', ..] => return at,
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            rest @ [b'"', ..] if has_comments => quoted_length(rest),
            rest @ [b'/', b'/' | b'*', ..] if has_comments => next(rest).1,
            _ => 1,
        };
    }
}

/// A literal that is not closed ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match &text[at..] {
            [] | [b'\n', ..] => return at,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', _, ..] => 2,
            [byte, ..] if *byte == text[0] => return at + 1,
            _ => 1,
        };
    }
}

fn raw_string_length(text: &[u8]) -> usize {
    match text.iter().take(18).position(|byte| *byte == b'(') {
        Some(open) => length_through(text, &[b")", &text[1..open], b"\""].concat()),
        None => quoted_length(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_literals_and_directives_hide_their_words() {
        let text = "#if a /* \n */ \\\r\n b\r\nx/*y*/=\"\\\"z\"+1'0;// w\nR\"d()\")d\"'\"'/*";
        let found: Vec<_> = tokens(text.as_bytes()).map(|(_, span)| &text[span.range()]).collect();
        let directive = "#if a /* \n */ \\\r\n b";
        assert_eq!(
            found,
            [directive, "x", "=", "\"\\\"z\"", "+", "1'0", ";", "R\"d()\")d\"", "'\"'"]
        );
    }
}
