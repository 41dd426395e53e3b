//! Traces a loop that swaps two buffers. The swap is left out, and each access to a buffer gets a
//! twin that stands for it in the odd steps, when the name leads to the other one.

use std::ops::Range;

use looplens_ir::ValueType;
use looplens_symbolic::{
    BufferSwap, Context, Event, Location, Meaning, Root, SoundTrace, SwappedBuffer, path_overlap,
};

use crate::plan::{Legality, SwapMisuse, Unproved};
use crate::traced::TracedLoop;

pub struct Swapped {
    pub exchange: BufferSwap,
    pub trace: SoundTrace,
    /// The twins follow the trace's own events, from here on.
    pub first_twin: usize,
}

impl Swapped {
    /// `None` unless the statements of the body at these positions are a swap.
    pub fn trace(traced: &mut TracedLoop, positions: Range<usize>) -> Legality<Option<Self>> {
        let (func, ir_loop) = (traced.func, traced.ir_loop);
        let Some(exchange) = traced.cx.as_swap(func, ir_loop, positions.clone()) else {
            return Ok(None);
        };
        let mut trace = traced.cx.trace_without(func, ir_loop, positions);
        let (first_twin, twins) =
            (trace.events.len(), twins(&mut traced.with_trace(&trace), &exchange)?);
        trace.add_events(twins);
        Ok(Some(Self { exchange, trace, first_twin }))
    }
}

fn twins(traced: &mut TracedLoop, exchange: &BufferSwap) -> Legality<Vec<Event>> {
    let [a, b] = &exchange.buffers;
    if a.array.root == b.array.root && path_overlap(&a.array.steps, &b.array.steps).is_some() {
        return Err(Unproved::SwapWithinArray(a.name.clone(), b.name.clone()));
    }
    let mut twins = Vec::new();
    for event in &traced.trace.events {
        for (own, other) in [(a, b), (b, a)] {
            let twin = match exchange.temporaries.contains(&event.location.root) {
                true => Err(SwapMisuse::UsesTemporary),
                false => twin(traced, event, own, other),
            };
            twins.extend(
                twin.map_err(|how| Unproved::SwappedBuffer(traced.source_access(event), how))?,
            );
        }
    }
    Ok(twins)
}

/// The access to `other` that stands for the event, if that is one to `own`.
fn twin(
    traced: &mut TracedLoop,
    event: &Event,
    own: &SwappedBuffer,
    other: &SwappedBuffer,
) -> Result<Option<Event>, SwapMisuse> {
    if event.location == own.holder && (event.writes || event.at.callee.is_some()) {
        return Err(SwapMisuse::UsesName);
    }
    let Some(location) = moved(traced.cx, &event.location, &own.array, &other.array) else {
        let root = &event.location.root;
        let is_viewed = matches!(root, Root::View(..)) && root.base() == own.array.root.base();
        return if is_viewed { Err(SwapMisuse::OtherType) } else { Ok(None) };
    };
    if traced.is_fixed(&event.location) && matches!(event.ty, ValueType::Int(_) | ValueType::Bool) {
        return Err(SwapMisuse::ChangingValue);
    }
    if !is_through(event, own) {
        return Err(SwapMisuse::OtherName);
    }
    let text = event.text.replacen(&*own.name, &other.name, 1).into();
    Ok(Some(Event { location, origin: other.origin, text, ..event.clone() }))
}

fn is_through(event: &Event, buffer: &SwappedBuffer) -> bool {
    let is_variable = buffer.holder.steps.is_empty() || buffer.holder.last_index().is_some();
    let is_subscripted =
        event.text.strip_prefix(&*buffer.name).is_some_and(|it| it.starts_with('['));
    is_variable && event.origin.is_some() && event.origin == buffer.origin
        || is_subscripted && event.at.callee.is_none()
}

/// The location in `to` that matches one in `from`, or in a row that `from` points to.
pub fn moved(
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
