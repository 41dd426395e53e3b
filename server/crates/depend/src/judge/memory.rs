//! Tests each write against each other access, and looks for what would remove each clash.

use looplens_symbolic::{
    Attribution, Event, Location, MemoryRef, Note, NoteKind, Overlap, OverlapKind, Phase,
    Satisfiability, Timeframe,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::clash::Order;
use super::overlap::Suspects;
use super::privates::{NotPrivate, distinct};
use super::reductions::NotReduction;
use super::{Judge, Role};

const STEPS_PER_PAIR: usize = 50;

/// The accesses to one array or field, whatever their indices.
struct Group<'e> {
    shape: Location,
    events: Vec<(usize, &'e Event)>,
    is_written: bool,
}

/// Why no role removes a clash.
#[derive(Clone, Copy)]
pub(super) struct Stuck {
    pub private: NotPrivate,
    pub reduction: NotReduction,
}

#[derive(Default)]
struct Progress {
    /// Roles are sought once for each group.
    stuck: FxHashMap<usize, Stuck>,
    refused: FxHashSet<usize>,
    suspects: Suspects,
}

impl<'j> Judge<'j, '_, '_> {
    pub(super) fn judge_memory(&mut self) {
        let groups = self.groups();
        let mut progress = Progress::default();
        for (position, written) in groups.iter().enumerate().filter(|(_, group)| group.is_written) {
            for other in &groups {
                if !self.cx.budget().spend(STEPS_PER_PAIR) {
                    return self.refuse_as_too_large();
                }
                let [a, b] = [written, other]
                    .map(|group| MemoryRef { location: &group.shape, ty: &group.events[0].1.ty });
                if !self.cx.overlaps(a, b, Timeframe::across(self.start)).is_empty() {
                    self.judge_groups(position, written, other, &mut progress);
                }
            }
        }
        self.judge_writes_past_stop();
        if self.reasons.len() == self.random_streams.len() {
            self.judge_overruns();
            self.require_apart(progress.suspects);
        }
        if self.cx.budget().is_exhausted() {
            self.refuse_as_too_large();
        }
    }

    fn refuse_as_too_large(&mut self) {
        let place = Attribution { site: self.subject.site, callee: None };
        self.refuse_note(&Note { kind: NoteKind::TooLarge, at: place, phase: Phase::Body });
    }

    pub(super) fn judge_writes_past_stop(&mut self) {
        if self.stops_early()
            && let Some((_, write)) =
                self.events().find(|(index, event)| event.writes && !self.roles.contains_key(index))
        {
            self.refuse_write_past_stop(write);
        }
    }

    fn groups(&self) -> Vec<Group<'j>> {
        let mut groups: Vec<Group> = Vec::new();
        let mut positions = FxHashMap::default();
        for (index, event) in distinct(self.events()) {
            let shape = event.location.shape();
            let position = *positions.entry((shape.clone(), &event.ty)).or_insert(groups.len());
            if position == groups.len() {
                groups.push(Group { shape, events: Vec::new(), is_written: false });
            }
            groups[position].events.push((index, event));
            groups[position].is_written |= event.writes;
        }
        groups
    }

    fn judge_groups(
        &mut self,
        position: usize,
        written: &Group<'j>,
        other: &Group<'j>,
        progress: &mut Progress,
    ) {
        // Reads come first, because a carried value explains more than an overwritten one.
        let (reads, writes): (Vec<_>, Vec<_>) =
            other.events.iter().partition(|(_, event)| !event.writes);
        for &(second, b) in reads.into_iter().chain(writes) {
            if !self.cx.budget().spend(written.events.len()) {
                return;
            }
            for &(first, a) in written
                .events
                .iter()
                .filter(|(first, a)| a.writes && (!b.writes || *first <= second))
            {
                let is_copied = |index| self.roles.get(&index) == Some(&Role::Private);
                if !self.cx.budget().spend(STEPS_PER_PAIR)
                    || progress.refused.contains(&position)
                    || is_copied(first) && is_copied(second) && a.location.root == b.location.root
                {
                    return;
                }
                for overlap in
                    self.cx.overlaps(a.memory(), b.memory(), Timeframe::across(self.start))
                {
                    self.judge_pair(position, (first, second), &overlap, progress);
                }
            }
        }
    }

    fn judge_pair(
        &mut self,
        group: usize,
        (first, second): (usize, usize),
        overlap: &Overlap,
        progress: &mut Progress,
    ) {
        let (a, b) = (self.event(first), self.event(second));
        let is_direct = overlap.kind.is_in_one_object();
        let share_role = |judge: &Self| {
            judge.roles.get(&first).is_some_and(|role| judge.roles.get(&second) == Some(role))
        };
        if is_direct && share_role(self) {
            return;
        }
        // The bound is read once in parallel, and a value was followed past writes assumed to be elsewhere.
        let roots = (a.location.root.base().clone(), b.location.root.base().clone());
        let must_be_apart =
            !is_direct && (b.phase == Phase::Control || self.trace.assumed_apart.contains(&roots));
        if !is_direct && (must_be_apart || overlap.equations.is_empty()) {
            return progress.suspects.add(self, first, second, &overlap.kind);
        }
        let answer = self.clash(a, b, &overlap.equations, Order::Different);
        if matches!(answer, Satisfiability::Impossible) {
            return;
        }
        if !is_direct {
            return progress.suspects.add(self, first, second, &overlap.kind);
        }
        // A row length that is merely unproved is likelier than a histogram.
        let provisos =
            self.provisos(a, b, &overlap.equations).filter(|_| overlap.kind == OverlapKind::Exact);
        let is_arithmetic = provisos
            .as_ref()
            .is_some_and(|provisos| provisos.iter().all(|proviso| proviso.is_arithmetic()));
        if !is_arithmetic
            && !progress.stuck.contains_key(&group)
            && !self.roles.contains_key(&first)
        {
            match self.find_role(a) {
                Ok(()) if share_role(self) => return,
                Ok(()) => {}
                Err(stuck) => progress.stuck.extend([(group, stuck)]),
            }
        }
        if provisos.is_some_and(|provisos| self.require_all(&provisos, a)) {
            return;
        }
        progress.refused.insert(group);
        self.refuse_clash((first, second), overlap, &answer, progress.stuck.get(&group).copied());
    }

    fn find_role(&mut self, write: &'j Event) -> Result<(), Stuck> {
        let Err(private) = self.privatize(write) else { return Ok(()) };
        let Err(reduction) = self.reduce(write) else { return Ok(()) };
        self.make_induction(write).ok_or(Stuck { private, reduction })
    }
}
