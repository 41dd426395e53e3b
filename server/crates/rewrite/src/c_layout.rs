//! How a C or C++ file is laid out, for the fixes that add statements to it.

use looplens_source::c_text::tokens;
use looplens_source::{Edit, SourceFile, Span};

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
