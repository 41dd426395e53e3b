//! The third stage: tests each write against each other access.
//!
//! A pair that the dependence test cannot keep apart is offered to the roles, and then to the
//! conditions. What is left is a reason. Pairs that meet only if two pointers overlap are set
//! aside, since it costs most to settle those, and is in vain if anything else is carried.

use looplens_symbolic::{
    Event, Location, MemoryRef, Overlap, OverlapKind, Phase, Satisfiability, Timeframe,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Control;
use super::diagnosis::{self, NoRole};
use super::effects::Effects;
use super::{overruns, wrapping};
use crate::aliasing::MayAliasPairs;
use crate::dependence::{Order, Pair, Proviso};
use crate::judge::Judge;
use crate::reason::Reason;
use crate::resolution::Resolution;
use crate::roles::{Role, can_repeat, make_induction, privatize, reduce};
use crate::traced::{Indexed, TracedLoop, distinct};

const STEPS_PER_PAIR: usize = 50;

/// Evidence that no iteration touches what another writes, given the roles and the conditions.
pub(crate) struct Memory(());

pub(crate) fn check(judge: &mut Judge, _: &Effects, _: &Control) -> Result<Memory, Vec<Reason>> {
    let (may_alias, mut reasons) = PairTests::run(judge);
    if reasons.is_empty() {
        let Judge { traced, test, roles, conditions, resolutions } = judge;
        reasons.extend(overruns::across_rows(traced, test));
        let apart = may_alias.keep_apart(traced, roles, conditions, resolutions);
        reasons.extend(apart.err().into_iter().flatten());
        complete_reductions(judge);
    }
    reasons.extend(out_of_budget(&judge.traced));
    if reasons.is_empty() { Ok(Memory(())) } else { Err(reasons) }
}

/// Adds what can be said of the reductions only once every access has its role.
fn complete_reductions(Judge { traced, test, roles, conditions, .. }: &mut Judge) {
    let is_in_doubt =
        roles.reductions().iter().any(|it| it.extremum.is_some() && !it.hazards.is_empty());
    let can_repeat = is_in_doubt && can_repeat(traced, test, roles);
    for reduction in roles.reductions_mut() {
        reduction.conditions.drain(..).for_each(|condition| conditions.add(condition));
        reduction.extremum.iter_mut().for_each(|extremum| extremum.can_repeat = can_repeat);
    }
}

/// For a loop that an earlier stage has refused.
pub(super) fn further_reasons(judge: &mut Judge) -> Vec<Reason> {
    let (_, mut reasons) = PairTests::run(judge);
    reasons.extend(out_of_budget(&judge.traced));
    reasons
}

/// In parallel, a search also runs iterations after the one that ends it.
pub(crate) fn write_past_stop(Judge { traced, roles, .. }: &Judge) -> Option<Reason> {
    traced.stops_early().then_some(())?;
    let (_, write) = traced.events().find(|(index, event)| event.writes && !roles.has(*index))?;
    Some(Reason::WritesPastStop(traced.source_access(write)))
}

fn out_of_budget(traced: &TracedLoop) -> Option<Reason> {
    traced.is_exhausted().then_some(Reason::TooLarge(traced.ir_loop.site))
}

/// The accesses to one array or field, whatever their indices.
struct Group<'t> {
    shape: Location,
    events: Vec<Indexed<'t>>,
}

impl<'t> Group<'t> {
    fn all(traced: &TracedLoop<'t, '_, '_>) -> Vec<Self> {
        let (mut groups, mut positions) = (Vec::new(), FxHashMap::default());
        for (index, event) in distinct(traced.events()) {
            let shape = event.location.shape();
            let position = *positions.entry((shape.clone(), &event.ty)).or_insert(groups.len());
            if position == groups.len() {
                groups.push(Self { shape, events: Vec::new() });
            }
            groups[position].events.push((index, event));
        }
        groups
    }

    fn is_written(&self) -> bool {
        self.events.iter().any(|(_, event)| event.writes)
    }

    fn memory(&self) -> MemoryRef<'_> {
        MemoryRef { location: &self.shape, ty: &self.events[0].1.ty }
    }
}

struct PairTests<'j, 't, 'p, 'a> {
    judge: &'j mut Judge<'t, 'p, 'a>,
    /// By the position of a written group. Roles are sought once for each.
    without_role: FxHashMap<usize, NoRole>,
    refused: FxHashSet<usize>,
    may_alias: MayAliasPairs,
    reasons: Vec<Reason>,
}

