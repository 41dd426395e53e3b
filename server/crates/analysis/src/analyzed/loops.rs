//! What is known about one loop.

use std::sync::Arc;

use looplens_depend::Verdict;
use looplens_model::Work;
use looplens_rewrite::{Fix, FixKind};
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

use super::offload::OffloadEstimate;

const NAME_CHARACTERS: usize = 80;

/// One that is carried over an edit (see [`Need`](crate::Need)) has fixes without edits, and no work table.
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
    /// It has a pragma, but is compiled without OpenMP, and so runs on one thread.
    pub is_ignored: bool,
    pub reasons: Vec<LoopReason>,
    pub conditions: Vec<String>,
    pub reductions: Vec<LoopReduction>,
    pub privates: Vec<String>,
    pub hints: Vec<Hint>,
    /// The safest first.
    pub fixes: Vec<Fix>,
    /// The fixes of other kinds.
    pub transformations: Vec<Fix>,
    /// Why there is no transformation of a kind, as a clause.
    pub refusals: Vec<(FixKind, String)>,
    /// The transformations that could pay, the likeliest first, each with the reason as a clause.
    pub promising: Vec<(FixKind, String)>,
    pub offload: Option<OffloadEstimate>,
    /// Why a loop that could run in parallel has no fix.
    pub no_fix: Option<String>,
    /// It was proved independent, and a run has shown a dependence.
    pub is_refuted: bool,
    /// What one entry of it does, through calls.
    pub work: Arc<Work>,
}

impl AnalyzedLoop {
    /// It is serial, and could run in parallel, if need be by an edit made by hand.
    pub fn may_take_threads(&self) -> bool {
        let may_run = matches!(self.verdict, Verdict::Independent | Verdict::Conditional);
        !self.is_parallel && (may_run || !self.fixes.is_empty())
    }

    /// The transformation of a kind, or as a clause why there is none.
    pub fn transformation(&self, kind: FixKind) -> Result<&Fix, &str> {
        self.transformations.iter().find(|fix| fix.kind == kind).ok_or_else(|| {
            let refusal = self.refusals.iter().find(|(refused, _)| *refused == kind);
            refusal.map_or("the loop has no fix of that kind", |(_, why)| why)
        })
    }

    /// The transformations that could pay, each with the reason as a clause.
    pub fn promising_fixes(&self) -> impl Iterator<Item = (&Fix, &str)> {
        let promising = self.promising.iter();
        promising.filter_map(|(kind, why)| Some((self.transformation(*kind).ok()?, &**why)))
    }

    /// Its header, or as much of an iterator chain as fits.
    pub fn name(&self, source: &SourceFile) -> String {
        let span = self.span;
        let text =
            source.text(Span::new(span.start, span.end.min(span.start + 8 * NAME_CHARACTERS)));
        let mut lines = text.lines().map(str::trim);
        let first = lines.next().unwrap_or_default();
        let header: String =
            [first].into_iter().chain(lines.take_while(|l| l.starts_with('.'))).collect();
        let header = ["{", "//", "/*"]
            .iter()
            .fold(&*header, |kept, end| kept.split(end).next().unwrap_or(kept));
        let name = header.split_whitespace().collect::<Vec<_>>().join(" ");
        match name.char_indices().nth(NAME_CHARACTERS) {
            Some((end, _)) => format!("{}…", &name[..end]),
            None => name,
        }
    }
}

#[derive(Clone, Debug)]
pub struct LoopReason {
    pub message: String,
    /// What would free the loop.
    pub advice: Option<String>,
    pub variable: Option<String>,
    pub spans: Vec<Span>,
    /// A few words to put under each span, or none.
    pub labels: Vec<&'static str>,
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
