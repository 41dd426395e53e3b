//! What code does that gives a meaning to how a loop elsewhere runs: it catches exceptions, reads
//! state that each thread has for itself, or forks.
//!
//! A front end states these for all of a unit's text, whether or not that was lowered.

use serde::Serialize;

use crate::{Name, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Habit {
    /// It was not read, and so counts as having each of the others.
    Any,
    /// It has a handler, or hands work to something that keeps the exception.
    Catches,
    /// It runs code of its own after an exception that nothing catches.
    WatchesTermination,
    /// It reads an `errno` that any earlier code may have set.
    ReadsErrno,
    ReadsFloatFlags,
    /// It sets the rounding, the traps, or what becomes of subnormal numbers.
    SetsFloatMode,
    SetsThreadLocale,
    /// It gives some thread a stack of another size than workers get.
    SizesStack,
    /// It counts on which thread gets a signal: it blocks signals, or jumps out of a handler.
    SteersSignals,
    /// It makes a process that may run any of the program.
    Forks,
    /// A process can tell in which order others sent their messages.
    WatchesMessageOrder,
    /// It makes datatypes of byte offsets, which may lead from a buffer to any other variable.
    ScattersMessages,
    /// A message that fails returns an error, and does not end the program.
    HandlesMessageErrors,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Habits {
    /// Each habit with the construct that shows it: `fesetround()`.
    pub signs: Vec<(Habit, Name)>,
    /// Those whose place in the IR is known. Any other is among the signs.
    pub forks: Vec<Fork>,
    pub errno_flows: Vec<ErrnoFlow>,
}

impl Habits {
    pub const NONE: Self = Self { signs: Vec::new(), forks: Vec::new(), errno_flows: Vec::new() };

    pub fn sign(&self, habit: Habit) -> Option<&Name> {
        self.signs
            .iter()
            .find(|(found, _)| [habit, Habit::Any].contains(found))
            .map(|(_, sign)| sign)
    }
}

/// Code of which nothing was stated has every habit.
impl Default for Habits {
    fn default() -> Self {
        Self { signs: vec![(Habit::Any, "code that was not read".into())], ..Self::NONE }
    }
}

/// A call that makes a process which goes on in this program.
#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    pub function: Name,
    pub site: Site,
    /// The line by which the child has ended or run another program, if it is sure to.
    pub child_ends: Option<u32>,
}

/// What may have set `errno` last at some point of a function. Ordered from the most harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ErrnoSource {
    /// The function has cleared it, or has seen that a call failed.
    Own,
    /// It is as the caller left it.
    Caller,
    /// A loop may have run since.
    Loop,
}

/// Where one function reads `errno`, and what it leaves there for its callees.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrnoFlow {
    /// Functions are told apart by their last names alone.
    pub function: Name,
    /// The program's own function of this name, if it has one, takes the place of this one.
    pub is_library: bool,
    /// The worst that one of its reads may see.
    pub reads: ErrnoSource,
    pub calls: Vec<(Name, ErrnoSource)>,
}

/// A call of the library that uses what its thread has for itself.
#[derive(Clone, Debug, Serialize)]
pub struct ThreadStateUse {
    pub state: ThreadState,
    pub function: Name,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ThreadState {
    /// The call may set it.
    Errno,
    /// The call's result depends on it.
    Locale,
}
