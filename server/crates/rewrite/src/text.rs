//! Stretches of a source file, as bytes: their lines and words, and how to edit and indent them.

use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, SourceFile, Span, apply_edits};

use crate::fix::Refusal;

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

/// The line that holds `offset`, without its end.
pub fn line_at(source: &SourceFile, offset: usize) -> Span {
    source.line(source.position(offset).line).unwrap_or(Span::at(offset))
}

/// The end of the line if only a comment follows `offset` there, and otherwise `offset`.
pub fn past_comment(source: &SourceFile, offset: usize) -> usize {
    let rest = Span::new(offset, line_at(source, offset).end.max(offset));
    // A word on the next line is the first token only if no comment runs on into it.
    let probe = [source.slice(rest), b"\nx"].concat();
    let is_clear = tokens(&probe).next().is_some_and(|(_, first)| first.start == probe.len() - 1);
    if is_clear { rest.end } else { offset }
}

/// One level of indentation, as the lines of `span` have it.
pub fn indentation_step(source: &SourceFile, span: Span) -> Option<&[u8]> {
    let base = source.indentation(span.start);
    let lines = source.position(span.start).line..=source.position(span.end).line;
    let mut starts = lines.filter_map(|line| source.line(line)).filter(|line| {
        let text = source.slice(*line).trim_ascii();
        text.ends_with(b";") || text.ends_with(b"{") || text.starts_with(b"for")
    });
    starts.find_map(|line| {
        let step = source.indentation(line.start).strip_prefix(base)?;
        (1..=8).contains(&step.len()).then_some(step)
    })
}

/// Joins edits that touch, since an editor may apply those in either order, and drops empty ones.
pub fn merged(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.retain(|edit| edit.span.start < edit.span.end || !edit.replacement.is_empty());
    edits.sort_by_key(|edit| edit.span);
    edits.dedup_by(|next, edit| {
        let touches = edit.span.end == next.span.start;
        if touches {
            edit.span.end = next.span.end;
            edit.replacement.append(&mut next.replacement);
        }
        touches
    });
    edits
}

/// An expression that more can be written around.
pub fn enclosed(expression: &str, is_loose: bool) -> String {
    if is_loose { format!("({expression})") } else { expression.to_owned() }
}

/// The words of a stretch of code, without those that name a member.
pub fn words(code: &[u8]) -> Vec<String> {
    let is_member = |span: &Span| {
        let before = code[..span.start].trim_ascii_end();
        before.ends_with(b"->") || before.ends_with(b".") && !before.ends_with(b"..")
    };
    let words = tokens(code).filter(|(token, span)| *token == Token::Word && !is_member(span));
    words.map(|(_, span)| String::from_utf8_lossy(&code[span.range()]).into_owned()).collect()
}

/// A line end, and the indentation of the line that holds `like`.
pub fn new_line(source: &SourceFile, like: usize) -> Vec<u8> {
    [source.line_end(like).as_bytes(), source.indentation(like)].concat()
}

/// `stem`, or else the first of `stem2`, `stem3` and so on that is not taken.
pub fn unused_name(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|it| format!("{stem}{it}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

pub fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
