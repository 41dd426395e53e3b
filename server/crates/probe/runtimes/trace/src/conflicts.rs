//! Counts the meetings of two iterations, by the pair of accesses that met.

use std::ops::Range;

use crate::paths::{Map, Paths};
use crate::protocol::{Conflict, Hazard, Object};

/// More pairs than these would tell nothing new.
const MAX_PAIRS: usize = 20_000;
/// How many carried reads may wait at once for the write that makes each an update.
const MAX_WAITING: usize = 256;
const MAX_HELD: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pair {
    pub hazard: Hazard,
    pub source: u32,
    pub sink: u32,
    pub variable: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Meeting {
    pub pair: Pair,
    pub address: u64,
    pub iterations: (u64, u64),
    pub is_exposed: bool,
}

struct Tally {
    first: Meeting,
    distances: (u64, u64),
    count: u64,
    is_consumed: bool,
}

#[derive(Default)]
pub struct Conflicts {
    tallies: Vec<Tally>,
    positions: Map<Pair, usize>,
    /// For each hazard, the tally that was last added to.
    recent: [usize; 3],
    /// The carried reads of this iteration that it has not written back, each with its tally.
    waiting: Vec<(u64, usize)>,
    /// Meetings in the loop's header, which count unless their memory is freed there.
    held: Vec<Meeting>,
}

impl Conflicts {
    pub fn add(&mut self, meeting: Meeting) {
        let Some(position) = self.position(meeting) else { return };
        let (tally, distance) = (&mut self.tallies[position], meeting.distance());
        tally.distances = (tally.distances.0.min(distance), tally.distances.1.max(distance));
        tally.count += 1;
        tally.first.is_exposed |= meeting.is_exposed;
        match meeting.pair.hazard {
            Hazard::ReadAfterWrite if tally.is_consumed => {}
            Hazard::ReadAfterWrite if self.waiting.len() == MAX_WAITING => tally.is_consumed = true,
            Hazard::ReadAfterWrite => self.waiting.push((meeting.address, position)),
            Hazard::WriteAfterWrite => self.waiting.retain(|(read, _)| *read != meeting.address),
            Hazard::WriteAfterRead => {}
        }
    }

    fn position(&mut self, meeting: Meeting) -> Option<usize> {
        let recent = &mut self.recent[meeting.pair.hazard as usize];
        if self.tallies.get(*recent).is_some_and(|tally| tally.first.pair == meeting.pair) {
            return Some(*recent);
        }
        *recent = match self.positions.get(&meeting.pair) {
            Some(position) => *position,
            None if self.tallies.len() == MAX_PAIRS => return None,
            None => {
                let distances = (meeting.distance(), meeting.distance());
                self.tallies.push(Tally {
                    first: meeting,
                    distances,
                    count: 0,
                    is_consumed: false,
                });
                self.positions.insert(meeting.pair, self.tallies.len() - 1);
                self.tallies.len() - 1
            }
        };
        Some(*recent)
    }

    /// The destructor of the loop's own variable runs in the header, though it ends the iteration before.
    pub fn hold(&mut self, meeting: Meeting) {
        if self.held.len() < MAX_HELD {
            self.held.push(meeting);
        }
    }

    pub fn drop_held(&mut self, freed: &Range<u64>) {
        self.held.retain(|meeting| !freed.contains(&meeting.address));
    }

    pub fn end_header(&mut self) {
        if !self.held.is_empty() {
            std::mem::take(&mut self.held).into_iter().for_each(|meeting| self.add(meeting));
        }
    }

    pub fn end_iteration(&mut self) {
        while let Some((_, position)) = self.waiting.pop() {
            self.tallies[position].is_consumed = true;
        }
    }

    pub fn report(&self, paths: &Paths, object_at: impl Fn(u64) -> Object) -> Vec<Conflict> {
        let conflict = |Tally { first, distances, count, is_consumed }: &Tally| Conflict {
            hazard: first.pair.hazard,
            object: first.pair.variable.map_or_else(|| object_at(first.address), Object::Variable),
            source: paths.instructions(first.pair.source),
            sink: paths.instructions(first.pair.sink),
            example: first.iterations,
            distances: *distances,
            count: *count,
            is_exposed: first.is_exposed,
            is_consumed: *is_consumed,
        };
        self.tallies.iter().map(conflict).collect()
    }
}

impl Meeting {
    fn distance(&self) -> u64 {
        self.iterations.1 - self.iterations.0
    }
}
