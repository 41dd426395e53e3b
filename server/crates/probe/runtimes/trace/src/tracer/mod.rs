//! Replays accesses against shadow memory, and notes each that meets an earlier iteration's.
//!
//! One clock ticks at each iteration of any entry. An access at time `t` is an earlier iteration's
//! if some entry in progress began at or before `t`, and its current iteration after.
//!
//! For `a[i] = a[i - 1] + 1`, with `i` from 1:
//!
//! | Time | Access       | Its cell before   | What happens                                  |
//! |------|--------------|-------------------|-----------------------------------------------|
//! | 1    | read `a[0]`  | empty             | The read is stamped                           |
//! | 1    | write `a[1]` | empty             | The write is stamped                          |
//! | 2    | read `a[1]`  | written at time 1 | A read after a write, from iteration 0 to 1   |

mod plain;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use crate::conflicts::{Conflicts, Meeting, Pair};
use crate::entry::OpenEntry;
use crate::paths::Paths;
use crate::protocol::{Counts, Findings, Hazard, Object, Tag, UntracedCode};
use crate::shadow::{Cell, PAGE_BYTES, Shadow, Stamp, pieces};

/// In a read's site: the iteration had not written the place.
const EXPOSED: u32 = 1 << 31;
/// A larger variable fits no thread's stack, so what its last iteration leaves is of no interest.
const LARGEST_PRIVATE: u64 = 2 << 20;
/// In accesses.
const ITERATION_COST: u64 = 3;
const CALL_COST: u64 = 4;
const MEETING_COST: u64 = 2;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Event {
    pub value: u64,
    pub tag: Tag,
}

pub struct Tracer {
    shadow: Shadow,
    history: History,
    pub paths: Paths,
    /// The marks write the first word here as a body begins, and the second as it ends.
    clocks: Range<u64>,
    /// Where thread-local addresses count from.
    pub thread_block: u64,
    range_starts: Vec<u64>,
    unseen: BTreeSet<(u32, String)>,
    left_over: BTreeSet<u32>,
    pub traced: Counts,
    longest_entry: u64,
    accesses: u64,
    /// The cost of what is slower than an access.
    pub surcharge: u64,
}

#[derive(Default)]
struct History {
    open_entries: Vec<OpenEntry>,
    now: u32,
    /// From the first iteration of the outermost entry to the current one of the innermost.
    past: Range<u32>,
    conflicts: Conflicts,
    meetings: u64,
    /// The variables on which iterations of the entries in progress have met.
    contended: Vec<u32>,
}

impl Tracer {
    pub fn new(shadow_bytes: u64, clocks: Range<u64>) -> Self {
        Self {
            shadow: Shadow::new(shadow_bytes),
            history: History::default(),
            paths: Paths::default(),
            clocks,
            thread_block: 0,
            range_starts: Vec::new(),
            unseen: BTreeSet::new(),
            left_over: BTreeSet::new(),
            traced: Counts::default(),
            longest_entry: 0,
            accesses: 0,
            surcharge: 0,
        }
    }

    /// The work done so far, in accesses.
    pub fn cost(&self) -> u64 {
        self.accesses + MEETING_COST * self.history.meetings + self.surcharge
    }

    pub fn open_entries(&mut self) -> &mut [OpenEntry] {
        &mut self.history.open_entries
    }

    pub fn enter(&mut self, entry: OpenEntry) {
        if self.history.open_entries.is_empty() && self.shadow.is_half_full() {
            self.shadow.reset();
        }
        self.history.open_entries.push(entry);
        self.traced.entries += 1;
    }

    #[inline(never)]
    fn mark(&mut self, word: u64) {
        match word - self.clocks.start {
            _ if self.history.open_entries.is_empty() => {}
            0 => self.begin_body(),
            8 => self.end_body(),
            _ => {}
        }
    }

    fn begin_body(&mut self) {
        self.history.conflicts.end_header();
        if !self.history.innermost().is_in_header {
            self.tick();
        }
        let entry = self.history.innermost();
        entry.is_in_header = false;
        entry.last_body = entry.past().map_or(0, |past| past.end);
        self.longest_entry = self.longest_entry.max(entry.iteration().unwrap_or(0) + 1);
        self.traced.iterations += 1;
        self.surcharge += ITERATION_COST;
    }

