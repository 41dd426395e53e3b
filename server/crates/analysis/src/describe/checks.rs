//! Lays stored checks over a file's analysis: the fix that a clean run enables, the fixes that a
//! dependence withdraws, and a mark at each end of it.

use std::path::PathBuf;

use looplens_depend::{CleanRun, Finding, Guess, RunJudge, Verdict, judged_loops};
use looplens_ir::{FunctionId, Loop};
use looplens_rewrite::{Fix, Refusal, Safety};
use looplens_source::{SourceFile, Span};
use looplens_symbolic::program::Program;

use super::stored::Checks;
use super::wording::CONTRADICTION;
use super::{Observation, Role};
use crate::workspace::inputs::Inputs;
use crate::{AnalyzedLoop, Diagnostic, FileAnalysis, store};

/// One end of a dependence that a run has shown, at the end of its line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DependenceMark {
    pub offset: usize,
    /// "iteration 3 writes a".
    pub label: String,
    pub explanation: String,
}

pub(crate) struct FileChecks<'i> {
    inputs: &'i Inputs<'i>,
    /// With their roots, the newest first.
    stored: Vec<(PathBuf, Checks)>,
}

impl<'i> FileChecks<'i> {
    pub fn load(inputs: &'i Inputs, source: &SourceFile) -> Self {
        Self { inputs, stored: store::around(inputs, source.path()) }
    }

    /// `rewrite` makes the fixes for a finding.
    pub fn attach<'a>(
        &self,
        analysis: &mut FileAnalysis,
        program: &Program<'a>,
        file: u32,
        rewrite: impl Fn(&Finding) -> Result<Vec<Fix>, Refusal>,
    ) {
        let (source, unit) = (analysis.source.clone(), program.first_unit());
        let placed: Vec<_> = self
            .stored
            .iter()
            .map(|(root, it)| (root, it.results.in_file(root, &source)))
            .collect();
        for index in 0..analysis.loops.len() {
            let span = analysis.loops[index].span;
            let Some((root, (record, is_edited))) =
                placed.iter().find_map(|(root, it)| Some((root, it.of(span)?)))
            else {
                continue;
            };
            let mut observed = record.follow(self.inputs, root);
            observed.stale |= is_edited;
            let found = &mut analysis.loops[index];
            // The verdict may since have been mended, or the code.
            observed.contradicts = found.verdict == Verdict::Independent
                && !observed.stale
                && !observed.dependences.is_empty();
            if observed.contradicts {
                withdraw(analysis, index, &observed);
            } else if !observed.stale && !observed.dependences.is_empty() {
                withdraw_unchecked(found, &observed);
            } else if !observed.stale
                && observed.is_clean()
                && found.fixes.is_empty()
                && found.verdict != Verdict::Independent
                && !found.is_parallel
            {
                let loops_of =
                    |id| judged_loops(unit.function(id), file).into_iter().map(move |it| (id, it));
                let instances =
                    unit.function_ids().flat_map(loops_of).filter(|(_, it)| it.site.span == span);
                match fixes_from_run(program, instances, &observed, &rewrite) {
                    Ok(fixes) => (found.fixes, found.no_fix) = (fixes, None),
                    Err(Refusal(why)) => found.no_fix = Some(why),
                }
            }
            analysis.loops[index].observed = Some(observed);
        }
        analysis.dependence_marks = self.marks(&source);
    }

    /// The loop of an end may be in another file.
    fn marks(&self, source: &SourceFile) -> Vec<DependenceMark> {
        let records =
            self.stored.iter().flat_map(|(root, it)| it.results.values().map(move |it| (root, it)));
        let mut marks = Vec::new();
        for (root, record) in records.filter(|(root, it)| it.concerns(root, source.path())) {
            let observed = record.follow(self.inputs, root);
            for dependence in observed.dependences.iter().filter(|_| !observed.stale) {
                let ends =
                    dependence.paths.iter().zip(dependence.iterations).zip(dependence.kind.verbs());
                for ((path, iteration), verb) in ends {
                    let here = [path.first(), path.last()]
                        .into_iter()
                        .flatten()
                        .filter(|it| it.file == source.path());
                    marks.extend(here.filter_map(|step| source.line(step.line)).map(|line| {
                        DependenceMark {
                            offset: line.end,
                            label: format!("iteration {iteration} {verb} {}", dependence.variable),
                            explanation: dependence.sentence(&record.loop_file(root)),
                        }
                    }));
                }
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        marks.retain(|mark| seen.insert((mark.offset, mark.label.clone())));
        marks
    }
}

fn fixes_from_run<'a>(
    program: &Program<'a>,
    instances: impl Iterator<Item = (FunctionId, &'a Loop)>,
    observed: &Observation,
    rewrite: &impl Fn(&Finding) -> Result<Vec<Fix>, Refusal>,
) -> Result<Vec<Fix>, Refusal> {
    let guesses = observed.removable.iter().filter(|it| it.guessed);
    let run = CleanRun {
        condition: "every input is as free of dependences as the one that was checked".into(),
        guesses: guesses
            .map(|it| Guess {
                name: it.variable.as_str().into(),
                copy_out: it.by == Role::Lastprivate,
            })
            .collect(),
    };
    let mut judge = RunJudge::new(program);
    let plan = |(function, subject)| judge.plan(function, subject, &run);
    let planned: Vec<_> = (instances.map(plan).collect::<Result<_, _>>())
        .map_err(|reason| Refusal(format!("no run can make up for this: {}", reason.summary)))?;
    crate::analysis::findings::common_fixes(&planned.iter().collect(), rewrite)
}

/// A fix that tests its conditions as it runs, or gives each iteration its own random numbers, stays.
fn withdraw_unchecked(found: &mut AnalyzedLoop, observed: &Observation) {
    if found.verdict != Verdict::Conditional {
        return;
    }
    let had_fix = !found.fixes.is_empty();
    found.fixes.retain(|fix| fix.safety < Safety::Unsafe);
    found.transformations.retain(|fix| fix.safety < Safety::Unsafe);
    if had_fix && found.fixes.is_empty() {
        found.no_fix = Some(format!("its condition failed in a run: {}", observed.summary()));
    }
}

/// The loops around it lose what reorders its iterations too.
fn withdraw(analysis: &mut FileAnalysis, index: usize, observed: &Observation) {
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
    found.summary = "looplens was wrong: a run shows a dependence".into();
    found.no_fix = Some(format!("a run contradicts the proof: {}", observed.summary()));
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
