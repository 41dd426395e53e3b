//! The report that every command gives, in the shape of its JSON. A part is absent until something has produced it.

mod fixes;
mod gains;
mod kernels;
mod loops;
mod scaling;
pub mod schema;
mod survey;

use looplens_analysis::{Diagnostic, FileAnalysis, Workspace};
use looplens_jobs::crosscheck::Crosscheck;
use looplens_jobs::doctor::Capability;
use looplens_jobs::scaling::Scaling;
use looplens_rewrite::Fix;
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::fixes::EditEntry;
use self::fixes::{FixEntry, PlacedFixEntry};
pub use self::gains::TrialEntry;
use self::gains::{ProgramEntry, TuningEntry};
use self::kernels::KernelEntry;
pub use self::loops::LoopEntry;
use self::survey::{FunctionEntry, SurveyEntry};
use crate::profile::{DeviceTimes, MpiView};
use crate::reporter::AnnotatedFile;

/// The version of the report's shape.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Schema(u32);

impl Default for Schema {
    fn default() -> Self {
        Self(1)
    }
}

/// What a command prints with `--format json`. A part is absent until something has produced it.
/// Lines and columns start at 1, and columns count bytes.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(title = "looplens report")]
pub struct Report {
    pub schema: Schema,
    pub loops: Vec<LoopEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<KernelEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opencl: Option<DeviceTimes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<Vec<FunctionEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub survey: Option<SurveyEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Capability>,
    /// From `crosscheck`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crosscheck: Option<Crosscheck>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<looplens_model::Machine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaling: Option<Scaling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mpi: Option<MpiView>,
    pub diagnostics: Vec<DiagnosticEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<NoteEntry>,
    /// The fixes that belong to no loop of their own: those of diagnostics and of MPI calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<PlacedFixEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<ProgramEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<Vec<TrialEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<TuningEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<EditEntry>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DiagnosticEntry {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub code: &'static str,
    pub message: String,
}

/// Something that limited the analysis of a file.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NoteEntry {
    pub file: String,
    pub message: String,
}

impl Report {
    /// The report on the loop at a span, or on whatever else stands there.
    pub fn of_place(workspace: &Workspace, file: &AnnotatedFile, span: Span) -> Self {
        let mut report = Self::default();
        report.add_place(workspace, file, span);
        report
    }

    pub fn add_place(&mut self, workspace: &Workspace, file: &AnnotatedFile, span: Span) {
        let source = &file.analysis.source;
        self.loops.extend(file.loop_at(span).map(|it| LoopEntry::new(workspace, source, it)));
        self.add_all_but_loops(workspace, &file.analysis, span);
    }

    /// Adds a file's loops, in the order of the text, with its diagnostics and notes.
    pub fn add(&mut self, workspace: &Workspace, file: &AnnotatedFile) {
        let source = &file.analysis.source;
        self.loops.extend(file.loops().map(|it| LoopEntry::new(workspace, source, it)));
        self.add_all_but_loops(workspace, &file.analysis, Span::new(0, usize::MAX));
    }

    fn add_all_but_loops(&mut self, workspace: &Workspace, analysis: &FileAnalysis, part: Span) {
        let source = &analysis.source;
        let file = workspace.display_path(source.path());
        let mut mends: Vec<&Fix> = Vec::new();
        for diagnostic in analysis.diagnostics.iter().filter(|it| part.encloses(it.span)) {
            self.diagnostics.push(DiagnosticEntry::new(&file, source, diagnostic));
            mends.extend(&diagnostic.fix);
        }
        mends.dedup();
        self.fixes.extend(mends.into_iter().filter_map(|fix| {
            let line = source.position(fix.files.first()?.edits.first()?.span.start).line;
            Some(PlacedFixEntry { file: file.clone(), line, fix: FixEntry::new(fix) })
        }));
        let calls = analysis.calls.iter().filter(|call| part.encloses(call.span));
        self.fixes.extend(calls.filter_map(|call| {
            let (line, fix) = (source.position(call.span.start).line, call.fix.as_ref()?);
            Some(PlacedFixEntry { file: file.clone(), line, fix: FixEntry::new(fix) })
        }));
        for kernel in analysis.kernels.iter().filter(|kernel| part.encloses(kernel.span)) {
            self.kernels.push(KernelEntry::new(&file, source, kernel));
            self.fixes.extend(kernel.fixes.iter().map(|(span, fix)| {
                let line = source.position(span.start).line;
                PlacedFixEntry { file: file.clone(), line, fix: FixEntry::new(fix) }
            }));
        }
        let note = |message: &String| NoteEntry { file: file.clone(), message: message.clone() };
        self.notes.extend(analysis.notes.iter().map(note));
    }
}

impl DiagnosticEntry {
    fn new(file: &str, source: &SourceFile, diagnostic: &Diagnostic) -> Self {
        let start = source.position(diagnostic.span.start);
        Self {
            file: file.to_owned(),
            line: start.line,
            column: start.column,
            code: diagnostic.code,
            message: diagnostic.message.clone(),
        }
    }
}
