//! Proves that a loop may run in another order, or in another place.
//!
//! Each proof names the pairs of executions whose order it would change, and puts each such pair of
//! accesses to the one dependence test.

mod band;
mod buffers;
mod carried_values;
mod copy_back;
mod kernels;
mod level;
mod mappings;
mod offload;
mod order;
mod ranges;
mod scratch;
mod sections;
mod simd;
mod time_tile;

use looplens_ir::Loop;
use looplens_symbolic::program::{Func, Liveness};
use looplens_symbolic::{Context, NoteKind, Trace};

pub(super) use self::offload::share_regions;
use super::Judge;
use crate::{Finding, Proof, Sought, Transforms};

/// What every proof about one loop starts from.
struct Study<'s, 'p, 'a> {
    cx: &'s mut Context<'p, 'a>,
    func: Func,
    liveness: &'s Liveness,
    trace: &'s Trace,
    /// The loop's finding, then those of the loops in it and after it.
    findings: &'s [Finding<'a>],
}

pub(super) fn prove<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    liveness: &Liveness,
    trace: &Trace,
    findings: &[Finding<'a>],
    sought: Sought,
) -> Transforms<'a> {
    let mut study = Study { cx, func, liveness, trace, findings };
    let (interchange, tile) = (study.attempt(|study| Ok(study.reorderings())))
        .unwrap_or_else(|why| (Err(why.clone()), Err(why)));
    let is_wanted = sought == Sought::All;
    Transforms {
        interchange: Some(interchange),
        tile: Some(tile),
        simd: is_wanted.then(|| study.attempt(Study::vectors)),
        time_tile: is_wanted.then(|| study.attempt(Study::time_tiling)),
        offload: is_wanted.then(|| study.attempt(Study::offload)),
    }
}

impl<'p, 'a> Study<'_, 'p, 'a> {
    fn subject(&self) -> &'a Loop {
        self.findings[0].subject
    }

    /// A proof counts only if the budget lasted to its end.
    fn attempt<T>(&mut self, prove: impl FnOnce(&mut Self) -> Proof<T>) -> Proof<T> {
        let proof = (!self.cx.budget().is_exhausted()).then(|| prove(self));
        let proof = proof.filter(|_| !self.cx.budget().is_exhausted());
        proof.unwrap_or_else(|| Err("the loop is too large to analyse".into()))
    }

    fn judge<'j>(&'j mut self, trace: &'j Trace) -> Judge<'j, 'p, 'a> {
        let subject = self.subject();
        Judge::new(self.cx, self.func, subject, trace, self.liveness)
    }
}

impl Judge<'_, '_, '_> {
    /// Fails with the first reason that has been given.
    fn check_reasons(&self) -> Proof<()> {
        self.reasons.first().map_or(Ok(()), |reason| Err(clause(&reason.message)))
    }

    /// The loop runs a number of times that is fixed at its start, and does nothing but compute.
    fn check_effects_and_control(&mut self) -> Proof<()> {
        if self.judge_effects() {
            self.judge_control();
        }
        self.check_reasons()?;
        if self.stops_early() {
            return Err("the loop may stop early".into());
        }
        self.check_rows_are_not_mixed()?;
        if let Some(region) = self.trace.notes.iter().find(|note| note.kind == NoteKind::Region) {
            return Err(format!("the code on line {} is parallel", region.at.site.line));
        }
        match self.events().find(|(_, event)| event.is_synchronized) {
            Some((_, event)) => {
                Err(format!("threads take turns at the code on line {}", event.at.site.line))
            }
            None => Ok(()),
        }
    }
}

/// The first sentence of a message, as a clause.
fn clause(message: &str) -> String {
    let sentence = message.split_once(". ").map_or(message, |(first, _)| first);
    let sentence = sentence.trim_end_matches('.');
    let rest = sentence.trim_start_matches(|first: char| first.is_ascii_uppercase());
    sentence[..sentence.len() - rest.len()].to_lowercase() + rest
}
