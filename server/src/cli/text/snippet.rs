//! Quotes source lines with parts of them underlined, such as both ends of a dependence.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use looplens_source::{SourceFile, Span};

use super::style::{DIM, GUTTER, printable};

/// Longer lines are generated code, and underlining them would fill the screen.
const MOST_LINE_BYTES: usize = 300;

/// Each span has a label. The last is the one to look at first.
pub fn write_snippet(
    out: &mut impl Write,
    source: &SourceFile,
    marks: &[(Span, &str)],
) -> io::Result<()> {
    let line_of = |offset| source.position(offset).line;
    let first = marks.iter().map(|(span, _)| line_of(span.start)).min();
    let last = marks.iter().map(|(span, _)| line_of(span.end)).max();
    let Some((first, last)) = first.zip(last) else { return Ok(()) };
    let is_long = |line| source.line(line).is_some_and(|it| it.range().len() > MOST_LINE_BYTES);
    if (first..=last).any(is_long) {
        return Ok(());
    }
    let [start, end] = [first, last].map(|line| source.line(line).unwrap_or_default());
    // A byte that is not UTF-8 grows when it is shown, so offsets are counted in the shown text.
    let shown_until = |offset: usize| {
        let text = source.text(Span::new(start.start, offset.clamp(start.start, end.end)));
        text.replace(|it: char| it.is_control() && it != '\n' && it != '\t', "")
    };
    let annotations = marks.iter().enumerate().map(|(position, (span, label))| {
        let is_last = position + 1 == marks.len();
        let kind = if is_last { AnnotationKind::Primary } else { AnnotationKind::Context };
        kind.span(shown_until(span.start).len()..shown_until(span.end).len())
            .label(printable(label))
    });
    let snippet =
        Snippet::source(shown_until(end.end)).line_start(first as usize).annotations(annotations);
    let group = Group::with_level(Level::ERROR).element(snippet);
    let margin = GUTTER.saturating_sub(last.to_string().len());
    let rendered = Renderer::styled().line_num(DIM).render(&[group]);
    rendered.lines().try_for_each(|line| writeln!(out, "{:margin$}{line}", ""))
}
