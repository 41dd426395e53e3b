//! Follows integers and pointers through memory, with a log of the writes that could change them.
//!
//! Memory is not stored. A load looks back through the writes of its path:
//!
//! ```c
//! g->n = 8;    // time 1: a write of 8 to g->n
//! g->m = k;    // time 2: another field, which cannot change g->n
//! x = g->n;    // passes time 2, and finds 8 at time 1
//! *p = 0;      // time 3: an int, which may be g->n
//! y = g->n;    // stops at time 3, so y is the symbol Load(g->n, 3)
//! z = g->n;    // the same symbol, so z equals y
//! ```
//!
//! Each entry leads to the one before it, so paths share the writes from before they parted.

use looplens_ir::ValueType;
use rustc_hash::FxHashSet;

use super::{Aliases, MemoryRef, Timeframe};
use crate::value::{Location, Poly, Root, Step, Sym, Symbols, Time, Value};

/// A load looks no further back than this many writes.
const MAX_LOOKBACK: usize = 400;
const STEPS_PER_WRITE: usize = 10;

/// Memory as one path has left it: its newest entry of the log. The default is the function's entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemoryVersion(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Write(Location, ValueType),
    /// A container's storage changed hands, so a stored pointer may be known under an old name.
    Relocation,
    /// Anything that other code can reach.
    Anything,
}

/// Whether a change can alter what a load sees.
#[derive(PartialEq)]
pub enum Clobber {
    Never,
    /// Only if a write from this root aliases the load.
    IfAliased(Root),
    Possibly,
}

impl Change {
    pub fn clobbers(&self, load: MemoryRef, aliases: Aliases) -> Clobber {
        let only_if = |is_possible| if is_possible { Clobber::Possibly } else { Clobber::Never };
        let (location, ty) = match self {
            Self::Write(location, ty) => (location, ty),
            Self::Relocation => return only_if(matches!(load.ty, ValueType::Pointer(_))),
            Self::Anything => return only_if(aliases.unseen_code_reaches(&load.location.root)),
        };
        let differ =
            |(a, b): &(Poly, _)| a.gap(b).is_some_and(|gap| gap != 0) && !a.mentions(Sym::ANY);
        let mut overlaps =
            aliases.overlaps(MemoryRef { location, ty }, load, Timeframe::SAME_ITERATION);
        overlaps.retain(|overlap| !overlap.equations.iter().any(differ));
        if overlaps.is_empty() {
            Clobber::Never
        } else if overlaps.iter().any(|overlap| overlap.kind.is_in_one_object()) {
            Clobber::Possibly
        } else {
            Clobber::IfAliased(location.root.base().clone())
        }
    }
}

struct LoggedChange {
    previous: MemoryVersion,
    time: Time,
    change: Change,
    /// What was written, if that is known and sure to have happened.
    value: Option<Value>,
}

#[derive(Default)]
pub struct WriteLog(Vec<LoggedChange>);

impl WriteLog {
    fn entry(&self, version: MemoryVersion) -> Option<&LoggedChange> {
        self.0.get(version.0.checked_sub(1)?)
    }

    /// The entries of one path, the newest first.
    fn history(&self, version: MemoryVersion) -> impl Iterator<Item = &LoggedChange> {
        std::iter::successors(self.entry(version), |entry| self.entry(entry.previous))
    }

    pub fn newest(&self) -> MemoryVersion {
        MemoryVersion(self.0.len())
    }

    pub fn push(
        &mut self,
        previous: MemoryVersion,
        time: Time,
        change: Change,
        value: Option<Value>,
    ) -> MemoryVersion {
        self.0.push(LoggedChange { previous, time, change, value });
        self.newest()
    }

    /// The time of the last write that may have changed what `load` finds, and the value if that is
    /// known. `ignores` may pass over a write that matters only if it aliases the load.
    pub fn look_up(
        &self,
        version: MemoryVersion,
        load: MemoryRef,
        aliases: Aliases,
        mut ignores: impl FnMut(Root, Time) -> bool,
    ) -> (Time, Option<Value>) {
        let made = load.location.root.made().unwrap_or(0);
        let entries = self.history(version).take_while(|entry| entry.time > made);
        for (looked_at, entry) in entries.enumerate() {
            aliases.symbols.budget().spend(STEPS_PER_WRITE);
            if entry.value.is_some()
                && let Change::Write(location, ty) = &entry.change
                && (location, ty) == (load.location, load.ty)
            {
                return (entry.time, entry.value.clone());
            }
            let is_changed = match entry.change.clobbers(load, aliases) {
                Clobber::Never => false,
                Clobber::IfAliased(root) => !ignores(root, entry.time),
                Clobber::Possibly => true,
            };
            if is_changed || looked_at == MAX_LOOKBACK {
                return (entry.time, None);
            }
        }
        (made, None)
    }

    /// Between the two versions, a container on the way to `location` may have got other storage.
    pub fn may_have_moved(
        &self,
        location: &Location,
        since: MemoryVersion,
        mut now: MemoryVersion,
        aliases: Aliases,
    ) -> bool {
        if location.last_owned().is_none() {
            return false;
        }
        while let Some(entry) = self.entry(now).filter(|_| now > since) {
            let is_of_storage = match &entry.change {
                Change::Write(written, _) => matches!(written.steps.last(), Some(Step::Owned(_))),
                Change::Relocation | Change::Anything => true,
            };
            if is_of_storage
                && entry.change.clobbers(MemoryRef::whole(location), aliases) != Clobber::Never
            {
                return true;
            }
            now = entry.previous;
        }
        false
    }

    /// The last version that two paths share, and the changes of both since then.
    pub fn since_parting(
        &self,
        mut a: MemoryVersion,
        mut b: MemoryVersion,
    ) -> (MemoryVersion, Vec<Change>) {
        let mut changes = Vec::new();
        while a != b {
            let newer = if a > b { &mut a } else { &mut b };
            let entry = self.entry(*newer).expect("the newer of two is not the start");
            changes.push(entry.change.clone());
            *newer = entry.previous;
        }
        (a, changes)
    }

    /// Patterns for all that any path logged after `from`, and that outlives an iteration of the
    /// loop that began at `start`.
    pub fn patterns_since(
        &self,
        from: MemoryVersion,
        start: Time,
        symbols: &Symbols,
    ) -> Vec<Change> {
        let entries = &self.0[from.0..];
        symbols.budget().spend(STEPS_PER_WRITE * entries.len());
        let widened = entries.iter().filter_map(|entry| match &entry.change {
            Change::Write(location, ty) => (location.root.is_older_than(start))
                .then(|| Change::Write(symbols.widen(location, start), ty.clone())),
            change => Some(change.clone()),
        });
        let mut seen = FxHashSet::default();
        widened.filter(|change| seen.insert(change.clone())).collect()
    }
}
