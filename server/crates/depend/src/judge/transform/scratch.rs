//! Finds the variables that carry nothing from one execution of a stage to another.

use std::hash::Hash;

use looplens_symbolic::{Event, Location, Root, ScopeId, VisibleVariable};
use rustc_hash::FxHashMap;

use super::super::coverage::Reach;
use super::super::privates::distinct;
use super::super::{Judge, Role};

pub(super) struct Scratch<'j> {
    pub named: &'j VisibleVariable,
    pub is_scalar: bool,
    /// The loop's own text reaches it, and by its name alone.
    pub is_named: bool,
    pub is_live: bool,
    pub events: Vec<usize>,
}

impl<'j> Judge<'j, '_, '_> {
    /// Frees from the order each variable that every stage sets before it reads. `stage` gives an
    /// event's stage, with the scope in which that begins. Counters, which have their roles
    /// already, are listed too.
    ///
    /// A variable that is read after the loop counts only if each stage that uses it always sets it,
    /// so that the last execution, in any order, leaves the same value.
    pub(super) fn find_scratch<S: Copy + Eq + Hash>(
        &mut self,
        stage: impl Fn(usize) -> Option<(S, ScopeId)>,
    ) -> Vec<Scratch<'j>> {
        let mut found = Vec::new();
        for named in self.trace.visible.iter().filter(|named| named.is_used_in_loop) {
            let uses: Vec<(usize, &'j Event)> =
                self.events().filter(|(_, it)| it.location.root.base() == &named.object).collect();
            if !uses.iter().any(|(_, event)| event.writes) {
                continue;
            }
            let is_scalar = uses.iter().all(|(_, event)| is_scalar(event));
            let is_live = self.is_live(named.var);
            let mut stages: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for &(index, event) in uses.iter().filter(|(index, _)| !self.roles.contains_key(index))
            {
                stages.entry(stage(index)).or_default().push((index, event));
            }
            let storage = Location::whole(named.object.clone());
            let is_scratch = (is_scalar || !is_live)
                && stages.iter().all(|(stage, uses)| {
                    stage.is_some_and(|(_, scope)| {
                        self.are_reads_covered(uses)
                            && (!is_live || self.is_covered(&storage, scope, writes(uses), None))
                    })
                });
            if is_scratch {
                self.roles.extend(uses.iter().map(|(index, _)| (*index, Role::Private)));
                let is_named = uses.iter().all(|(_, event)| event.origin == Some(named.var))
                    && !self.escapes(&named.object);
                let events = uses.iter().map(|(index, _)| *index).collect();
                found.push(Scratch { named, is_scalar, is_named, is_live, events });
            }
        }
        found
    }

    pub(super) fn are_reads_covered(&mut self, uses: &[(usize, &'j Event)]) -> bool {
        let reads = distinct(uses.iter().copied().filter(|(_, event)| !event.writes));
        reads.into_iter().all(|(index, read)| {
            let before = &uses[..uses.partition_point(|(at, _)| *at < index)];
            self.is_covered(&read.location, read.scope, writes(before), None)
        })
    }
}

fn writes<'e>(uses: &[(usize, &'e Event)]) -> impl Iterator<Item = (&'e Event, Reach)> {
    uses.iter().rev().filter(|(_, event)| event.writes).map(|(_, write)| (*write, Reach::Before))
}

/// The access is to a whole variable that holds one number or pointer.
pub(super) fn is_scalar(event: &Event) -> bool {
    matches!(event.location.root, Root::Object(..))
        && event.location.steps.is_empty()
        && event.ty != looplens_ir::ValueType::Whole
}
