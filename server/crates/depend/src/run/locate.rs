//! Finds the accesses that a run has seen among the events of the loop's trace.

use looplens_ir::{Name, Storage};
use looplens_symbolic::{Event, Phase, VisibleVariable};

use super::watch::holder;
use super::{ObservedAccess, ObservedDependence};
use crate::traced::{Indexed, TracedLoop};

/// A dependence with the events that its ends are taken to be.
pub(super) struct Located<'o, 't> {
    pub observed: &'o ObservedDependence,
    pub name: Option<Name>,
    pub ends: [Option<Indexed<'t>>; 2],
    /// The variable that a clause would name.
    pub owner: Option<&'t VisibleVariable>,
}

pub(super) fn locate<'o, 't>(
    traced: &TracedLoop<'t, '_, '_>,
    observed: &'o ObservedDependence,
) -> Located<'o, 't> {
    let variable = observed.variable.as_ref();
    let is_named = |event: &Event| {
        let reached = holder(event).or(event.origin).map(|var| &traced.variable(var).name);
        variable.is_some_and(|name| Some(name) == reached || *name == traced.display_name(event))
    };
    // Memory that no watched variable holds is no register's either.
    let could_be = |event: &Event| {
        is_named(event)
            || holder(event).is_none_or(|var| {
                !traced.is_register(var) && traced.variable(var).storage != Storage::Temporary
            })
    };
    let written = usize::from(!observed.ends[0].writes);
    let end = &observed.ends[written];
    let write = on_line(traced, end, is_named)
        .or_else(|| on_line(traced, end, could_be))
        .or_else(|| near(traced, end, is_named));

    let name = write.map(|(_, event)| traced.display_name(event));
    let is_same = |event: &Event| Some(traced.display_name(event)) == name || is_named(event);
    let is_alike =
        |event: &Event| could_be(event) && write.is_some_and(|(_, it)| it.ty == event.ty);
    let end = &observed.ends[1 - written];
    // The load of a pointer can bear the name of what it leads to.
    let other = on_line(traced, end, |event| is_same(event) && is_alike(event))
        .or_else(|| on_line(traced, end, is_same))
        .or_else(|| on_line(traced, end, is_alike).filter(|_| variable.is_none()))
        .or_else(|| near(traced, end, |event| is_same(event) && is_alike(event)))
        .or_else(|| near(traced, end, is_same));

    let container = write.filter(|(_, it)| it.location.is_owned()).and_then(|(_, event)| {
        let named = traced.visible(event.origin?)?;
        traced.storage(named)?.encloses(&event.location).then_some(named)
    });
    Located {
        observed,
        owner: variable.and_then(|name| traced.visible_by_name(name)).or(container),
        name: name.filter(|_| variable.is_none() || write.is_some_and(|(_, it)| is_named(it))),
        ends: if written == 0 { [write, other] } else { [other, write] },
    }
}

/// The access on an end's line, the nearest to its column.
fn on_line<'t>(
    traced: &TracedLoop<'t, '_, '_>,
    end: &ObservedAccess,
    is_wanted: impl Fn(&Event) -> bool,
) -> Option<Indexed<'t>> {
    let is_there = |event: &Event| {
        let in_callee = |line: &String| {
            event.at.callee.is_some() && squeezed(line).contains(&squeezed(stem(&event.text)))
        };
        event.at.site.line == end.line
            && is_like(event, end)
            && end.callee_line.as_ref().is_none_or(in_callee)
    };
    traced.events().filter(|(_, event)| is_there(event) && is_wanted(event)).min_by_key(
        |(_, event)| {
            let span = event.at.site.span;
            let distance =
                span.start.saturating_sub(end.offset).max(end.offset.saturating_sub(span.end));
            (event.writes != end.writes, event.at.callee.is_some(), distance)
        },
    )
}

/// The optimiser moves an access out of an inner loop, or folds it into a later line.
fn near<'t>(
    traced: &TracedLoop<'t, '_, '_>,
    end: &ObservedAccess,
    is_wanted: impl Fn(&Event) -> bool,
) -> Option<Indexed<'t>> {
    let found = traced
        .events()
        .filter(|(_, it)| end.callee_line.is_none() && is_like(it, end) && is_wanted(it));
    found.min_by_key(|(_, it)| (it.at.site.line.abs_diff(end.line), it.phase != Phase::Body))
}

/// One instruction may make both the read and the write of an update.
fn is_like(event: &Event, end: &ObservedAccess) -> bool {
    event.writes == end.writes || event.update.is_some()
}

/// The text before the first subscript.
fn stem(text: &str) -> &str {
    text.split('[').next().unwrap_or(text).trim_start_matches(['*', '('])
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
