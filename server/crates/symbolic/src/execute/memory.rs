//! Follows integers and pointers through memory, with a log of the writes that could change them.

use looplens_ir::{Aliasing, ValueType};
use rustc_hash::FxHashSet;

use super::Machine;
use crate::alias::{Contact, Horizon, Touch};
use crate::context::{Context, is_tracked};
use crate::program::Var;
use crate::values::{Epoch, Location, Meaning, Root, Step, Sym, Symbols, Time, Value};

/// A load looks no further back than this many writes.
const MAX_LOOKBACK: usize = 400;
const STEPS_PER_WRITE: usize = 10;

/// The newest entry of one path's history; 0 is the function's entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogId(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Write(Location, ValueType),
    /// A container's storage changed hands, so a stored pointer may be known under an old name.
    Relocation,
    /// Anything that other code can reach.
    Anything,
}

struct Entry {
    previous: LogId,
    time: Time,
    change: Change,
    value: Option<Value>,
}

/// The histories of all paths, which share their beginnings.
#[derive(Default)]
pub struct Log(Vec<Entry>);

impl Log {
    fn entry(&self, id: LogId) -> Option<&Entry> {
        self.0.get(id.0.checked_sub(1)?)
    }

    pub(super) fn newest(&self) -> LogId {
        LogId(self.0.len())
    }
}

/// A load, and the time of the write that it stopped at.
pub(super) struct Seen {
    pub location: Location,
    pub ty: ValueType,
    pub epoch: Epoch,
}

/// Whether a change can alter what a load sees.
pub(super) enum Effect {
    None,
    /// Only if two pointers overlap, which the judge will make a condition.
    IfAliased(Root),
    Possible,
}

impl Context<'_, '_> {
    pub(super) fn effect_on(&self, change: &Change, load: Touch) -> Effect {
        let possible = |is_possible| if is_possible { Effect::Possible } else { Effect::None };
        let (location, ty) = match change {
            Change::Write(location, ty) => (location, ty),
            Change::Relocation => return possible(matches!(load.ty, ValueType::Pointer(_))),
            Change::Anything => return possible(self.is_reachable(&load.location.root)),
        };
        let overlaps = self.overlaps(Touch { location, ty }, load, Horizon::SAME_PASS);
        let is_apart = |(a, b): &(crate::values::Poly, _)| {
            a.gap(b).is_some_and(|gap| gap != 0) && !a.mentions(Sym::ANY)
        };
        let mut real =
            overlaps.iter().filter(|overlap| !overlap.equations.iter().any(is_apart)).peekable();
        if real.peek().is_none() {
            Effect::None
        } else if real
            .all(|overlap| !matches!(overlap.contact, Contact::Direct | Contact::Blurred(_)))
        {
            Effect::IfAliased(location.root.base().clone())
        } else {
            Effect::Possible
        }
    }

    /// Code that is not seen can get at it.
    pub fn is_reachable(&self, root: &Root) -> bool {
        match root.base() {
            Root::Object(var, 0) => !self.program.variable(*var).is_constant,
            root => root.made().is_none_or(|made| self.escaped.contains(&made)),
        }
    }

    /// Between the two moments, a container on the way to `location` may have got other storage.
    pub(super) fn may_have_moved(&self, location: &Location, since: LogId, mut now: LogId) -> bool {
        let is_owned = |step: &Step| matches!(step, Step::Owned(_));
        if !location.steps.iter().any(is_owned) {
            return false;
        }
        let all = Touch { location, ty: &ValueType::Whole };
        while let Some(entry) = self.log.entry(now).filter(|_| now > since) {
            let is_of_storage = match &entry.change {
                Change::Write(written, _) => written.steps.last().is_some_and(is_owned),
                Change::Relocation | Change::Anything => true,
            };
            if is_of_storage && !matches!(self.effect_on(&entry.change, all), Effect::None) {
                return true;
            }
            now = entry.previous;
        }
        false
    }

