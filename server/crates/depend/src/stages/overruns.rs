//! Accesses that leave their row of a fixed array, where the text shows it.
//!
//! The dependence test compares one dimension at a time. Programs do walk over a whole matrix from
//! its first row, though, and those accesses are compared by their offsets in the whole.

use looplens_symbolic::{Constraint, Event, Location, Meaning, Poly, Step, path_overlap};

use crate::dependence::{DependenceTest, Order, Pair};
use crate::reason::Reason;
use crate::traced::{Side, TracedLoop, distinct};

/// The first dependence that only an access outside its row brings about.
pub(super) fn across_rows(traced: &mut TracedLoop, test: &mut DependenceTest) -> Option<Reason> {
    for overrun in find(traced) {
        for (_, other) in distinct(traced.events()) {
            if (overrun.writes || other.writes)
                && overrun.location.root == other.location.root
                && may_meet_when_flat(traced, test, overrun, other)
            {
                let [access, other] = [overrun, other].map(|event| traced.source_access(event));
                return Some(Reason::LeavesRow { access, other });
            }
        }
    }
    None
}

pub(crate) fn find<'t>(traced: &mut TracedLoop<'t, '_, '_>) -> Vec<&'t Event> {
    let events = distinct(traced.events()).into_iter().map(|(_, event)| event);
    events.filter(|it| (0..it.location.steps.len()).any(|at| leaves_row(traced, it, at))).collect()
}

/// An overrun that matters to a new order. An array that is only ever walked from one row is as
/// good as flat.
pub(crate) fn mixing_rows<'t>(traced: &mut TracedLoop<'t, '_, '_>) -> Option<&'t Event> {
    let row = |event: &Event| event.location.prefix(event.location.steps.len().max(1) - 1);
    find(traced).into_iter().find(|overrun| {
        let mut others =
            traced.events().filter(|(_, it)| it.location.root == overrun.location.root);
        !traced.is_fixed(&row(overrun)) || others.any(|(_, other)| row(other) != row(overrun))
    })
}

/// The step's index and the length of its row, if it picks from a row of known length.
fn column<'l>(traced: &TracedLoop, location: &'l Location, at: usize) -> Option<(&'l Poly, i128)> {
    let [.., Step::Index(_), Step::Index(index)] = &location.steps[..=at] else { return None };
    Some((index, traced.cx.row_length(location, at)?.into()))
}

fn leaves_row(traced: &mut TracedLoop, event: &Event, at: usize) -> bool {
    let Some((index, length)) = column(traced, &event.location, at) else { return false };
    // The range of a value that comes from data is only that of its type.
    if !index.syms().all(|sym| matches!(traced.cx.symbols.meaning(sym), Meaning::Iteration)) {
        return false;
    }
    let is_before = |least: Poly| least.as_constant().is_some_and(|least| least < 0);
    // From the first row, a product of two sizes or a multiple of the row is the whole matrix.
    let is_first = event.location.steps[at - 1] == Step::Index(Poly::default());
    let is_beyond = |most: Poly| match most.as_constant() {
        Some(most) => most >= length,
        None => is_first && (!most.is_linear() || most.terms().iter().any(|it| it.1 >= length)),
    };
    let outside = [
        (traced.extreme(index, Side::Low, None).is_some_and(is_before))
            .then(|| Constraint::below(index, &0.into())),
        (traced.extreme(index, Side::High, None).is_some_and(is_beyond))
            .then(|| Constraint::at_most(&length.into(), index)),
    ];
    outside.iter().flatten().any(|outside| !traced.cx.proves(event.scope, &outside.negated()))
}

fn may_meet_when_flat(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    first: &Event,
    second: &Event,
) -> bool {
    let flat = flattened(traced, &first.location).zip(flattened(traced, &second.location));
    let depth = |event: &Event| event.location.indices().count();
    // An access to a whole row has no one offset.
    let Some((a, b)) = flat.filter(|_| depth(first) == depth(second)) else { return true };
    path_overlap(&a, &b).is_some_and(|overlap| {
        let pair = Pair { first, second, equations: &overlap.equations };
        !test.rules_out(traced, pair, Order::Different)
    })
}

/// The path with one index for all the dimensions of each fixed array.
fn flattened(traced: &TracedLoop, location: &Location) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for (at, step) in location.steps.iter().enumerate() {
        match (column(traced, location, at), steps.last_mut()) {
            (Some((index, length)), Some(Step::Index(row))) => {
                *row = &row.times(&length.into())? + index;
            }
            _ => steps.push(step.clone()),
        }
    }
    Some(steps)
}
