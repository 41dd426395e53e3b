//! Times as many of a loop's entries as a small share of the run pays for.

use crate::system::{self, Clock};

pub const SEGMENTS: usize = 128;
const MARKS: usize = 2 * SEGMENTS;
const PROFILES: usize = 4;
/// The clock may take one part in this many of the run, beyond a first millisecond.
const BUDGET: u64 = 400;
const FREE_NANOS: u64 = 1_000_000;
/// Page faults cost two system calls to count, so only long entries count them.
const LONG_ENTRY_NANOS: u64 = 100_000;
const FIRST_ENTRIES: u64 = 64;
/// Another program is likely to take the core during an entry as long as this.
const INTERRUPTED_ENTRY_NANOS: u64 = 1_000_000;

/// The entries whose trip counts have the same highest bit. A timed one stands for those skipped.
pub struct Class {
    pub entries: u64,
    pub iterations: u64,
    pub nanos: u64,
    pub page_faults: u64,
    profiled: u64,
    profiles: [Profile; PROFILES],
}

#[derive(Clone, Copy)]
struct Profile {
    length: usize,
    nanos: [u64; SEGMENTS],
}

/// Starts as all zeroes.
pub struct Timer {
    pub classes: [Class; 64],
    first_began: u64,
    /// For each clock.
    read_nanos: [u64; 2],
    /// On reading them.
    spent: u64,
    random: u64,
    timed: u64,
    last_entry: u64,
    last_nanos: u64,
    gap: u64,
    current: Entry,
}

struct Entry {
    weight: u64,
    clock: Clock,
    began: [u64; 2],
    page_faults: Option<core::num::NonZeroU64>,
    spent: u64,
    /// When each `stride`th iteration began, less the time spent on reading the clock.
    marks: [u64; MARKS],
    marked: usize,
    stride: u64,
}

impl Class {
    pub fn profiles(&self) -> impl Iterator<Item = &[u64]> {
        let kept = self.profiles.iter().take(self.profiled as usize);
        kept.map(|profile| &profile.nanos[..profile.length])
    }
}

impl Timer {
    pub fn begin(&mut self, entry: u64) -> u64 {
        if self.timed == 0 {
            self.read_nanos = [Clock::Wall, Clock::Thread].map(Clock::cost_of_a_read);
            self.first_began = Clock::Wall.now();
        }
        self.timed += 1;
        // Marks cost far more than timing alone, so they stop before any entry is skipped.
        let is_profiled = self.gap == 0 && 2 * self.spent < self.allowance(self.current.began[0]);
        let is_long = self.timed <= FIRST_ENTRIES || self.last_nanos >= LONG_ENTRY_NANOS;
        let may_be_interrupted = self.timed == 1 || self.last_nanos >= INTERRUPTED_ENTRY_NANOS;
        let current = &mut self.current;
        current.weight = entry.saturating_sub(self.last_entry).clamp(1, 2 * self.gap + 1);
        self.last_entry = entry;
        current.page_faults = is_long.then(system::page_faults).and_then(|n| n.try_into().ok());
        current.clock = if is_profiled && may_be_interrupted { Clock::Thread } else { Clock::Wall };
        (current.spent, current.marked, current.stride) = (0, 0, 1);
        self.current.began = self.readings();
        if is_profiled { 1 } else { u64::MAX }
    }

    pub fn marking_clock(&self) -> Clock {
        self.current.clock
    }

    /// The wall clock's, and the marking clock's.
    pub fn readings(&self) -> [u64; 2] {
        let wall = Clock::Wall.now();
        [
            wall,
            if matches!(self.current.clock, Clock::Wall) { wall } else { self.current.clock.now() },
        ]
    }

    pub fn mark(&mut self, now: u64) -> u64 {
        self.current.spent += self.read_nanos[self.current.clock as usize];
        let time = (now - self.current.began[1]).saturating_sub(self.current.spent);
        let current = &mut self.current;
        if current.marked == MARKS {
            for kept in 0..SEGMENTS {
                current.marks[kept] = current.marks[2 * kept];
            }
            (current.marked, current.stride) = (SEGMENTS, 2 * current.stride);
        }
        current.marks[current.marked] = time;
        current.marked += 1;
        current.marked as u64 * current.stride + 1
    }

