//! Turns what the dependence analysis found into the loops and diagnostics that the user is shown.

use looplens_depend::{Finding, Plan, Reason, Verdict};
use looplens_ir::Site;
use looplens_rewrite::openmp::mend_directive;
use looplens_rewrite::{Fix, Refusal};
use looplens_source::Span;
use looplens_wording as wording;

use super::Describer;
use super::works::Works;
use crate::analyzed::{
    AnalyzedFunction, AnalyzedLoop, Diagnostic, Hint, LoopReason, LoopReduction,
};

/// The findings for one loop of the text. A template has one for each instantiation.
pub(super) type Instances<'a, 'u> = [&'a Finding<'u>];

impl Describer<'_> {
    pub(super) fn functions(&self) -> Vec<AnalyzedFunction> {
        let defined = self.unit.functions.iter().filter(|function| function.body.is_some());
        let mut functions: Vec<_> = defined
            .filter_map(|function| {
                let span = self.span(&function.site)?;
                Some(AnalyzedFunction { name: function.name.to_string(), span })
            })
            .collect();
        functions.sort_by_key(|function| function.span);
        functions.dedup_by_key(|function| function.span);
        functions
    }

    pub(super) fn describe_loop(&self, instances: &Instances, works: &Works) -> AnalyzedLoop {
        let worst = worst(instances);
        let plan = worst.plan.as_ref();
        let (fixes, no_fix) = match self.threading_fixes(instances) {
            Ok(fixes) => (fixes, None),
            Err(Refusal(why)) => (Vec::new(), Some(why)),
        };
        let reductions = plan.iter().flat_map(|plan| &plan.reductions).map(|reduction| {
            LoopReduction { variable: reduction.name.to_string(), operator: reduction.op.symbol() }
        });
        let privates = plan.iter().flat_map(|plan| &plan.privates);
        AnalyzedLoop {
            span: worst.ir_loop.site.span,
            function: self.unit.function(worst.function).name.to_string(),
            verdict: worst.verdict(),
            summary: wording::summary(worst),
            is_parallel: worst.ir_loop.directive.is_some(),
            is_ignored: false,
            reasons: worst.reasons.iter().map(|reason| self.reason(reason)).collect(),
            conditions: worst.conditions().iter().map(|it| wording::claim(&it.claim)).collect(),
            reductions: reductions.collect(),
            privates: privates.map(|private| private.mention.name.to_string()).collect(),
            hints: self.hints(worst),
            fixes,
            transformations: Vec::new(),
            refusals: Vec::new(),
            promising: Vec::new(),
            offload: None,
            no_fix,
            is_refuted: false,
            work: works.of(worst).clone(),
        }
    }

    /// The fix that adds threads, if every instance has a plan and no directive.
    pub(super) fn threading_fixes(&self, instances: &Instances) -> Result<Vec<Fix>, Refusal> {
        if instances.iter().any(|found| found.plan.is_none() || found.ir_loop.directive.is_some()) {
            return Ok(Vec::new());
        }
        let tuning = self.evidence.tunings.get(&instances[0].ir_loop.site.span).copied();
        let parallelize = |finding: &Finding| {
            (self.parallelize)(finding.in_step_with(instances).as_ref().unwrap_or(finding), tuning)
        };
        let others = instances[1..].iter().map(|finding| parallelize(finding));
        Ok(vec![common_fix(parallelize(instances[0])?, others)?])
    }

    fn reason(&self, reason: &Reason) -> LoopReason {
        let text = wording::reason(reason);
        let labels = text.labels.iter().copied().chain(std::iter::repeat(""));
        let sites = reason.sites().into_iter().zip(labels);
        let (spans, labels) =
            sites.filter_map(|(site, label)| Some((self.span(&site)?, label))).unzip();
        LoopReason {
            message: text.message,
            advice: Some(text.advice.to_owned()),
            variable: reason.variable().map(ToString::to_string),
            spans,
            labels,
        }
    }

    fn hints(&self, finding: &Finding) -> Vec<Hint> {
        let carried = finding
            .reasons
            .iter()
            .filter(|reason| reason.verdict() == Verdict::Dependent && reason.variable().is_some())
            .filter_map(|reason| Some((*reason.sites().last()?, "carried".to_owned())));
        let mut hints: Vec<_> = carried
            .chain(finding.plan.iter().flat_map(roles))
            .filter(|(site, _)| site.verbatim)
            .filter_map(|(site, label)| Some(Hint { offset: self.span(&site)?.end, label }))
            .collect();
        hints.sort_by_key(|hint| hint.offset);
        hints.dedup_by_key(|hint| hint.offset);
        hints
    }

    pub(super) fn races(&self, instances: &Instances) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for finding in instances {
            let is_mendable = finding.races.iter().any(|race| race.missing_clause().is_some());
            let mend =
                is_mendable.then(|| mend_directive(self.source, self.unit, finding)).flatten();
            for race in &finding.races {
                diagnostics.push(Diagnostic {
                    span: self.span(&race.site).unwrap_or(finding.ir_loop.site.span),
                    code: "omp-race",
                    message: wording::race(race),
                    fix: race.missing_clause().and_then(|_| mend.clone()),
                });
            }
        }
        diagnostics
    }

    fn span(&self, site: &Site) -> Option<Span> {
        let in_text = site.file == self.file && site.span.end <= self.source.bytes().len();
        (in_text && site.span != Span::default()).then_some(site.span)
    }
}

fn worst<'a, 'u>(instances: &Instances<'a, 'u>) -> &'a Finding<'u> {
    let badness = |finding: &Finding| (finding.verdict(), finding.races.len());
    instances[1..].iter().fold(instances[0], |worst, finding| {
        if badness(finding) > badness(worst) { finding } else { worst }
    })
}

/// The edit that suits every instantiation of a template, at the least safety that it has in any.
pub(super) fn common_fix(
    first: Fix,
    mut others: impl Iterator<Item = Result<Fix, Refusal>>,
) -> Result<Fix, Refusal> {
    others.try_fold(first, |common, other| match other? {
        other if other.files != common.files => {
            Err(Refusal("its instantiations would each need a different edit".into()))
        }
        other if other.safety > common.safety => Ok(other),
        _ => Ok(common),
    })
}

fn roles(plan: &Plan) -> impl Iterator<Item = (Site, String)> {
    let privates = plan.privates.iter().map(|private| (private.mention.site, "private".into()));
    let inductions = plan.inductions.iter().map(|found| (found.mention.site, "linear".into()));
    let reductions = plan.reductions.iter().filter_map(|reduction| {
        let first = reduction.accesses.iter().flatten().min_by_key(|site| site.span)?;
        Some((*first, format!("reduction({})", reduction.op.symbol())))
    });
    privates.chain(inductions).chain(reductions)
}
