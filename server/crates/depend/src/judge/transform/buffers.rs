//! Traces a loop that swaps two buffers. The swap is left out, and each access to a buffer gets a
//! twin that stands for it in the odd steps, when the name leads to the other one.

use std::ops::Range;

use looplens_ir::ValueType;

use super::Study;
use crate::Proof;
use looplens_symbolic::context::Context;
use looplens_symbolic::execute::{Buffer, Event, Exchange, Machine, Trace};
use looplens_symbolic::values::{Location, Meaning, Root, Symbols};

pub(super) struct Swapped {
    pub exchange: Exchange,
    pub trace: Trace,
    /// The twins follow the trace's own events, from here on.
    pub first_twin: usize,
}

impl Study<'_, '_, '_> {
    /// `None` unless the statements of the body at these positions are a swap.
    pub(super) fn swapped(&mut self, positions: Range<usize>) -> Option<Proof<Swapped>> {
        let subject = self.subject();
        let exchange = Machine::exchange(self.cx, self.func, subject, positions.clone())?;
        let (mut trace, _) = Machine::trace_without(self.cx, self.func, subject, positions);
        let first_twin = trace.events.len();
        Some(add_twins(self.cx, &mut trace, &exchange).map(|()| Swapped {
            exchange,
            trace,
            first_twin,
        }))
    }
}

fn add_twins(cx: &mut Context, trace: &mut Trace, exchange: &Exchange) -> Proof<()> {
    let [a, b] = &exchange.buffers;
    let is_apart = a.array.root != b.array.root
        || looplens_symbolic::alias::along(&a.array.steps, &b.array.steps).is_none();
    if !is_apart {
        return Err(format!("{} and {} point into one array", a.name, b.name));
    }
    let mut twins = Vec::new();
    for event in &trace.events {
        let refusal =
            |what: &str| format!("`{}` on line {} {what}", event.text, event.place.site.line);
        if exchange.temporaries.contains(&event.location.root) {
            return Err(refusal("uses the swap's temporary"));
        }
        for (own, other) in [(a, b), (b, a)] {
            if event.location == own.holder && (event.writes || event.place.callee.is_some()) {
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
    trace.events.extend(twins);
    Ok(())
}

fn is_through(event: &Event, buffer: &Buffer) -> bool {
    let is_variable = buffer.holder.steps.is_empty() || buffer.holder.last_index().is_some();
    let is_subscripted =
        event.text.strip_prefix(&*buffer.name).is_some_and(|it| it.starts_with('['));
    is_variable && event.origin.is_some() && event.origin == buffer.origin
        || is_subscripted && event.place.callee.is_none()
}

fn is_viewed(location: &Location, buffer: &Buffer) -> bool {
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
    let twin = cx.symbols.intern(Meaning::Load(cell, epoch), Symbols::UNBOUNDED);
    let target = cx.pointer_types.get(&row)?.clone();
    cx.pointer_types.insert(twin, target);
    Some(Location { root: Root::Target(twin), steps: location.steps.clone() })
}
