//! The replay of accesses that meet nothing, which are nearly all.
//!
//! It calls nothing and stores only what changes, so that the processor can overlap many of them.

use std::ops::Range;

use super::{EXPOSED, Event, Tracer};
use crate::paths::Paths;
use crate::protocol::Tag;
use crate::shadow::{Cell, Shadow, Stamp};

/// In events. It hides the cache misses of a column walk or a scatter.
const LOOKAHEAD: usize = 48;

#[derive(Clone, Copy)]
struct EntryClock {
    /// When the entry began, and the current iteration, which is now.
    began: u32,
    now: u32,
}

impl Tracer {
    /// Returns the events from the first on that needs more care.
    #[inline(always)]
    pub(super) fn replay_plain<'e>(&mut self, events: &'e [Event]) -> &'e [Event] {
        let ([entry], past) = (&self.history.open_entries[..], &self.history.past) else {
            return events;
        };
        if past.start == 0 || past.end != self.history.now {
            return events;
        }
        let clock = EntryClock { began: past.start, now: past.end };
        let done =
            run(&mut self.shadow, &self.paths, clock, [&entry.own_stack, &self.clocks], events);
        self.accesses += done as u64;
        &events[done..]
    }
}

#[inline(never)]
fn run(
    shadow: &mut Shadow,
    paths: &Paths,
    clock: EntryClock,
    special: [&Range<u64>; 2],
    events: &[Event],
) -> usize {
    let [stack, clocks] = special.map(|it| (it.start, it.end - it.start));
    let mut ahead = events.get(LOOKAHEAD..).unwrap_or_default().iter();
    let is_plain = |&Event { value, tag }: &Event| {
        if let Some(later) = ahead.next() {
            shadow.prefetch(later.value);
        }
        if tag.kind() > Tag::UPDATE
            || value.wrapping_sub(stack.0) < stack.1
            || value.wrapping_sub(clocks.0) < clocks.1
        {
            return None;
        }
        match shadow.ready(value, tag.bytes())? {
            [cell] => stamp(cell, tag, paths, clock),
            cells => cells.iter_mut().try_for_each(|cell| stamp(cell, tag, paths, clock)),
        }
    };
    events.iter().map_while(is_plain).count()
}

/// `None` if the access meets an earlier iteration's. To stamp a cell twice does no harm.
#[inline(always)]
fn stamp(cell: &mut Cell, tag: Tag, paths: &Paths, clock: EntryClock) -> Option<()> {
    let EntryClock { began, now } = clock;
    let is_past = |time: u32| time.wrapping_sub(began) < now - began;
    if is_past(cell.write.time) {
        return None;
    }
    if tag.kind() != Tag::READ {
        let write = Stamp { time: now, site: paths.recent_site(tag.instruction())? };
        (!is_past(cell.read.time)).then(|| *cell = Cell { write, read: Stamp::default() })?;
    } else if cell.read.time < began {
        let exposure = if cell.write.time < now { EXPOSED } else { 0 };
        cell.read = Stamp { time: now, site: paths.recent_site(tag.instruction())? | exposure };
    }
    Some(())
}
