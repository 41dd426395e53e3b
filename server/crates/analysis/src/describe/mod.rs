//! From the findings of the dependence analysis to verdicts, fixes and diagnostics, in any language.

mod checks;
mod offload;
mod transformations;
mod verdicts;
mod works;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use looplens_depend::Finding;
use looplens_ir::Unit;
use looplens_model::Tuning;
use looplens_rewrite::{Fix, Refusal};
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;

pub use self::checks::CONTRADICTION;
pub(crate) use self::transformations::Transformer;
pub(crate) use self::works::Works;
use crate::analyzed::{AnalyzedLoop, Diagnostic, FileAnalysis};
use crate::evidence::Evidence;

pub(crate) struct Describer<'a> {
    pub source: &'a Arc<SourceFile>,
    pub unit: &'a Unit,
    /// The number of `source` in `unit`.
    pub file: u32,
    pub evidence: Evidence,
    pub parallelize: &'a Parallelize<'a>,
    pub transformer: Transformer<'a>,
}

/// Makes the fix that adds threads to a loop that has a plan.
type Parallelize<'a> = dyn Fn(&Finding, Option<Tuning>) -> Result<Fix, Refusal> + Sync + 'a;

/// What some functions come to, in the order of the text.
#[derive(Clone, Default)]
pub(crate) struct Described {
    pub loops: Vec<AnalyzedLoop>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Describer<'_> {
    pub fn describe(&self, findings: &[Finding], works: &Works) -> Described {
        let mut by_site: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
        for finding in findings {
            let span = finding.ir_loop.site.span;
            by_site.entry((span.start, Reverse(span.end))).or_default().push(finding);
        }
        let (mut loops, mut diagnostics) = (Vec::new(), Vec::new());
        for instances in by_site.values() {
            let mut found = self.describe_loop(instances, works);
            self.transformer.add_to(&mut found, instances, works, &loops);
            loops.push(found);
            diagnostics.extend(self.races(instances));
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        diagnostics.dedup_by_key(|diagnostic| diagnostic.span);
        Described { loops, diagnostics }
    }

    /// The file's analysis, from the description of all its functions.
    pub fn complete(&self, described: Described, program: &Program) -> FileAnalysis {
        let (Described { loops, diagnostics }, functions) = (described, self.functions());
        let mut analysis = FileAnalysis {
            loops,
            diagnostics,
            functions,
            ..FileAnalysis::new(self.source.clone())
        };
        self.apply_checks(&mut analysis, program);
        analysis
    }
}
