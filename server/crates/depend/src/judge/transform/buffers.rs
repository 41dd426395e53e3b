//! Traces a loop that swaps two buffers. The swap is left out, and each access to a buffer gets a
//! twin that stands for it in the odd steps, when the name leads to the other one.

use std::ops::Range;

use looplens_ir::ValueType;
use looplens_symbolic::{
    BufferSwap, Context, Event, Location, Meaning, Root, SoundTrace, SwappedBuffer,
};

use super::Study;
use crate::Proof;

pub(super) struct Swapped {
    pub exchange: BufferSwap,
    pub trace: SoundTrace,
    /// The twins follow the trace's own events, from here on.
    pub first_twin: usize,
}

impl Study<'_, '_, '_> {
    /// `None` unless the statements of the body at these positions are a swap.
    pub(super) fn swapped(&mut self, positions: Range<usize>) -> Option<Proof<Swapped>> {
        let subject = self.subject();
        let exchange = self.cx.as_swap(self.func, subject, positions.clone())?;
        let mut trace = self.cx.trace_without(self.func, subject, positions);
        let first_twin = trace.events.len();
        Some(add_twins(self.cx, &mut trace, &exchange).map(|()| Swapped {
            exchange,
            trace,
            first_twin,
        }))
    }
}

fn add_twins(cx: &mut Context, trace: &mut SoundTrace, exchange: &BufferSwap) -> Proof<()> {
    let [a, b] = &exchange.buffers;
    let is_apart = a.array.root != b.array.root
        || looplens_symbolic::path_overlap(&a.array.steps, &b.array.steps).is_none();
    if !is_apart {
        return Err(format!("{} and {} point into one array", a.name, b.name));
    }
    let mut twins = Vec::new();
    for event in &trace.events {
        let refusal =
            |what: &str| format!("`{}` on line {} {what}", event.text, event.at.site.line);
        if exchange.temporaries.contains(&event.location.root) {
            return Err(refusal("uses the swap's temporary"));
        }
        for (own, other) in [(a, b), (b, a)] {
            if event.location == own.holder && (event.writes || event.at.callee.is_some()) {
                return Err(refusal("uses a swapped name where the swap cannot be followed"));
            }
            let Some(location) = moved(cx, &event.location, &own.array, &other.array) else {
                if is_viewed(&event.location, own) {
                    return Err(refusal("sees a swapped buffer as another type"));
                }
                continue;
            };
            let is_fixed = cx.symbols.location_born(&event.location) < trace.pass.start;
            if is_fixed && matches!(event.ty, ValueType::Int(_) | ValueType::Bool) {
                return Err(refusal("may change with each swap. Read it once, before the loop"));
            }
            if !is_through(event, own) {
                return Err(refusal("reaches a swapped buffer by another name"));
            }
            twins.push(Event {
                location,
                origin: other.origin,
                text: event.text.replacen(&*own.name, &other.name, 1).into(),
                ..event.clone()
            });
        }
    }
    trace.add_events(twins);
    Ok(())
}

fn is_through(event: &Event, buffer: &SwappedBuffer) -> bool {
    let is_variable = buffer.holder.steps.is_empty() || buffer.holder.last_index().is_some();
    let is_subscripted =
        event.text.strip_prefix(&*buffer.name).is_some_and(|it| it.starts_with('['));
    is_variable && event.origin.is_some() && event.origin == buffer.origin
        || is_subscripted && event.at.callee.is_none()
}

fn is_viewed(location: &Location, buffer: &SwappedBuffer) -> bool {
    matches!(location.root, Root::View(..)) && location.root.base() == buffer.array.root.base()
}

/// The place in `to` that matches one in `from`, or in a row that `from` points to.
pub(super) fn moved(
    cx: &mut Context,
    location: &Location,
    from: &Location,
    to: &Location,
) -> Option<Location> {
    if from.encloses(location) {
        let steps = [&to.steps[..], &location.steps[from.steps.len()..]].concat();
        return Some(Location { root: to.root.clone(), steps });
    }
    let Root::Target(row) = location.root else { return None };
    let Meaning::Load(cell, epoch) = cx.symbols.meaning(row).clone() else { return None };
    let cell = moved(cx, &cell, from, to)?;
    let twin = cx.symbols.loaded_like(row, cell, epoch)?;
    Some(Location { root: Root::Target(twin), steps: location.steps.clone() })
}
