//! Checks that a new order of execution reverses no dependence.

use std::hash::Hash;

use looplens_symbolic::{Constraint, Equation, Event, Phase, Poly};
use rustc_hash::FxHashSet;

use crate::aliasing::MayAliasPairs;
use crate::dependence::{Order, Pair, Proviso};
use crate::judge::Judge;
use crate::plan::{Legality, Unproved};
use crate::reason::{Dependence, DependenceKind};
use crate::traced::TracedLoop;

/// Every pair of accesses is tested, so their number has a limit.
const MAX_ACCESSES: usize = 300;

/// Pairs of executions of two accesses, the first earlier, that the new order may turn round.
pub struct Reversal {
    /// How they stand in the traced loop.
    pub order: Order,
    /// How they stand in the loops within it, the second in primed symbols.
    pub also: Vec<Constraint>,
}

impl Reversal {
    /// The second is in a later iteration of the traced loop.
    pub fn later(also: Vec<Constraint>) -> Self {
        Self { order: Order::Forward, also }
    }

    pub fn any(also: Vec<Constraint>) -> Self {
        Self { order: Order::Any, also }
    }
}

/// Two accesses by their positions in the trace, the source earlier, and what makes them one cell.
pub struct MayDepend {
    pub source: usize,
    pub sink: usize,
    pub equations: Vec<Equation>,
}

impl MayDepend {
    /// The ways in which the accesses meet by their own names, unless a role frees them. Those in
    /// which two pointers would have to overlap are added to `may_alias`.
    pub fn among(judge: &Judge, accesses: &[usize], may_alias: &mut MayAliasPairs) -> Vec<Self> {
        let (traced, mut found) = (&judge.traced, Vec::new());
        for &source in accesses {
            for &sink in accesses {
                let (a, b) = (traced.event(source), traced.event(sink));
                if !a.writes && !b.writes {
                    continue;
                }
                for overlap in traced.overlaps(a, b) {
                    if overlap.kind.is_in_one_object() {
                        found.push(Self { source, sink, equations: overlap.equations });
                    } else if a.writes {
                        may_alias.add(traced, source, sink, &overlap.kind);
                    }
                }
            }
        }
        found.retain(|it| !it.is_freed_by_role(judge));
        found
    }

    pub fn is_freed_by_role(&self, judge: &Judge) -> bool {
        judge.roles.shared_by(self.source, self.sink).is_some()
    }

    pub fn write<'t>(&self, traced: &TracedLoop<'t, '_, '_>) -> &'t Event {
        traced.event(if traced.event(self.source).writes { self.source } else { self.sink })
    }

    /// None of the reversals can happen, given the conditions that this adds.
    pub fn is_kept(&self, judge: &mut Judge, reversals: &[Reversal]) -> bool {
        let provisos: Option<Vec<_>> =
            reversals.iter().map(|it| self.provisos(judge, it)).collect();
        let Judge { traced, conditions, .. } = judge;
        provisos
            .is_some_and(|all| conditions.require_all(traced, &all.concat(), self.write(traced)))
    }

    /// The reversal cannot happen, whatever the sizes are.
    pub fn is_always_kept(&self, judge: &mut Judge, reversal: &Reversal) -> bool {
        self.provisos(judge, reversal).is_some_and(|needed| needed.is_empty())
    }

    fn provisos(&self, judge: &mut Judge, reversal: &Reversal) -> Option<Vec<Proviso>> {
        let [first, second] = [self.source, self.sink].map(|at| judge.traced.event(at));
        let pair = Pair { first, second, equations: &self.equations };
        judge.test.apart_when(&mut judge.traced, pair, reversal.order, &reversal.also)
    }

    pub fn describe(&self, traced: &TracedLoop) -> Box<Dependence> {
        let [source, sink] = [self.source, self.sink].map(|at| traced.event(at));
        let kind = match (source.writes, sink.writes) {
            (true, false) => DependenceKind::Flow,
            (true, true) => DependenceKind::Output,
            (false, _) => DependenceKind::Anti,
        };
        let [source, sink] = [source, sink].map(|event| traced.source_access(event));
        Box::new(Dependence { kind, source, sink })
    }
}

/// One of each set of like accesses in the body that belong to one stage.
pub fn accesses<S: Eq + Hash>(
    judge: &Judge,
    stage: impl Fn(usize) -> Option<S>,
) -> Legality<Vec<usize>> {
    let mut seen = FxHashSet::default();
    let new = judge.traced.events().filter_map(|(at, it)| {
        let key = (&it.location, &it.ty, it.scope, it.writes, judge.roles.has(at), stage(at)?);
        seen.insert(key).then_some(at)
    });
    Some(Vec::from_iter(new))
        .filter(|accesses| accesses.len() <= MAX_ACCESSES)
        .ok_or(Unproved::TooManyAccesses { limit: MAX_ACCESSES })
}

/// Nothing in the loop changes what these accesses read.
pub fn check_invariant(
    judge: &mut Judge,
    reads: &[usize],
    may_alias: &mut MayAliasPairs,
) -> Legality<()> {
    let mut seen = FxHashSet::default();
    let writes: Vec<_> = (judge.traced.trace.events.iter().enumerate())
        .filter(|(_, it)| it.writes && it.phase != Phase::Setup)
        .filter(|(_, it)| seen.insert((&it.location, it.scope)))
        .collect();
    for &sink in reads {
        let read = judge.traced.event(sink);
        for &(source, write) in &writes {
            for overlap in judge.traced.overlaps(write, read) {
                if !overlap.kind.is_in_one_object() {
                    may_alias.add(&judge.traced, source, sink, &overlap.kind);
                    continue;
                }
                let dependence = MayDepend { source, sink, equations: overlap.equations };
                if !dependence.is_always_kept(judge, &Reversal::any(Vec::new())) {
                    let read = judge.traced.source_access(read);
                    return Err(Unproved::ReadMoves { read, write: write.at.site });
                }
            }
        }
    }
    Ok(())
}

pub fn positive(value: &Poly) -> Constraint {
    Constraint::below(&0.into(), value)
}

pub fn negative(value: &Poly) -> Constraint {
    Constraint::below(value, &0.into())
}