    /// The step and the test that follow belong to the next iteration.
    fn end_body(&mut self) {
        self.tick();
        self.history.innermost().is_in_header = true;
    }

    fn tick(&mut self) {
        let history = &mut self.history;
        if history.now == u32::MAX {
            self.shadow.reset();
            self.shadow.has_forgotten = true;
            history.now = 1;
            history.open_entries.iter_mut().for_each(|entry| entry.rewind(1));
        }
        history.now += 1;
        let now = history.now;
        history.innermost().begin_iteration(now);
        history.conflicts.end_iteration();
        history.find_past();
    }

    pub fn leave(&mut self) {
        let history = &mut self.history;
        history.conflicts.end_header();
        history.conflicts.end_iteration();
        let Some(entry) = history.open_entries.pop() else { return };
        let earlier = entry.past().map_or(0..0, |past| past.start..entry.last_body);
        for (number, bytes) in
            entry.variables().iter().filter(|it| history.contended.contains(&it.0))
        {
            let size = bytes.end - bytes.start;
            let mut is_left_over = size > LARGEST_PRIVATE || self.left_over.contains(number);
            if !is_left_over {
                self.shadow.existing(bytes.start, size, |cells| {
                    is_left_over |= cells.iter().any(|cell| earlier.contains(&cell.write.time));
                });
            }
            self.left_over.extend(is_left_over.then_some(*number));
        }
        history.find_past();
        if history.open_entries.is_empty() {
            history.contended.clear();
            self.paths.unwind(u64::MAX);
        }
    }

    pub fn replay(&mut self, mut events: &[Event]) {
        while let Some((&Event { value, tag }, rest)) = self.replay_plain(events).split_first() {
            events = rest;
            match tag.kind() {
                Tag::READ => self.access(Tag::READ, value, tag),
                Tag::WRITE | Tag::UPDATE if self.clocks.contains(&value) => self.mark(value),
                Tag::WRITE => self.access(Tag::WRITE, value, tag),
                Tag::UPDATE => self.access(Tag::UPDATE, value, tag),
                Tag::CALL => {
                    self.paths.call(tag.instruction(), value);
                    self.surcharge += CALL_COST;
                }
                Tag::RETURN => self.paths.unwind(value),
                _ => self.replay_rare(value, tag),
            }
        }
    }

    #[inline(never)]
    fn replay_rare(&mut self, value: u64, tag: Tag) {
        match tag.kind() {
            Tag::RANGE_START => self.range_starts.insert(0, value),
            kind @ (Tag::RANGE_READ | Tag::RANGE_WRITTEN) => {
                let start = self.range_starts.pop().unwrap_or(value);
                let low = if value < start { value + tag.bytes() } else { start };
                let kind = if kind == Tag::RANGE_READ { Tag::READ } else { Tag::WRITE };
                let site = self.paths.site(tag.instruction());
                self.touch(kind, low, value.abs_diff(start), site);
            }
            Tag::OBSCURE => {
                let site = self.paths.site(tag.instruction());
                self.note_unseen("", site);
            }
            thread_local => self.access(thread_local, self.thread_block.wrapping_add(value), tag),
        }
    }

    #[inline(always)]
    fn access(&mut self, kind: u32, address: u64, tag: Tag) {
        let (site, bytes) = (self.paths.site(tag.instruction()), tag.bytes());
        if address % PAGE_BYTES + bytes > PAGE_BYTES {
            return self.touch(kind, address, bytes, site);
        }
        self.touch_in_page(kind, address, bytes, site);
    }

    #[inline(never)]
    pub fn touch(&mut self, kind: u32, address: u64, bytes: u64, site: u32) {
        for (address, bytes) in pieces(address, bytes) {
            self.accesses += bytes / 32;
            self.touch_in_page(kind, address, bytes, site);
        }
    }

    #[inline(always)]
    fn touch_in_page(&mut self, kind: u32, mut address: u64, bytes: u64, site: u32) {
        let history = &mut self.history;
        self.accesses += 1;
        if history.past.start == 0
            || !history.open_entries.last().is_some_and(|it| it.shares(address))
        {
            return;
        }
        let (cells, step) = self.shadow.cells(address, bytes);
        for cell in cells {
            if kind & Tag::READ != 0 {
                history.read(cell, address, site);
            }
            if kind & Tag::WRITE != 0 {
                history.write(cell, address, site);
            }
            address += step;
        }
    }

