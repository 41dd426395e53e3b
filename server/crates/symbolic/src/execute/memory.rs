//! Loads and stores through the write log, and what makes a path forget what it knew of memory.

use looplens_ir::{Aliasing, ValueType};
use rustc_hash::FxHashSet;

use super::journal::Load;
use super::{Executor, Mode};
use crate::memory::{Change, MemoryRef, MemoryVersion, Timeframe};
use crate::value::{Location, Meaning, Root, Step, Symbols, Time, Value};

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    fn log(&mut self, change: Change, value: Option<Value>) {
        let time = self.cx.symbols.tick();
        self.state.memory = self.cx.log.push(self.state.memory, time, change, value);
    }

    /// Logs each change once, as one that may have happened.
    pub(super) fn log_all(&mut self, changes: &[Change]) {
        let mut logged = FxHashSet::default();
        for change in changes.iter().filter(|change| logged.insert(*change)) {
            self.log(change.clone(), None);
        }
    }

    /// Makes this path's memory stand for another path's too.
    pub(super) fn join_memory(&mut self, other: MemoryVersion) {
        let (shared, changes) = self.cx.log.since_parting(other, self.state.memory);
        self.state.memory = shared;
        self.log_all(&changes);
    }

    /// Logs a write, with its value if it is sure to happen.
    pub fn store(&mut self, location: Location, ty: &ValueType, value: Option<Value>) {
        value.iter().for_each(|value| self.escape(value));
        // Floats are not followed, so a write that can only be to a float changes nothing that is.
        let is_only_float = matches!(ty, ValueType::Float { .. })
            && self.cx.program.types_differ()
            && !location.is_partial()
            && !matches!(location.root, Root::View(..));
        if !is_only_float {
            let is_kept = Value::is_tracked(ty) && !location.is_partial();
            let value = value.filter(|value| is_kept && *value != Value::Untracked);
            self.log(Change::Write(location, ty.clone()), value);
        }
    }

    /// Logs a write to all that other code can reach.
    pub fn store_anywhere(&mut self) {
        self.log(Change::Anything, None);
    }

    pub(crate) fn load(&mut self, location: &Location, ty: &ValueType) -> Value {
        if !Value::is_tracked(ty) || location.is_partial() || location.root == Root::Constant {
            return self.unknown(ty);
        }
        if matches!(ty, ValueType::Int(_) | ValueType::Bool)
            && let Some(value) =
                location.as_variable().and_then(|it| self.cx.program.fixed_value(it))
        {
            return Value::Int(value.into());
        }
        let ignores = |written, when| self.mode.assume_apart(written, &location.root, when);
        let (epoch, stored) =
            self.cx.look_up(self.state.memory, MemoryRef { location, ty }, ignores);
        self.journal.loads.push(Load { location: location.clone(), ty: ty.clone(), epoch });
        stored.unwrap_or_else(|| self.loaded_symbol(location.clone(), ty, epoch))
    }

    fn loaded_symbol(&mut self, cell: Location, ty: &ValueType, epoch: Time) -> Value {
        let range = match (ty, cell.steps.last()) {
            (ValueType::Pointer(target), _) => {
                let pointer = self.cx.symbols.loaded_pointer(cell, epoch, target.clone());
                return Value::pointer_to(Location::first(Root::Target(pointer)));
            }
            (_, Some(Step::Field(field))) if field.is_length => Symbols::COUNT,
            (ValueType::Int(int), _) => int.range(),
            _ => (0, 1),
        };
        Value::Int(self.cx.symbols.intern(Meaning::Load(cell, epoch), range).into())
    }

    /// From now on an unknown pointer may reach what this value points to.
    pub(super) fn escape(&mut self, value: &Value) {
        if let Some(root) = value.target().map(|target| target.root.base()) {
            self.cx.escapes.add(root.made());
            self.journal.escapes.push(root.clone());
        }
    }

    /// Code that is not seen has run.
    pub(super) fn forget_reachable(&mut self) {
        if !self.mode.assumes_unseen_code_does_nothing() {
            self.store_anywhere();
            self.relocate(Location::anywhere());
        }
    }

    /// Forgets which container a pointer leads into, if that may be one within `moved`.
    pub(super) fn relocate(&mut self, moved: Location) {
        if self.cx.program.unit(0).aliasing == Aliasing::Exclusive {
            return;
        }
        self.cx.escapes.add_older_storage(&moved.root);
        self.cx.escapes.add(moved.root.made());
        for slot in 0..self.state.slots.len() {
            if self.state.value(slot).is_some_and(|value| self.is_displaced(value, &moved)) {
                self.forget_register(slot);
            }
        }
        M::relocation(self);
        self.log(Change::Relocation, None);
        self.journal.relocations.push(moved);
    }

    /// The value points into storage that a container within `moved` may own.
    fn is_displaced(&self, value: &Value, moved: &Location) -> bool {
        let Value::Pointer(address) = value else { return false };
        if let Some(addresses) = self.alternatives.of(address) {
            return addresses.into_iter().any(|it| self.is_displaced(&Value::Pointer(it), moved));
        }
        let mut target = &address.location;
        if !target.is_owned() {
            return false;
        }
        while let Root::View(viewed, _) = &target.root {
            target = viewed;
        }
        // Swapping `rows[i]` moves what it owns, and leaves `rows[i]` itself where it is.
        let is_shallower =
            target.root == moved.root && target.last_owned().unwrap_or(0) < moved.steps.len();
        let (target, moved) = (MemoryRef::whole(target), MemoryRef::whole(moved));
        !is_shallower && !self.cx.overlaps(target, moved, Timeframe::SAME_ITERATION).is_empty()
    }

    /// A container on the way to `location` may have got other storage after `since`.
    pub fn may_have_moved(&self, location: &Location, since: MemoryVersion) -> bool {
        self.cx.log.may_have_moved(location, since, self.state.memory, self.cx.aliases())
    }

    /// Makes the loops around log their changes to a container's storage, as they would for a load.
    pub fn watch_storage(&mut self, location: &Location) {
        if location.last_owned().is_some() {
            let (epoch, _) =
                self.cx.look_up(self.state.memory, MemoryRef::whole(location), |_, _| false);
            self.journal.loads.push(Load {
                location: location.clone(),
                ty: ValueType::Whole,
                epoch,
            });
        }
    }
}
