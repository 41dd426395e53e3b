//! What an analysis gives: all that is known about one file without running anything.

mod call;
mod kernel;
mod loops;
mod offload;
mod reference;
mod strides;

use std::sync::Arc;

use looplens_rewrite::Fix;
use looplens_source::{FileEdit, SourceFile, Span};

pub use self::call::AnalyzedCall;
pub use self::kernel::AnalyzedKernel;
pub use self::loops::{AnalyzedLoop, Hint, LoopReason, LoopReduction};
pub use self::offload::OffloadEstimate;
pub use self::reference::{LoopRef, PlacedFix};
pub(crate) use self::strides::stride_label;
pub use self::strides::{StrideKind, StridedAccess, WastefulStride};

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
    pub kernels: Vec<AnalyzedKernel>,
    pub diagnostics: Vec<Diagnostic>,

    /// What limited the analysis, each with its cause and cure: a missing header, a syntax error.
    pub notes: Vec<String>,
    /// The edits to build files that its fixes have, if no run of the build has proved them yet.
    pub(crate) unproved_edit: Option<Vec<FileEdit>>,
}

impl FileAnalysis {
    /// The fix for a diagnostic, with its loop, where `line` is the diagnostic's, the pragma's or the loop's.
    pub fn mend_at(&self, line: u32) -> Option<(&AnalyzedLoop, &Fix)> {
        let line_of = |offset| self.source.position(offset).line;
        self.diagnostics.iter().find_map(|diagnostic| {
            let fix = diagnostic.fix.as_ref()?;
            let own = fix.files.first().filter(|it| it.source.path() == self.source.path());
            let pragma = own.and_then(|it| it.edits.first()).map_or(diagnostic.span, |it| it.span);
            let found = self.loops.iter().find(|found| found.span.start >= pragma.end)?;
            let is_named = (line_of(pragma.start)..=line_of(found.span.start)).contains(&line)
                || line_of(diagnostic.span.start) == line;
            is_named.then_some((found, fix))
        })
    }

    /// In the order of [`Self::loops`].
    pub fn loop_spans(&self) -> Vec<Span> {
        self.loops.iter().map(|found| found.span).collect()
    }

    pub(crate) fn new(source: Arc<SourceFile>) -> Self {
        let (loops, functions, diagnostics, notes) = Default::default();
        Self {
            source,
            loops,
            functions,
            kernels: Vec::new(),
            calls: Vec::new(),

            diagnostics,
            notes,
            unproved_edit: None,
        }
    }
}

#[derive(Debug)]
pub struct AnalyzedFunction {
    pub name: String,
    pub span: Span,
}

/// A real fault in the user's code.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub span: Span,
    pub code: &'static str,
    pub message: String,
    pub fix: Option<Fix>,
}
