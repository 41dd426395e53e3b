//! What a traced run does to a loop's fixes: a clean run enables one, and a dependence withdraws them.

use looplens_depend::{ObservedPrivate, RunJudge, Safety, Verdict};
use looplens_rewrite::{Fix, Refusal};
use looplens_source::Span;
use looplens_symbolic::program::Program;

use super::Describer;
use crate::analyzed::{AnalyzedLoop, Diagnostic, FileAnalysis};
use crate::evidence::CheckOutcome;
use crate::lowered::loops_in;

/// What the user is told when a run refutes a proof.
pub const CONTRADICTION: &str = "looplens is wrong: it proved this loop's iterations free \
    of dependences, and a run has shown one. Its fixes are withdrawn. Unless the program has \
    undefined behaviour, such as a subscript beyond its row or restrict pointers that overlap, \
    this is a bug in looplens. Please report it";

impl Describer<'_> {
    pub(super) fn apply_checks(&self, analysis: &mut FileAnalysis, program: &Program) {
        for index in 0..analysis.loops.len() {
            let found = &mut analysis.loops[index];
            let is_proved = found.verdict == Verdict::Independent;
            match self.evidence.checks.get(&found.span) {
                Some(CheckOutcome::Dependence(seen)) if is_proved => {
                    withdraw(analysis, index, seen)
                }
                Some(CheckOutcome::Dependence(seen)) => withdraw_unchecked(found, seen),
                Some(CheckOutcome::Clean { privates })
                    if found.fixes.is_empty() && !is_proved && !found.is_parallel =>
                {
                    match self.fixes_from_run(program, found.span, privates) {
                        Ok(fixes) => (found.fixes, found.no_fix) = (fixes, None),
                        Err(Refusal(why)) => found.no_fix = Some(why),
                    }
                }
                Some(CheckOutcome::Clean { .. }) | None => {}
            }
        }
    }

    fn fixes_from_run(
        &self,
        program: &Program,
        span: Span,
        privates: &[ObservedPrivate],
    ) -> Result<Vec<Fix>, Refusal> {
        let instances =
            loops_in(program.first_unit(), self.file).filter(|(_, it)| it.site.span == span);
        let mut judge = RunJudge::new(program);
        let plan = |(function, ir_loop)| judge.plan(function, ir_loop, privates);
        let planned: Vec<_> =
            (instances.map(plan).collect::<Result<_, _>>()).map_err(|reason| {
                Refusal(format!(
                    "no run can make up for this: {}",
                    looplens_wording::reason(&reason).summary
                ))
            })?;
        self.threading_fixes(&Vec::from_iter(&planned))
    }
}

/// A fix that tests its conditions as it runs, or gives each iteration its own random numbers, stays.
fn withdraw_unchecked(found: &mut AnalyzedLoop, seen: &str) {
    if found.verdict != Verdict::Conditional {
        return;
    }
    let had_fix = !found.fixes.is_empty();
    found.fixes.retain(|fix| fix.safety < Safety::Unsafe);
    found.transformations.retain(|fix| fix.safety < Safety::Unsafe);
    if had_fix && found.fixes.is_empty() {
        found.no_fix = Some(format!("its condition failed in a run: {seen}"));
    }
}

/// The loops around it lose what reorders its iterations too.
fn withdraw(analysis: &mut FileAnalysis, index: usize, seen: &str) {
    let span = analysis.loops[index].span;
    let collapses = |fix: &Fix| {
        let mut edits = fix.files.iter().flat_map(|file| &file.edits);
        edits.any(|edit| String::from_utf8_lossy(&edit.replacement).contains(" collapse("))
    };
    for outer in analysis.loops.iter_mut().filter(|it| it.span.encloses(span)) {
        outer.transformations.clear();
        outer.fixes.retain(|fix| outer.span != span && !collapses(fix));
    }
    let found = &mut analysis.loops[index];
    found.verdict = Verdict::Dependent;
    found.is_refuted = true;
    found.summary = "looplens was wrong: a run shows a dependence".into();
    found.no_fix = Some(format!("a run contradicts the proof: {seen}"));
    let header_end = analysis
        .source
        .line(analysis.source.position(span.start).line)
        .map_or(span.end, |it| it.end);
    analysis.diagnostics.push(Diagnostic {
        span: Span::new(span.start, header_end.min(span.end)),
        code: "wrong-verdict",
        message: format!("{CONTRADICTION}."),
        fix: None,
    });
}
