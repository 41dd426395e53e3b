//! The lines of a makefile, and what each says before anything is expanded.

use looplens_source::{SourceFile, Span};

/// A line with its continuations joined.
#[derive(Clone)]
pub struct LogicalLine {
    /// Without its comment, unless it may be a recipe's, and without the blanks at its end.
    pub span: Span,
    /// With its comment.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assignment {
    pub name: String,
    /// What stands before the `=`: `:`, `+`, `?`, `!` or nothing.
    pub operator: String,
    pub value: String,
    pub is_override: bool,
    pub is_export: bool,
}

pub fn lines_of(source: &SourceFile) -> Vec<LogicalLine> {
    let (mut lines, mut start, mut text) = (Vec::new(), None, String::new());
    for physical in (1..=source.line_count()).filter_map(|number| source.line(number)) {
        let part = source.text(physical);
        let part = part.trim_start_matches('\u{FEFF}');
        text += if start.is_some() { part.trim_start() } else { part };
        let first = *start.get_or_insert(physical.start);
        if (part.len() - part.trim_end_matches('\\').len()) % 2 == 1 {
            text.pop();
            text.truncate(text.trim_end_matches(' ').len());
            text.push(' ');
            continue;
        }
        start = None;
        let whole = source.slice(Span::new(first, physical.end));
        let end = first + whole[..comment_start(whole)].trim_ascii_end().len();
        lines.push(LogicalLine { span: Span::new(first, end), text: std::mem::take(&mut text) });
    }
    lines
}

fn comment_start(text: &[u8]) -> usize {
    let mut marks = outside_references(text).filter(|at| text[*at] == b'#');
    marks.find(|at| !text[..*at].ends_with(b"\\")).unwrap_or(text.len())
}

impl LogicalLine {
    /// Without its comment and the blanks around it.
    pub fn code(&self) -> &str {
        self.text[..comment_start(self.text.as_bytes())].trim()
    }
}

/// The offsets of the bytes that lie in no `$(...)` or `${...}`.
pub fn outside_references(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut next = 0;
    std::iter::from_fn(move || {
        while let [b'$', b'(' | b'{', ..] = text.get(next..)? {
            next += 2 + closing(&text[next + 1..]);
        }
        next += 1;
        (next <= text.len()).then(|| next - 1)
    })
}

/// The offset of the bracket that closes the one with which the text begins, or else its length.
pub fn closing(text: &[u8]) -> usize {
    let (open, close, mut depth) = (text[0], if text[0] == b'(' { b')' } else { b'}' }, 0);
    let is_last = |byte: &u8| {
        depth += i32::from(*byte == open) - i32::from(*byte == close);
        depth == 0
    };
    text.iter().position(is_last).unwrap_or(text.len())
}

/// At the first such mark that lies in no reference.
pub fn split_at(text: &str, mark: u8) -> Option<(&str, &str)> {
    let at = outside_references(text.as_bytes()).find(|at| text.as_bytes()[*at] == mark)?;
    Some((&text[..at], &text[at + 1..]))
}

/// The spans of the words, of which a reference is a part even if it holds blanks.
pub fn word_spans(text: &[u8]) -> Vec<Span> {
    let blanks = outside_references(text).filter(|at| text[*at].is_ascii_whitespace());
    let mut start = 0;
    let spans = blanks
        .chain([text.len()])
        .map(|end| Span::new(std::mem::replace(&mut start, end + 1), end));
    spans.filter(|span| span.start < span.end).collect()
}

pub fn words(text: &str) -> Vec<String> {
    word_spans(text.as_bytes()).into_iter().map(|span| text[span.range()].to_owned()).collect()
}

/// The first word, and the rest.
pub fn keyword(code: &str) -> (&str, &str) {
    let end = code.find([' ', '\t', '(']).unwrap_or(code.len());
    (&code[..end], code[end..].trim_start())
}

impl Assignment {
    pub fn parse(code: &str) -> Option<Self> {
        let (left, value) = split_at(code, b'=')?;
        let name = left.trim_end_matches([':', '+', '?', '!']);
        let mut before = words(name);
        let assignment = Self {
            name: before.pop().filter(|_| split_at(name, b':').is_none())?,
            operator: left[name.len()..].chars().take(1).collect(),
            value: value.trim().replace("\\#", "#"),
            is_override: before.iter().any(|it| it == "override"),
            is_export: before.iter().any(|it| it == "export"),
        };
        let is_modifier = |it: &String| ["override", "export", "private"].contains(&it.as_str());
        before.iter().all(is_modifier).then_some(assignment)
    }
}

/// What the `%` of a pattern stands for in a word. One without `%` must be the word.
pub fn stem<'a>(pattern: &str, word: &'a str) -> Option<&'a str> {
    match pattern.split_once('%') {
        Some((start, end)) => word.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == word).then_some(""),
    }
}

/// The head of the file says that a tool has written it.
pub fn is_generated(source: &SourceFile) -> bool {
    let head = source.text(Span::new(0, source.bytes().len().min(200))).to_lowercase();
    let comments = head.lines().filter(|line| line.starts_with('#'));
    comments.into_iter().any(|it| it.contains("generated") && !it.contains("@configure_input@"))
}
