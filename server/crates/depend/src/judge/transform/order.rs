//! Checks that a new order of execution reverses no dependence.

use looplens_symbolic::{Constraint, Equation, Event, Overlap, Phase, Poly, Timeframe};
use rustc_hash::FxHashSet;

use super::super::Judge;
use super::super::clash::Order;
use super::super::overlap::Suspects;
use crate::Proof;

/// Every pair of accesses is tested, so their number has a limit.
const MAX_ACCESSES: usize = 300;

/// Pairs of executions of two accesses, the first earlier, that the new order may turn round.
pub(super) struct Reversal {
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

/// Two accesses by their positions in the trace, the first earlier, and what makes them one cell.
pub(super) struct Meeting {
    pub pair: (usize, usize),
    pub equations: Vec<Equation>,
}

impl<'j> Judge<'j, '_, '_> {
    /// How much greater a value is at the second of two accesses than at the first.
    pub(super) fn growth(&self, value: &Poly) -> Poly {
        &self.cx.symbols.prime(value, self.start) - value
    }

    /// One of each set of like accesses in the body that belong to one stage.
    pub(super) fn accesses<S: Eq + std::hash::Hash>(
        &self,
        stage: impl Fn(usize) -> Option<S>,
    ) -> Proof<Vec<usize>> {
        let mut seen = FxHashSet::default();
        let mut is_new = |index: usize, event: &'j Event, stage| {
            let role = self.roles.contains_key(&index);
            seen.insert((&event.location, &event.ty, event.scope, event.writes, role, stage))
        };
        let accesses: Vec<usize> = (self.events())
            .filter(|(index, event)| stage(*index).is_some_and(|it| is_new(*index, event, it)))
            .map(|(index, _)| index)
            .collect();
        match accesses.len() > MAX_ACCESSES {
            true => Err(format!("the nest has more than {MAX_ACCESSES} different accesses")),
            false => Ok(accesses),
        }
    }

    /// The ways in which the accesses meet by their own names. Those in which two pointers would
    /// have to overlap become suspects.
    pub(super) fn meetings(&mut self, accesses: &[usize], suspects: &mut Suspects) -> Vec<Meeting> {
        let mut meetings = Vec::new();
        for &first in accesses {
            for &second in accesses {
                let (a, b) = (self.event(first), self.event(second));
                if !a.writes && !b.writes {
                    continue;
                }
                for overlap in
                    self.cx.overlaps(a.memory(), b.memory(), Timeframe::across(self.start))
                {
                    if is_direct(&overlap) {
                        meetings
                            .push(Meeting { pair: (first, second), equations: overlap.equations });
                    } else if a.writes {
                        suspects.add(self, first, second, &overlap.kind);
                    }
                }
            }
        }
        meetings.retain(|meeting| !self.share_a_role(meeting));
        meetings
    }

    pub(super) fn share_a_role(&self, Meeting { pair: (first, second), .. }: &Meeting) -> bool {
        self.roles.get(first).is_some_and(|role| self.roles.get(second) == Some(role))
    }

    /// None of the reversals can happen, given the conditions that this adds.
    pub(super) fn is_kept(&mut self, meeting: &Meeting, reversals: &[Reversal]) -> bool {
        let (a, b) = (self.event(meeting.pair.0), self.event(meeting.pair.1));
        let mut provisos = Vec::new();
        for Reversal { order, also } in reversals {
            match self.apart_when((a, b), &meeting.equations, *order, also) {
                Some(needed) => provisos.extend(needed),
                None => return false,
            }
        }
        self.require_all(&provisos, if a.writes { a } else { b })
    }

    /// No reversal can happen, whatever the sizes are.
    pub(super) fn is_always_kept(&mut self, meeting: &Meeting, reversal: &Reversal) -> bool {
        let pair = (self.event(meeting.pair.0), self.event(meeting.pair.1));
        let needed = self.apart_when(pair, &meeting.equations, reversal.order, &reversal.also);
        needed.is_some_and(|needed| needed.is_empty())
    }

    /// "`a[i]` on line 3 may use what `a[i + 1]` on line 4 wrote"
    pub(super) fn describe_meeting(&self, meeting: &Meeting) -> String {
        let (a, b) = (self.event(meeting.pair.0), self.event(meeting.pair.1));
        let show = |event: &Event| format!("`{}` on line {}", event.text, event.at.site.line);
        let (does, did) = match (a.writes, b.writes) {
            (true, false) => ("read", "wrote"),
            (true, true) => ("overwrite", "wrote"),
            (false, _) => ("overwrite", "read"),
        };
        format!("{} may {does} what {} {did}", show(b), show(a))
    }

    /// Nothing in the loop changes what these accesses read.
    pub(super) fn check_steady(&mut self, reads: &[usize], suspects: &mut Suspects) -> Proof<()> {
        let mut seen = FxHashSet::default();
        let writes: Vec<(usize, &Event)> = (self.trace.events.iter().enumerate())
            .filter(|(_, it)| it.writes && it.phase != Phase::Setup)
            .filter(|(_, it)| seen.insert((&it.location, it.scope)))
            .collect();
        for &index in reads {
            let read = self.event(index);
            for &(position, write) in &writes {
                let timeframe = Timeframe::across(self.start);
                for overlap in self.cx.overlaps(write.memory(), read.memory(), timeframe) {
                    if !is_direct(&overlap) {
                        suspects.add(self, position, index, &overlap.kind);
                        continue;
                    }
                    let meeting = Meeting { pair: (position, index), equations: overlap.equations };
                    if !self.is_always_kept(&meeting, &Reversal::any(Vec::new())) {
                        return Err(format!(
                            "`{}` on line {} would be read at another time, and line {} changes it",
                            read.text, read.at.site.line, write.at.site.line
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes conditions of the suspects.
    pub(super) fn settle(&mut self, suspects: Suspects) -> Proof<()> {
        self.require_apart(suspects);
        self.conditions.iter_mut().for_each(|condition| condition.needs_original = true);
        self.check_reasons()
    }
}

pub(super) fn is_direct(overlap: &Overlap) -> bool {
    overlap.kind.is_in_one_object()
}
