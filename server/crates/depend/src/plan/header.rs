//! Whether the threads may each run a loop's setup.

use looplens_symbolic::{Event, Phase, Root};

use crate::traced::{TracedLoop, is_in_variable};

/// The setup does something that the threads must not repeat, or reads what they change.
pub(super) fn must_hoist_start(traced: &TracedLoop) -> bool {
    let is_counter = |event: &Event| traced.counter().is_some_and(|it| is_in_variable(event, it));
    let is_changed = |read: &Event| {
        traced.events().any(|(_, write)| write.writes && !traced.overlaps(read, write).is_empty())
    };
    let is_declared_there = |root: &Root| {
        matches!(root, Root::Object(var, _) if traced.visible(*var).is_none())
            && root.made() > Some(0)
    };
    let mut is_counter_set = false;
    let mut setup = traced.trace.events.iter().filter(|event| event.phase == Phase::Setup);
    traced.trace.notes.iter().any(|note| note.phase == Phase::Setup)
        || setup.any(|event| {
            is_counter_set |= is_counter(event) && event.writes;
            match event.writes {
                true => !is_counter(event) && !is_declared_there(&event.location.root),
                false => !(is_counter(event) && is_counter_set) && is_changed(event),
            }
        })
}