    /// Returns how many entries to skip.
    pub fn end(&mut self, now: [u64; 2], trips: u64) -> u64 {
        let (spent, random) = (self.current.spent + self.read_nanos[0], self.next_random());
        let [nanos, marked_nanos] =
            [0, 1].map(|at| (now[at] - self.current.began[at]).saturating_sub(spent));
        let (current, class) = (&self.current, &mut self.classes[trips.max(1).ilog2() as usize]);
        class.entries += current.weight;
        class.iterations += current.weight * trips;
        class.nanos += current.weight * nanos;
        class.page_faults += current.page_faults.map_or(0, |n| system::page_faults() - n.get());
        if current.marked > 1 {
            class.profiled += 1;
            let is_filling = class.profiled <= PROFILES as u64;
            let slot = if is_filling { class.profiled - 1 } else { random % class.profiled };
            if let Some(profile) = class.profiles.get_mut(slot as usize) {
                *profile = current.profile(marked_nanos, trips);
            }
        }
        self.last_nanos = nanos;
        self.spent += spent + 2 * self.read_nanos[0];
        self.gap = if self.spent > self.allowance(now[0]) {
            self.gap + self.gap / 4 + 1
        } else {
            self.gap / 2
        };
        // A fixed gap could keep step with a pattern in the entries.
        random % (2 * self.gap + 1)
    }

    fn allowance(&self, now: u64) -> u64 {
        FREE_NANOS + now.saturating_sub(self.first_began) / BUDGET
    }

    fn next_random(&mut self) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.random >> 24
    }
}

impl Entry {
    fn profile(&self, nanos: u64, trips: u64) -> Profile {
        let length = (trips as usize).min(SEGMENTS);
        let at =
            |segment: usize| self.time_at(segment as u64 * trips / length as u64, nanos, trips);
        let mut profile = Profile { length, nanos: [0; SEGMENTS] };
        for segment in 0..length {
            // The runs differ by one iteration, and are scaled to the same length.
            let run = (segment as u64 + 1) * trips / length as u64
                - segment as u64 * trips / length as u64;
            let time = at(segment + 1).saturating_sub(at(segment)) as f64;
            profile.nanos[segment] = (time * trips as f64 / (length as u64 * run) as f64) as u64;
        }
        profile
    }

    /// When an iteration began, between the marks around it.
    fn time_at(&self, iteration: u64, nanos: u64, trips: u64) -> u64 {
        let index = ((iteration / self.stride) as usize).min(self.marked - 1);
        let from = index as u64 * self.stride;
        let (to, end) = match index + 1 < self.marked {
            true => (from + self.stride, self.marks[index + 1]),
            false => (trips, nanos),
        };
        let part = (iteration - from) as f64 / (to - from).max(1) as f64;
        self.marks[index] + (end.saturating_sub(self.marks[index]) as f64 * part) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_follows_the_cost_of_iterations_without_knowing_their_number() {
        // SAFETY: all zeroes is a valid `Timer`.
        let timer = unsafe { &mut *system::zeroed::<Timer>() };
        let mut next = timer.begin(1);
        (timer.read_nanos, timer.current.began) = ([0; 2], [0; 2]);
        let mut now = 0;
        for iteration in 1..=10_000 {
            if iteration == next {
                next = timer.mark(now);
            }
            now += if iteration <= 2_500 { 1_000 } else { 10 };
        }
        timer.end([now; 2], 10_000);

        let class = &timer.classes[13];
        assert_eq!((class.entries, class.iterations, class.nanos), (1, 10_000, 2_575_000));
        let profile = class.profiles().next().unwrap();
        let first_quarter: u64 = profile[..SEGMENTS / 4].iter().sum();
        assert!(first_quarter.abs_diff(2_500_000) < 25_000, "{first_quarter}");
        assert!(profile[SEGMENTS - 1].abs_diff(781) < 5, "{profile:?}");
    }
}
