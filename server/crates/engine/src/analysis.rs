//! What is known about one file without running anything.

use std::sync::Arc;

use looplens_depend::Verdict;
use looplens_rewrite::Fix;
use looplens_source::{SourceFile, Span};
use serde::Serialize;

#[derive(Debug)]
pub struct FileAnalysis {
    /// The text that every span counts in.
    pub source: Arc<SourceFile>,
    /// In the order of the text, so each before those nested in it.
    pub loops: Vec<AnalyzedLoop>,
    pub functions: Vec<AnalyzedFunction>,
    pub diagnostics: Vec<Diagnostic>,
    /// What limited the analysis, each with its cause and cure: a missing header, a syntax error.
    pub notes: Vec<String>,
}

impl FileAnalysis {
    /// The fix for a diagnostic, with its loop, where `line` is the diagnostic's, the pragma's or the loop's.
    pub fn mend_at(&self, line: u32) -> Option<(&AnalyzedLoop, &Fix)> {
        let line_of = |offset| self.source.position(offset).line;
        self.diagnostics.iter().find_map(|diagnostic| {
            let fix = diagnostic.fix.as_ref()?;
            let pragma = fix.files.first()?.edits.first()?.span;
            let found = self.loops.iter().find(|found| found.span.start >= pragma.end)?;
            let is_named = (line_of(pragma.start)..=line_of(found.span.start)).contains(&line)
                || line_of(diagnostic.span.start) == line;
            is_named.then_some((found, fix))
        })
    }

    pub(crate) fn new(source: Arc<SourceFile>) -> Self {
        let (loops, functions, diagnostics, notes) = Default::default();
        Self { source, loops, functions, diagnostics, notes }
    }
}

#[derive(Debug)]
pub struct AnalyzedFunction {
    pub name: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct AnalyzedLoop {
    /// From the keyword, or the start of an iterator chain, to the end of the body.
    pub span: Span,
    pub function: String,
    pub verdict: Verdict,
    /// The verdict as a lens gives it: "independent iterations", "unknown: calls f()".
    pub summary: String,
    /// The loop has an OpenMP pragma or is a rayon call.
    pub is_parallel: bool,
    pub reasons: Vec<LoopReason>,
    pub conditions: Vec<String>,
    pub reductions: Vec<LoopReduction>,
    pub privates: Vec<String>,
    pub hints: Vec<Hint>,
    /// The safest first.
    pub fixes: Vec<Fix>,
    /// Why a loop that could run in parallel has no fix.
    pub no_fix: Option<String>,
}

#[derive(Debug)]
pub struct LoopReason {
    pub message: String,
    /// What would free the loop.
    pub advice: Option<String>,
    pub variable: Option<String>,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LoopReduction {
    pub variable: String,
    pub operator: &'static str,
}

/// A variable's role, shown after its name: `reduction(+)`, `private`, `carried`.
#[derive(Debug)]
pub struct Hint {
    pub offset: usize,
    pub label: String,
}

/// A real fault in the user's code.
#[derive(Debug)]
pub struct Diagnostic {
    pub span: Span,
    pub code: &'static str,
    pub message: String,
    pub fix: Option<Fix>,
}
