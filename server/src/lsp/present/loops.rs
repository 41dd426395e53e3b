//! Which loop a place in the text means.

use looplens_analysis::{AnalyzedLoop, FileAnalysis};
use looplens_rewrite::Fix;
use looplens_source::Span;

/// A loop's first line, from its keyword on.
pub fn header(analysis: &FileAnalysis, found: &AnalyzedLoop) -> Span {
    let line = analysis.source.line(analysis.source.position(found.span.start).line);
    Span::new(found.span.start, line.map_or(found.span.end, |l| l.end.min(found.span.end)))
}

/// The edit to the build that wakes the loop's pragma, if that is ignored.
pub fn waking_fix<'a>(analysis: &'a FileAnalysis, found: &AnalyzedLoop) -> Option<&'a Fix> {
    let mend = analysis.mend_at(analysis.source.position(found.span.start).line);
    mend.filter(|_| found.is_ignored).map(|(_, fix)| fix)
}

/// The loops that a cursor can mean, as indices, the likeliest first: those that start on its
/// line, or else those around it from the inside out.
pub fn at_cursor(analysis: &FileAnalysis, offset: usize) -> Vec<usize> {
    let line_of = |offset| analysis.source.position(offset).line;
    let loops = || analysis.loops.iter().map(|found| found.span).enumerate();
    let (mut before, after): (Vec<_>, Vec<_>) = loops()
        .filter(|(_, span)| line_of(span.start) == line_of(offset))
        .partition(|(_, span)| span.start <= offset);
    if before.is_empty() && after.is_empty() {
        before = loops().filter(|(_, span)| span.encloses(Span::at(offset))).collect();
    }
    before.into_iter().rev().chain(after).map(|(index, _)| index).collect()
}