    /// Whoever is given this memory next has a new object.
    pub fn free(&mut self, address: u64, bytes: u64) {
        self.shadow.existing(address, bytes, |cells| cells.fill(Cell::default()));
        self.history.conflicts.drop_held(&(address..address.saturating_add(bytes)));
    }

    pub fn note_unseen(&mut self, name: &str, site: u32) {
        if self.history.past.start != 0 {
            self.unseen.insert((site, name.to_owned()));
        }
    }

    pub fn findings(&self, object_at: impl Fn(u64) -> Object) -> Findings {
        let unseen = |(site, name): &(u32, String)| UntracedCode {
            name: name.clone(),
            path: self.paths.instructions(*site),
        };
        Findings {
            traced: self.traced,
            longest_entry: self.longest_entry,
            accesses: self.accesses,
            has_forgotten: self.shadow.has_forgotten,
            conflicts: self.history.conflicts.report(&self.paths, object_at),
            unseen: self.unseen.iter().map(unseen).collect(),
            left_over: self.left_over.iter().copied().collect(),
            ..Findings::default()
        }
    }
}

impl History {
    fn innermost(&mut self) -> &mut OpenEntry {
        self.open_entries.last_mut().expect("a mark comes within an entry")
    }

    fn find_past(&mut self) {
        let first = self.open_entries.iter().find_map(OpenEntry::past);
        let last = self.open_entries.iter().rev().find_map(OpenEntry::past);
        self.past = first.zip(last).map_or(0..0, |(first, last)| first.start..last.end);
    }

    #[inline(always)]
    fn read(&mut self, cell: &mut Cell, address: u64, site: u32) {
        if self.past.contains(&cell.write.time) {
            self.meet(Hazard::ReadAfterWrite, cell.write, address, site);
        }
        if cell.read.time < self.past.start
            || self.open_entries.len() > 1 && self.is_idle(cell.read)
        {
            let exposure = if cell.write.time < self.past.end { EXPOSED } else { 0 };
            cell.read = Stamp { time: self.now, site: site | exposure };
        }
    }

    #[inline(always)]
    fn write(&mut self, cell: &mut Cell, address: u64, site: u32) {
        if self.past.contains(&cell.read.time) {
            self.meet(Hazard::WriteAfterRead, cell.read, address, site);
        }
        if self.past.contains(&cell.write.time) {
            self.meet(Hazard::WriteAfterWrite, cell.write, address, site);
        }
        *cell = Cell { write: Stamp { time: self.now, site }, read: Stamp::default() };
    }

    /// The entry in which an access of this time is an earlier iteration's, and that iteration.
    fn carrier(&self, time: u32) -> Option<(&OpenEntry, u64)> {
        let begun =
            self.open_entries.partition_point(|it| it.past().is_some_and(|it| it.start <= time));
        let entry = self.open_entries[..begun].last()?;
        Some((entry, entry.earlier_iteration(time)?))
    }

    /// A read from before the innermost entry, which would hide that entry's own from it.
    #[cold]
    fn is_idle(&self, read: Stamp) -> bool {
        self.past.contains(&read.time) && self.carrier(read.time).is_none()
    }

    #[inline(never)]
    fn meet(&mut self, hazard: Hazard, earlier: Stamp, address: u64, sink: u32) {
        let Some((entry, iteration)) = self.carrier(earlier.time) else { return };
        if !entry.shares(address) {
            return;
        }
        let variable = entry.variable_at(address);
        let meeting = Meeting {
            pair: Pair { hazard, source: earlier.site & !EXPOSED, sink, variable },
            address,
            iterations: (iteration, entry.iteration().unwrap_or(iteration)),
            is_exposed: hazard == Hazard::ReadAfterWrite || earlier.site & EXPOSED != 0,
        };
        match variable {
            None if entry.is_in_header => self.conflicts.hold(meeting),
            _ => self.conflicts.add(meeting),
        }
        self.contended.extend(variable.filter(|variable| !self.contended.contains(variable)));
        self.meetings += 1;
    }
}
