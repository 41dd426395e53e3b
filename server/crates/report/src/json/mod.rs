//! The report that every command gives, in the shape of its JSON. A part is absent until something has produced it.

pub mod gains;
pub mod survey;

use looplens_depend::Verdict;
use looplens_model::Speedup;
use looplens_rewrite::{Fix, FixKind, Safety};
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

use crate::check::Observation;
use crate::opencl::KernelEntry;
use crate::profile_view::Time;
use crate::report::gains::{ForecastEntry, ProgramEntry, TrialEntry, TuningEntry};
use crate::report::survey::{FunctionEntry, SurveyEntry};
use crate::{AnalyzedLoop, Diagnostic, FileAnalysis, LoopReason, LoopReduction, Workspace};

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
    pub opencl: Option<crate::opencl::DeviceTimes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<Vec<FunctionEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub survey: Option<SurveyEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<crate::Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<looplens_model::Machine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaling: Option<crate::scaling::Scaling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mpi: Option<crate::profile_view::MpiView>,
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
pub struct LoopEntry {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub function: String,
    pub verdict: Verdict,
    pub summary: String,
    /// The loop has an OpenMP pragma or is a rayon call.
    pub parallel: bool,
    /// From the code alone: `O(n²)`.
    pub complexity: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaling: Option<crate::scaling::LoopScaling>,
    pub reasons: Vec<ReasonEntry>,
    pub conditions: Vec<ConditionEntry>,
    pub reductions: Vec<LoopReduction>,
    pub privates: Vec<String>,
    pub fixes: Vec<FixEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_fix: Option<String>,
    /// The kinds of transformation among `fixes` that could pay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub promising: Vec<FixKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offload: Option<crate::OffloadEstimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observation>,
    pub accesses: Vec<crate::Access>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vectorization: Option<crate::Vectorization>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roofline: Option<crate::roofline::LoopRoofline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forecast: Option<ForecastEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub predictions: Vec<Speedup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup_bound: Option<crate::Bound>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ReasonEntry {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    pub lines: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ConditionEntry {
    pub message: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FixEntry {
    pub kind: FixKind,
    pub title: String,
    pub safety: Safety,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlacedFixEntry {
    pub file: String,
    pub line: u32,
    #[serde(flatten)]
    pub fix: FixEntry,
}

/// The fix that a command chose.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EditEntry {
    #[serde(flatten)]
    pub fix: FixEntry,
    pub diff: String,
    pub written: bool,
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
    pub fn of_place(workspace: &Workspace, analysis: &FileAnalysis, span: Span) -> Self {
        let mut report = Self::default();
        report.add_place(workspace, analysis, span);
        report
    }

    pub fn add_place(&mut self, workspace: &Workspace, analysis: &FileAnalysis, span: Span) {
        let found = analysis.loops.iter().find(|found| found.span == span);
        self.add_part(
            workspace,
            analysis,
            found.map(std::slice::from_ref).unwrap_or_default(),
            span,
        );
    }

    /// Adds a file's loops, in the order of [`FileAnalysis::loops`], with its diagnostics and notes.
    pub fn add(&mut self, workspace: &Workspace, analysis: &FileAnalysis) {
        self.add_part(workspace, analysis, &analysis.loops, Span::new(0, usize::MAX));
    }

    fn add_part(
        &mut self,
        workspace: &Workspace,
        analysis: &FileAnalysis,
        loops: &[AnalyzedLoop],
        part: Span,
    ) {
        let source = &analysis.source;
        let file = workspace.display_path(source.path());
        self.loops
            .extend(loops.iter().map(|found| LoopEntry::new(workspace, &file, source, found)));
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

impl LoopEntry {
    pub fn new(
        workspace: &Workspace,
        file: &str,
        source: &SourceFile,
        found: &AnalyzedLoop,
    ) -> Self {
        let start = source.position(found.span.start);
        let condition = |message: &String| ConditionEntry { message: message.clone() };
        Self {
            file: file.to_owned(),
            line: start.line,
            column: start.column,
            end_line: source.position(found.span.end).line,
            function: found.function.clone(),
            verdict: found.verdict,
            summary: found.summary.clone(),
            parallel: found.is_parallel,
            complexity: found.work.complexity().big_o(),
            scaling: found.scaling.clone(),
            reasons: found.reasons.iter().map(|reason| ReasonEntry::new(source, reason)).collect(),
            conditions: found.conditions.iter().map(condition).collect(),
            reductions: found.reductions.clone(),
            privates: found.privates.clone(),
            fixes: found.fixes.iter().chain(&found.transformations).map(FixEntry::new).collect(),
            no_fix: found.no_fix.clone(),
            promising: found.promising_fixes().map(|(fix, _)| fix.kind).collect(),
            offload: found.outlook.offload.clone(),
            time: None,
            speedup_bound: None,
            observed: found.observed.clone().map(|observed| observed.shown_in(workspace)),
            accesses: found.accesses(source),
            vectorization: None,
            roofline: found.roofline.clone(),
            forecast: found.prediction.as_ref().map(ForecastEntry::new),
            predictions: found.prediction.iter().flat_map(|it| it.speedups.clone()).collect(),
        }
    }
}

impl ReasonEntry {
    fn new(source: &SourceFile, reason: &LoopReason) -> Self {
        Self {
            message: reason.message.clone(),
            advice: reason.advice.clone(),
            variable: reason.variable.clone(),
            lines: reason.spans.iter().map(|span| source.position(span.start).line).collect(),
        }
    }
}

impl FixEntry {
    pub fn new(fix: &Fix) -> Self {
        Self {
            kind: fix.kind,
            title: fix.title.clone(),
            safety: fix.safety,
            follow_up: fix.follow_up.clone(),
        }
    }
}

impl EditEntry {
    pub fn new(fix: &Fix, diff: &[u8], written: bool) -> Self {
        Self { fix: FixEntry::new(fix), diff: String::from_utf8_lossy(diff).into_owned(), written }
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