    /// The value that a load finds after `memory`, or else the time of the last write that may have
    /// changed it. `ignores` may wave through a write that matters only if two pointers overlap.
    pub fn look_up(
        &self,
        mut memory: LogId,
        load: Touch,
        mut ignores: impl FnMut(Root, Time) -> bool,
    ) -> (Epoch, Option<Value>) {
        let made = load.location.root.made().unwrap_or(0);
        for looked_at in 0.. {
            let Some(entry) = self.log.entry(memory).filter(|entry| entry.time > made) else {
                break;
            };
            self.symbols.effort.spend(STEPS_PER_WRITE);
            if entry.value.is_some()
                && matches!(&entry.change, Change::Write(at, ty) if at == load.location && ty == load.ty)
            {
                return (entry.time, entry.value.clone());
            }
            let is_changed = match self.effect_on(&entry.change, load) {
                Effect::None => false,
                Effect::IfAliased(root) => !ignores(root, entry.time),
                Effect::Possible => true,
            };
            if is_changed || looked_at == MAX_LOOKBACK {
                return (entry.time, None);
            }
            memory = entry.previous;
        }
        (made, None)
    }
}

impl Machine<'_, '_, '_> {
    pub(super) fn log(&mut self, change: Change, value: Option<Value>) {
        let time = self.cx.symbols.tick();
        self.cx.log.0.push(Entry { previous: self.state.memory, time, change, value });
        self.state.memory = self.cx.log.newest();
    }

    /// Logs a write, with its value if it is sure to happen.
    pub(super) fn store(&mut self, location: Location, ty: &ValueType, value: Option<Value>) {
        value.iter().for_each(|value| self.escape(value));
        if !matches!(ty, ValueType::Float { .. })
            || !self.cx.types_differ
            || location.is_partial()
            || matches!(location.root, Root::View(..))
        {
            let value = value.filter(|value| {
                *value != Value::Untracked && is_tracked(ty) && !location.is_partial()
            });
            self.log(Change::Write(location, ty.clone()), value);
        }
    }

    /// The trace may take two roots to be apart if both outlive an iteration, since the judge then sees both.
    pub(super) fn may_assume_apart(&self, a: &Root, b: &Root) -> bool {
        let Some(focus) = &self.focus else { return false };
        [a, b].iter().all(|root| root.made().is_none_or(|made| made < focus.start))
    }

    /// Makes the loops around log their changes to a container's storage, as they would for a load.
    pub(super) fn watch_storage(&mut self, location: &Location) {
        if location.steps.iter().any(|step| matches!(step, Step::Owned(_))) {
            let ty = ValueType::Whole;
            let touch = Touch { location, ty: &ty };
            let (epoch, _) = self.cx.look_up(self.state.memory, touch, |_, _| false);
            self.loads.push(Seen { location: location.clone(), ty, epoch });
        }
    }

    pub(super) fn load(&mut self, location: &Location, ty: &ValueType) -> Value {
        if !is_tracked(ty) || location.is_partial() || location.root == Root::Constant {
            return self.unknown(ty);
        }
        if let (Root::Object(var, _), []) = (&location.root, &location.steps[..])
            && let (Some(value), ValueType::Int(_) | ValueType::Bool) =
                (self.cx.usage.fixed_value(self.cx.program, *var), ty)
        {
            return Value::Int(value.into());
        }
        let mut assumed = Vec::new();
        let (epoch, stored) =
            self.cx.look_up(self.state.memory, Touch { location, ty }, |written, time| {
                let is_assumed = self.focus.as_ref().is_some_and(|focus| time >= focus.start)
                    && self.may_assume_apart(&written, &location.root);
                assumed.extend(is_assumed.then(|| (written, location.root.base().clone())));
                is_assumed
            });
        self.assumed_apart.append(&mut assumed);
        self.loads.push(Seen { location: location.clone(), ty: ty.clone(), epoch });
        stored.unwrap_or_else(|| self.loaded_symbol(location, ty, epoch))
    }

    fn loaded_symbol(&mut self, location: &Location, ty: &ValueType, epoch: Epoch) -> Value {
        let range = match (ty, location.steps.last()) {
            (_, Some(Step::Field(field))) if field.is_length => Symbols::COUNT,
            (ValueType::Int(int), _) => int.range(),
            (ValueType::Bool, _) => (0, 1),
            _ => Symbols::UNBOUNDED,
        };
        let sym = self.cx.symbols.intern(Meaning::Load(location.clone(), epoch), range);
        let ValueType::Pointer(target) = ty else { return Value::Int(sym.into()) };
        self.cx.pointer_types.insert(sym, target.clone());
        Value::pointer_to(Location::first(Root::Target(sym)))
    }

    /// A variable's value, without the record of an access.
    pub(super) fn peek(&mut self, var: Var) -> Value {
        match self.state.slot(var).and_then(|slot| self.state.slots[slot].value.as_deref()) {
            Some(value) => value.clone(),
            None => self.load(&Location::whole(self.state.object(var)), &self.type_of(var)),
        }
    }

    /// Makes this path's memory stand for another path's too.
    pub(super) fn join_memory(&mut self, mut other: LogId) {
        let mut changes = Vec::new();
        while other != self.state.memory {
            let newer = if other > self.state.memory { &mut other } else { &mut self.state.memory };
            let entry = self.cx.log.entry(*newer).expect("the newer of two is not the start");
            changes.push(entry.change.clone());
            *newer = entry.previous;
        }
        self.log_all(changes);
    }

    pub(super) fn log_all(&mut self, changes: impl IntoIterator<Item = Change>) {
        let mut logged = FxHashSet::default();
        changes
            .into_iter()
            .filter(|change| logged.insert(change.clone()))
            .for_each(|change| self.log(change, None));
    }

    /// Patterns for all that was logged after `from` and outlives the loop that began at `start`.
    pub(super) fn changes_since(&self, from: LogId, start: Time) -> Vec<Change> {
        self.cx.symbols.effort.spend(STEPS_PER_WRITE * (self.cx.log.0.len() - from.0));
        let mut seen = FxHashSet::default();
        let widened = self.cx.log.0[from.0..].iter().filter_map(|entry| match &entry.change {
            Change::Write(location, _)
                if location.root.made().is_some_and(|made| made >= start) =>
            {
                None
            }
            Change::Write(location, ty) => {
                Some(Change::Write(self.cx.symbols.widen(location, start), ty.clone()))
            }
            change => Some(change.clone()),
        });
        widened.filter(|change| seen.insert(change.clone())).collect()
    }

    /// Forgets which container a pointer leads into, if that may be one within `moved`.
    pub(super) fn relocate(&mut self, moved: Location) {
        if self.cx.program.unit(0).aliasing == Aliasing::Exclusive {
            return;
        }
        self.cx.adoptive.extend(moved.root.made());
        self.cx.escaped.extend(moved.root.made());
        for slot in 0..self.state.slots.len() {
            if self.state.slots[slot]
                .value
                .as_deref()
                .is_some_and(|value| self.is_displaced(value, &moved))
            {
                self.forget_register(slot);
            }
        }
        self.happen(Default::default(), || super::What::Relocation);
        self.log(Change::Relocation, None);
        self.relocations.push(moved);
    }

    /// The value points into storage that a container within `moved` may own.
    pub(super) fn is_displaced(&self, value: &Value, moved: &Location) -> bool {
        if let Value::Pointer(address) = value
            && let Some(addresses) = self.alternatives_of(address)
        {
            return addresses.into_iter().any(|it| self.is_displaced(&Value::Pointer(it), moved));
        }
        let Some(mut target) = value.target().filter(|target| target.is_owned()) else {
            return false;
        };
        while let Root::View(viewed, _) = &target.root {
            target = viewed;
        }
        // Swapping `rows[i]` moves what it owns, and leaves `rows[i]` itself where it is.
        let last_owner =
            target.steps.iter().rposition(|step| matches!(step, Step::Owned(_))).unwrap_or(0);
        let is_shallower = target.root == moved.root && last_owner < moved.steps.len();
        let whole = |location| Touch { location, ty: &ValueType::Whole };
        !is_shallower
            && !self.cx.overlaps(whole(target), whole(moved), Horizon::SAME_PASS).is_empty()
    }

    /// Code that is not seen has run.
    pub(super) fn forget_reachable(&mut self) {
        if self.cx.trusts_unseen_code && self.focus.is_some() {
            return;
        }
        self.log(Change::Anything, None);
        self.relocate(Location::whole(Root::Target(Sym::ANY)));
    }

    /// Control may have come from anywhere.
    pub(super) fn forget_everything(&mut self) {
        self.cx.escaped.extend(self.state.slots.iter().map(|slot| slot.declared));
        (0..self.state.slots.len()).for_each(|slot| self.forget_register(slot));
        self.forget_reachable();
        self.state.is_reachable = true;
    }
}
