//! The report that every command gives, in the shape of its JSON. A part is absent until something has produced it.

use looplens_depend::Verdict;
use looplens_rewrite::{Fix, FixKind, Safety};
use looplens_source::{SourceFile, Span};
use serde::Serialize;

use crate::profile_view::Time;
use crate::survey_report::{FunctionEntry, SurveyEntry};
use crate::{AnalyzedLoop, Diagnostic, FileAnalysis, LoopReason, LoopReduction, Workspace};

/// The version of the report's shape.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Schema(u32);

impl Default for Schema {
    fn default() -> Self {
        Self(1)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub schema: Schema,
    pub loops: Vec<LoopEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<Vec<FunctionEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub survey: Option<SurveyEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<crate::Check>,
    pub diagnostics: Vec<DiagnosticEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<NoteEntry>,
    /// The fixes that belong to no loop of their own: those of diagnostics.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<PlacedFixEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<EditEntry>,
}

#[derive(Clone, Debug, Serialize)]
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
    pub reasons: Vec<ReasonEntry>,
    pub conditions: Vec<ConditionEntry>,
    pub reductions: Vec<LoopReduction>,
    pub privates: Vec<String>,
    pub fixes: Vec<FixEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReasonEntry {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    pub lines: Vec<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ConditionEntry {
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct FixEntry {
    pub kind: FixKind,
    pub title: String,
    pub safety: Safety,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlacedFixEntry {
    pub file: String,
    pub line: u32,
    #[serde(flatten)]
    pub fix: FixEntry,
}

/// The fix that a command chose.
#[derive(Clone, Debug, Serialize)]
pub struct EditEntry {
    #[serde(flatten)]
    pub fix: FixEntry,
    pub diff: String,
    pub written: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiagnosticEntry {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub code: &'static str,
    pub message: String,
}

/// Something that limited the analysis of a file.
#[derive(Clone, Debug, Serialize)]
pub struct NoteEntry {
    pub file: String,
    pub message: String,
}

impl Report {
    /// The report on one loop of a file.
    pub fn of_loop(workspace: &Workspace, analysis: &FileAnalysis, found: &AnalyzedLoop) -> Self {
        let mut report = Self::default();
        report.add_part(workspace, analysis, std::slice::from_ref(found), found.span);
        report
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
        self.loops.extend(loops.iter().map(|found| LoopEntry::new(&file, source, found)));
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
        let note = |message: &String| NoteEntry { file: file.clone(), message: message.clone() };
        self.notes.extend(analysis.notes.iter().map(note));
    }
}

impl LoopEntry {
    pub fn new(file: &str, source: &SourceFile, found: &AnalyzedLoop) -> Self {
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
            reasons: found.reasons.iter().map(|reason| ReasonEntry::new(source, reason)).collect(),
            conditions: found.conditions.iter().map(condition).collect(),
            reductions: found.reductions.clone(),
            privates: found.privates.clone(),
            fixes: found.fixes.iter().map(FixEntry::new).collect(),
            no_fix: found.no_fix.clone(),
            time: None,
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
