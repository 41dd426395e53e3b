//! Finds the variables that carry nothing from one execution of a stage to another.

use std::hash::Hash;

use looplens_ir::ValueType;
use looplens_symbolic::{Event, Location, ScopeId, VisibleVariable};
use rustc_hash::FxHashMap;

use crate::dependence::{DependenceTest, Executions};
use crate::judge::Judge;
use crate::traced::{Indexed, TracedLoop, distinct};

pub struct Scratch<'t> {
    pub named: &'t VisibleVariable,
    pub is_scalar: bool,
    /// The loop's own text reaches it, and by its name alone.
    pub is_named: bool,
    pub is_live: bool,
    pub events: Vec<usize>,
}

/// Frees from the order each variable that every stage sets before it reads. `stage` gives an
/// event's stage, with the scope in which that begins. Counters, which have their roles
/// already, are listed too.
///
/// A variable that is read after the loop counts only if each stage that uses it always sets it,
/// so that the last execution, in any order, leaves the same value.
pub fn privatize_scratch<'t, S: Copy + Eq + Hash>(
    Judge { traced, test, roles, .. }: &mut Judge<'t, '_, '_>,
    stage: impl Fn(usize) -> Option<(S, ScopeId)>,
) -> Vec<Scratch<'t>> {
    let mut found = Vec::new();
    for named in traced.trace.visible.iter().filter(|named| named.is_used_in_loop) {
        let uses: Vec<_> =
            traced.events().filter(|(_, it)| it.location.root.base() == &named.object).collect();
        if !uses.iter().any(|(_, event)| event.writes) {
            continue;
        }
        let is_scalar = uses.iter().all(|(_, event)| is_scalar(event));
        let is_live = traced.is_live(named.var);
        let mut stages: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &(index, event) in uses.iter().filter(|(index, _)| !roles.has(*index)) {
            stages.entry(stage(index)).or_default().push((index, event));
        }
        let storage = Location::whole(named.object.clone());
        let is_scratch = (is_scalar || !is_live)
            && stages.iter().all(|(stage, uses)| {
                stage.is_some_and(|(_, scope)| {
                    are_reads_covered(traced, test, uses)
                        && (!is_live
                            || test.is_covered(traced, (&storage, scope), writes(uses), None))
                })
            });
        if is_scratch {
            let is_named = uses.iter().all(|(_, event)| event.origin == Some(named.var))
                && !traced.escapes(&named.object);
            let events: Vec<_> = uses.iter().map(|(index, _)| *index).collect();
            roles.mark_private(events.iter().copied());
            found.push(Scratch { named, is_scalar, is_named, is_live, events });
        }
    }
    found
}

/// Each read sees only what the writes before it among `uses` have set.
pub fn are_reads_covered(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    uses: &[Indexed],
) -> bool {
    let reads = distinct(uses.iter().copied().filter(|(_, event)| !event.writes));
    reads.into_iter().all(|(index, read)| {
        let before = &uses[..uses.partition_point(|(at, _)| *at < index)];
        test.is_covered(traced, (&read.location, read.scope), writes(before), None)
    })
}

fn writes<'e>(uses: &[Indexed<'e>]) -> impl Iterator<Item = (&'e Event, Executions)> {
    uses.iter().rev().filter(|(_, it)| it.writes).map(|(_, write)| (*write, Executions::Before))
}

/// The access is to a whole variable that holds one number or pointer.
pub fn is_scalar(event: &Event) -> bool {
    event.location.as_variable().is_some() && event.ty != ValueType::Whole
}
