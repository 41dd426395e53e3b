//! Finds the variables of which each iteration can have its own.

use looplens_ir::ValueType;
use looplens_symbolic::{Event, Location, Root, VisibleVariable, path_overlap};
use rustc_hash::FxHashSet;

use super::clash::Proviso;
use super::coverage::Reach;
use super::{Judge, Role};
use crate::{Induction, Private};

/// Why a copy for each iteration would not do.
#[derive(Clone, Copy)]
pub(super) enum NotPrivate {
    /// This event may read what an earlier iteration left.
    Exposed(usize),
    /// Code after the loop reads it, and the last iteration may not write all that others did.
    LastValue,
    /// It is scratch space, but not a variable that the loop's text could give each thread.
    Unnamed,
    /// It is not scratch space.
    Shared,
}

impl<'j> Judge<'j, '_, '_> {
    /// The memory that a clause on this variable would copy.
    pub(super) fn storage(&self, named: &VisibleVariable) -> Option<Location> {
        if self.variable(named.var).is_reference {
            named.value.target().cloned()
        } else {
            Some(Location::whole(named.object.clone()))
        }
    }

    pub(super) fn privatize(&mut self, write: &Event) -> Result<(), NotPrivate> {
        let by_root = if let Root::Object(var, _) = write.location.root { Some(var) } else { None };
        let mut candidates =
            write.origin.into_iter().chain(by_root).filter_map(|var| self.named(var));
        let owner = candidates.find_map(|named| {
            Some((named, self.storage(named).filter(|storage| storage.encloses(&write.location))?))
        });
        let storage =
            owner.as_ref().map_or_else(|| write.location.shape(), |(_, storage)| storage.clone());
        let is_within = |event: &Event| match &event.location.root {
            Root::View(..) => event.location.root.base() == storage.root.base(),
            root => {
                *root == storage.root
                    && path_overlap(&event.location.steps, &storage.steps).is_some()
            }
        };
        let uses: Vec<(usize, &Event)> =
            self.events().filter(|(_, event)| is_within(event)).collect();
        let mut provisos = Vec::new();
        let reads_original = self.check_reads(&uses, &mut provisos)?;

        let is_unnamed = |named: &VisibleVariable| {
            !self.variable(named.var).is_copyable
                || uses.iter().any(|(_, event)| event.origin != Some(named.var))
                || self.escapes(storage.root.base())
        };
        let Some((named, _)) = owner.filter(|(named, _)| !is_unnamed(named)) else {
            return Err(if uses.iter().all(|(_, event)| event.writes) {
                NotPrivate::Shared
            } else {
                NotPrivate::Unnamed
            });
        };
        let is_scalar = storage == write.location && write.ty != ValueType::Whole;
        let copy_out = self.is_live(named.var);
        let always_sets = copy_out && self.always_sets(&storage, &uses);
        if copy_out && !always_sets && !self.writes_alike(&uses) {
            return Err(if is_scalar { NotPrivate::LastValue } else { NotPrivate::Shared });
        }
        if !self.require_all(&provisos, write) {
            return Err(NotPrivate::Shared);
        }
        let owns_memory =
            uses.iter().any(|(_, event)| event.location.is_owned() || event.ty == ValueType::Whole);
        let copy_in = reads_original || owns_memory || copy_out && !(always_sets && self.runs());
        let (mention, is_always_set) =
            (self.mention(named, uses[0].1), always_sets && !reads_original);
        self.privates.push(Private { mention, copy_in, copy_out, is_always_set });
        self.roles.extend(uses.iter().map(|(index, _)| (*index, Role::Private)));
        Ok(())
    }

    /// Each read sees a write of its own iteration, or what no iteration writes. True if one does the latter.
    fn check_reads(
        &mut self,
        uses: &[(usize, &'j Event)],
        provisos: &mut Vec<Proviso>,
    ) -> Result<bool, NotPrivate> {
        let writes = distinct(uses.iter().copied().filter(|(_, event)| event.writes));
        let mut reads_original = false;
        for (index, read) in distinct(uses.iter().copied().filter(|(_, event)| !event.writes)) {
            let before = writes
                .iter()
                .rev()
                .filter(|(at, _)| *at < index)
                .map(|(_, write)| (*write, Reach::Before));
            let rounds = writes.iter().map(|(_, write)| (*write, Reach::EarlierRound));
            if self.is_covered(&read.location, read.scope, before.clone().chain(rounds), None) {
                continue;
            }
            let is_element = read.location.indices().next().is_some();
            if !writes.iter().any(|(_, write)| self.meets(read, write)) {
                reads_original = true;
            } else if !(is_element
                && self.is_covered(&read.location, read.scope, before, Some(provisos)))
            {
                return Err(NotPrivate::Exposed(index));
            }
        }
        Ok(reads_original)
    }

    fn always_sets(&mut self, storage: &Location, uses: &[(usize, &'j Event)]) -> bool {
        let writes =
            uses.iter().filter(|(_, event)| event.writes).map(|(_, write)| (*write, Reach::Before));
        self.is_covered(storage, self.trace.pass.inner, writes, None)
    }

    /// Whatever one iteration writes, every iteration writes.
    fn writes_alike(&mut self, uses: &[(usize, &'j Event)]) -> bool {
        let writes = distinct(uses.iter().copied().filter(|(_, event)| event.writes));
        let all = || writes.iter().map(|(_, write)| (*write, Reach::EveryIteration));
        writes.iter().all(|(_, write)| self.is_covered(&write.location, write.scope, all(), None))
    }

    /// Gives the variable that `write` changes the role of an induction, if it advances evenly.
    pub(super) fn make_induction(&mut self, write: &Event) -> Option<()> {
        let Root::Object(var, _) = write.location.root else { return None };
        let (_, step) =
            self.trace.pass.inductions.iter().find(|(advancing, _)| *advancing == var)?;
        let named = self.named(var).filter(|_| self.variable(var).is_copyable)?;
        let step = self.name_int(step, &mut None)?;
        let uses: Vec<_> =
            self.events().filter(|(_, event)| event.location.root == write.location.root).collect();
        self.inductions.push(Induction {
            mention: self.mention(named, uses[0].1),
            step,
            is_live: self.is_live(var),
        });
        self.roles.extend(uses.iter().map(|(index, _)| (*index, Role::Private)));
        Some(())
    }
}

/// The first of each set of events that touch one location in one way, under the same facts.
pub(super) fn distinct<'e>(
    events: impl Iterator<Item = (usize, &'e Event)>,
) -> Vec<(usize, &'e Event)> {
    let mut seen = FxHashSet::default();
    events
        .filter(|(_, event)| {
            seen.insert((
                &event.location,
                event.scope,
                event.writes,
                event.is_certain,
                event.phase as u8,
            ))
        })
        .collect()
}