impl<'j, 't, 'p, 'a> PairTests<'j, 't, 'p, 'a> {
    fn run(judge: &'j mut Judge<'t, 'p, 'a>) -> (MayAliasPairs, Vec<Reason>) {
        let groups = Group::all(&judge.traced);
        let timeframe = Timeframe::across(judge.traced.start());
        let (without_role, refused, may_alias, reasons) = Default::default();
        let mut tests = Self { judge, without_role, refused, may_alias, reasons };
        for (position, written) in groups.iter().enumerate().filter(|(_, it)| it.is_written()) {
            for other in &groups {
                let traced = &tests.judge.traced;
                if !traced.spend(STEPS_PER_PAIR) {
                    tests.reasons.extend(out_of_budget(traced));
                    return (tests.may_alias, tests.reasons);
                }
                if !traced.cx.overlaps(written.memory(), other.memory(), timeframe).is_empty() {
                    tests.test_groups(position, written, other);
                }
            }
        }
        tests.reasons.extend(write_past_stop(tests.judge));
        (tests.may_alias, tests.reasons)
    }

    fn test_groups(&mut self, position: usize, written: &Group, other: &Group) {
        // Reads come first, because a carried value explains more than an overwritten one.
        let (reads, writes): (Vec<_>, Vec<_>) = other.events.iter().partition(|(_, it)| !it.writes);
        for &(second, b) in reads.into_iter().chain(writes) {
            if !self.judge.traced.spend(written.events.len()) {
                return;
            }
            let is_due = |(first, a): &&Indexed| a.writes && (!b.writes || *first <= second);
            for &(first, a) in written.events.iter().filter(is_due) {
                let are_copied = self.judge.roles.shared_by(first, second) == Some(Role::Private)
                    && a.location.root == b.location.root;
                if !self.judge.traced.spend(STEPS_PER_PAIR)
                    || self.refused.contains(&position)
                    || are_copied
                {
                    return;
                }
                for overlap in self.judge.traced.overlaps(a, b) {
                    match overlap.kind.is_in_one_object() {
                        true => self.test_direct(position, (first, second), &overlap),
                        false => self.test_aliased((first, second), &overlap),
                    }
                }
            }
        }
    }

    /// Two accesses that meet only if two pointers overlap.
    fn test_aliased(&mut self, (write, other): (usize, usize), overlap: &Overlap) {
        let Judge { traced, test, .. } = self.judge;
        let (first, second) = (traced.event(write), traced.event(other));
        // They must be apart even within one iteration if the other is a read of the bound, which a
        // parallel loop makes once, or if the trace has followed a value past this write.
        let roots = (first.location.root.base().clone(), second.location.root.base().clone());
        let must_be_apart =
            second.phase == Phase::Control || traced.trace.assumed_apart.contains(&roots);
        let pair = Pair { first, second, equations: &overlap.equations };
        if must_be_apart
            || pair.equations.is_empty()
            || !test.rules_out(traced, pair, Order::Different)
        {
            tracing::trace!(write = %first.text, other = %second.text, "may alias");
            self.may_alias.add(traced, write, other, &overlap.kind);
        }
    }

    /// Two accesses to one object.
    fn test_direct(&mut self, group: usize, (write, other): (usize, usize), overlap: &Overlap) {
        let Judge { traced, test, roles, conditions, .. } = self.judge;
        if roles.shared_by(write, other).is_some() {
            return;
        }
        let (first, second) = (traced.event(write), traced.event(other));
        let pair = Pair { first, second, equations: &overlap.equations };
        let answer = test.answer(traced, pair, Order::Different);
        if matches!(answer, Satisfiability::Impossible) {
            return wrapping::require_small_offsets(traced, test, conditions, pair);
        }
        let provisos = test.provisos(traced, pair).filter(|_| overlap.kind == OverlapKind::Exact);
        // A row length that is merely unproved is likelier than a histogram.
        let is_arithmetic = provisos
            .as_ref()
            .is_some_and(|all| !all.iter().any(|it| matches!(it, Proviso::NoRepeats(_))));
        if !is_arithmetic && !self.without_role.contains_key(&group) && !roles.has(write) {
            match find_role(self.judge, first) {
                Ok(()) if self.judge.roles.shared_by(write, other).is_some() => return,
                Ok(()) => {}
                Err(why) => self.without_role.extend([(group, why)]),
            }
        }
        let Judge { traced, test, conditions, resolutions, .. } = self.judge;
        if provisos.is_some_and(|provisos| conditions.require_all(traced, &provisos, first)) {
            return [write, other]
                .into_iter()
                .for_each(|it| resolutions.note(it, Resolution::Condition));
        }
        [write, other].into_iter().for_each(|it| resolutions.note(it, Resolution::Refused));
        self.refused.insert(group);
        let no_role = self.without_role.get(&group).copied();
        self.reasons.push(diagnosis::reason(
            traced,
            test,
            (write, other),
            overlap,
            &answer,
            no_role,
        ));
    }
}

fn find_role(judge: &mut Judge, write: &Event) -> Result<(), NoRole> {
    let Judge { traced, test, roles, conditions, .. } = judge;
    let Err(private) = privatize(traced, test, roles, conditions, write) else { return Ok(()) };
    let Err(reduction) = reduce(traced, test, roles, write) else { return Ok(()) };
    make_induction(traced, roles, write).ok_or(NoRole { private, reduction })
}
