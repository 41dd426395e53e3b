//! Carries what was found for a function to the place that an edit elsewhere has moved it to.
//!
//! Edits are never carried. Whatever points outside the function is not either: then it is judged again.

use looplens_rewrite::Fix;
use looplens_source::{ContentHash, Span};

use crate::analyzed::{AnalyzedLoop, Diagnostic};
use crate::describe::Described;

/// Where a function with loops stands. Its closures and its instantiations share the place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FunctionText {
    /// From the start of its first line.
    pub span: Span,
    pub lines: (u32, u32),
    pub text: ContentHash,
}

/// Messages name a line in this way alone.
const BEFORE_NUMBER: &str = "line ";

pub(super) struct Shift {
    from: FunctionText,
    pub to: FunctionText,
}

impl Shift {
    /// `None` if a message could quote something of the function's `text` that reads as a line's number.
    pub fn new(from: FunctionText, to: FunctionText, text: &[u8]) -> Option<Self> {
        let mut after =
            memchr::memmem::find_iter(text, BEFORE_NUMBER).map(|at| at + BEFORE_NUMBER.len());
        let is_plain =
            from.lines == to.lines || !after.any(|at| text.get(at).is_some_and(u8::is_ascii_digit));
        is_plain.then_some(Self { from, to })
    }

    pub fn none(place: FunctionText) -> Self {
        Self { from: place, to: place }
    }

    pub fn of_function(&self, Described { loops, diagnostics }: &Described) -> Option<Described> {
        Some(Described {
            loops: loops.iter().map(|it| self.of_loop(it)).collect::<Option<_>>()?,
            diagnostics: diagnostics.iter().map(|it| self.of_fault(it)).collect::<Option<_>>()?,
        })
    }

    fn of_loop(&self, found: &AnalyzedLoop) -> Option<AnalyzedLoop> {
        let mut found = AnalyzedLoop { span: self.of_span(found.span)?, ..found.clone() };
        let mut texts = vec![&mut found.summary];
        for reason in &mut found.reasons {
            reason.spans =
                reason.spans.iter().map(|it| self.of_span(*it)).collect::<Option<_>>()?;
            texts.extend([&mut reason.message].into_iter().chain(&mut reason.advice));
        }
        for hint in &mut found.hints {
            hint.offset = self.of_span(Span::at(hint.offset))?.start;
        }
        texts.extend(found.conditions.iter_mut().chain(&mut found.no_fix));
        texts.extend(found.fixes.iter_mut().chain(&mut found.transformations).map(without_edits));
        texts.extend(found.promising.iter_mut().map(|(_, why)| why));
        texts.into_iter().try_for_each(|text| self.renumber(text))?;
        found.refusals.clear();
        found.work = Default::default();
        Some(found)
    }

    fn of_fault(&self, fault: &Diagnostic) -> Option<Diagnostic> {
        let mut fault = Diagnostic { span: self.of_span(fault.span)?, ..fault.clone() };
        self.renumber(&mut fault.message)?;
        fault.fix.iter_mut().try_for_each(|fix| self.renumber(without_edits(fix)))?;
        Some(fault)
    }

    fn of_span(&self, span: Span) -> Option<Span> {
        let moved = |offset| offset - self.from.span.start + self.to.span.start;
        self.from.span.encloses(span).then(|| Span::new(moved(span.start), moved(span.end)))
    }

    fn renumber(&self, text: &mut String) -> Option<()> {
        let (first, last) = self.from.lines;
        let mut pieces = text.split(BEFORE_NUMBER);
        let mut renumbered = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
            renumbered += BEFORE_NUMBER;
            if rest.len() < piece.len() {
                let line = piece[..piece.len() - rest.len()].parse().ok();
                let line: u32 = line.filter(|line| (first..=last).contains(line))?;
                renumbered += &(line - first + self.to.lines.0).to_string();
            }
            renumbered += rest;
        }
        *text = renumbered;
        Some(())
    }
}

/// Gives the title.
fn without_edits(fix: &mut Fix) -> &mut String {
    fix.files = Vec::new();
    &mut fix.title
}
