//! What is known about one file without running anything.

pub(crate) mod c_family;
mod carry;
pub(crate) mod findings;
pub(crate) mod parts;
pub(crate) mod rust;
pub(crate) mod strides;
pub(crate) mod transformations;

use std::sync::Arc;

use looplens_depend::Verdict;
use looplens_model::Work;
use looplens_rewrite::Fix;
use looplens_source::{Language, SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

use crate::check::{DependenceMark, Observation};
use crate::{Bound, Prediction};

#[derive(Debug)]
pub struct FileAnalysis {
    /// The text that every span counts in.
    pub source: Arc<SourceFile>,
    /// In the order of the text, so each before those nested in it.
    pub loops: Vec<AnalyzedLoop>,
    pub functions: Vec<AnalyzedFunction>,
    /// The calls that pass messages, in the order of the text.
    pub calls: Vec<AnalyzedCall>,
    /// Those of an OpenCL file, which has no loops or functions here.
    pub kernels: Vec<crate::opencl::AnalyzedKernel>,
    pub diagnostics: Vec<Diagnostic>,
    pub dependence_marks: Vec<DependenceMark>,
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
        Self {
            source,
            loops,
            functions,
            kernels: Vec::new(),
            calls: Vec::new(),
            dependence_marks: Vec::new(),
            diagnostics,
            notes,
        }
    }
}

/// One loop of an analysis, which it keeps alive.
#[derive(Clone, Debug)]
pub struct LoopRef {
    pub analysis: Arc<FileAnalysis>,
    pub index: usize,
}

/// A fix, with the loop or the call that it is for.
#[derive(Clone, Debug)]
pub struct PlacedFix {
    pub analysis: Arc<FileAnalysis>,
    pub span: Span,
    pub fix: Fix,
}

impl PartialEq for LoopRef {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.source().path() == other.source().path()
    }
}

impl LoopRef {
    pub fn get(&self) -> &AnalyzedLoop {
        &self.analysis.loops[self.index]
    }

    pub fn source(&self) -> &Arc<SourceFile> {
        &self.analysis.source
    }

    pub fn line(&self) -> u32 {
        self.source().position(self.get().span.start).line
    }

    pub(crate) fn is_rust(&self) -> bool {
        Language::of(self.source().path()) == Some(Language::Rust)
    }
}

impl PlacedFix {
    pub fn new(found: &LoopRef, fix: &Fix) -> Self {
        Self { analysis: found.analysis.clone(), span: found.get().span, fix: fix.clone() }
    }

    pub fn line(&self) -> u32 {
        self.analysis.source.position(self.span.start).line
    }

    pub fn found(&self) -> Option<LoopRef> {
        let index = self.analysis.loops.iter().position(|found| found.span == self.span)?;
        Some(LoopRef { analysis: self.analysis.clone(), index })
    }
}

#[derive(Debug)]
pub struct AnalyzedFunction {
    pub name: String,
    pub span: Span,
}

/// One that is carried over an edit (see [`parts::Need`]) has fixes without edits, and no work table.
#[derive(Clone, Debug)]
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
    /// The fixes of other kinds.
    pub transformations: Vec<Fix>,
    pub outlook: crate::Outlook,
    /// Why a loop that could run in parallel has no fix.
    pub no_fix: Option<String>,
    /// What threads would gain, once a run has told.
    pub prediction: Option<Prediction>,
    /// How its time grows, once `scale` has fitted it.
    pub scaling: Option<crate::scaling::LoopScaling>,
    /// What a run of it showed.
    pub observed: Option<Observation>,
    /// What one entry of it does, through calls.
    pub work: Arc<Work>,
    pub roofline: Option<crate::roofline::LoopRoofline>,
}

/// A call that passes a message.
#[derive(Debug)]
pub struct AnalyzedCall {
    pub span: Span,
    /// `MPI_Send`
    pub name: String,
    pub function: String,
    /// For a blocking send or receive: the statements that could run while it is in flight.
    pub independent: Vec<Span>,
    /// What ends those, as a clause: "line 12 writes halo[i]".
    pub obstacle: Option<String>,
    pub fix: Option<Fix>,
    /// Why a blocking send or receive has no fix.
    pub no_fix: Option<String>,
}

impl AnalyzedCall {
    /// For a blocking send or receive: "MPI_Send could overlap 2 statements".
    pub fn summary(&self) -> String {
        match (&self.fix, self.independent.len()) {
            (None, _) => format!("{} blocks", self.name),
            (_, 0) => format!("{} has nothing to overlap", self.name),
            (_, 1) => format!("{} could overlap 1 statement", self.name),
            (_, count) => format!("{} could overlap {count} statements", self.name),
        }
    }

    /// The fix, or as a clause why there is none.
    pub fn fix(&self) -> Result<&Fix, &str> {
        let other_kind = "only MPI_Send and MPI_Recv can be made persistent";
        self.fix.as_ref().ok_or(self.no_fix.as_deref().unwrap_or(other_kind))
    }
}

impl AnalyzedLoop {
    /// It is serial, and could run in parallel, if need be by an edit made by hand.
    pub fn may_take_threads(&self) -> bool {
        let may_run = matches!(self.verdict, Verdict::Independent | Verdict::Conditional);
        !self.is_parallel && (may_run || !self.fixes.is_empty())
    }

    /// What threads would gain, in a few words: the prediction, or else the bound.
    pub fn gain(&self, bound: Option<Bound>) -> Option<String> {
        bound.map(|it| it.summary()).or(self.prediction.as_ref().map(Prediction::summary))
    }

    pub fn is_advised_against(&self) -> bool {
        self.prediction.as_ref().is_some_and(Prediction::advises_against)
    }
}

#[derive(Clone, Debug)]
pub struct LoopReason {
    pub message: String,
    /// What would free the loop.
    pub advice: Option<String>,
    pub variable: Option<String>,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LoopReduction {
    pub variable: String,
    pub operator: &'static str,
}

/// A variable's role, shown after its name: `reduction(+)`, `private`, `carried`.
#[derive(Clone, Debug)]
pub struct Hint {
    pub offset: usize,
    pub label: String,
}

/// A real fault in the user's code.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub span: Span,
    pub code: &'static str,
    pub message: String,
    pub fix: Option<Fix>,
}
