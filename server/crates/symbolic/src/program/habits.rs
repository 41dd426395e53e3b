//! Joins the habits of all the program's code, that which was not lowered too.

use looplens_ir::{ErrnoFlow, ErrnoSource, Habit, Habits, Loop, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::forks::Forked;
use super::handlers::{Catching, Handlers};
use super::{Func, Program};

pub struct ProgramHabits {
    /// The first sign of each habit.
    joined: Habits,
    is_library: bool,
    handlers: Handlers,
    forked: Forked,
}

impl ProgramHabits {
    pub(super) fn of(program: &Program) -> Self {
        let own = program.units.iter().map(|unit| &unit.habits);
        let all = Vec::from_iter(own.chain(program.outside.iter().copied()));
        let flows = Vec::from_iter(all.iter().flat_map(|it| &it.errno_flows));
        let mut joined = Habits::NONE;
        let reader = stale_errno_reader(&flows).map(|it| (Habit::ReadsErrno, it));
        for (habit, sign) in all.iter().flat_map(|it| &it.signs).chain(&reader) {
            if joined.sign(*habit).is_none() {
                joined.signs.push((*habit, sign.clone()));
            }
        }
        let (handlers, forked) = (Handlers::of(program, &joined), Forked::of(program, &joined));
        Self { joined, is_library: !program.has_main(), handlers, forked }
    }

    /// What shows that the program has the habit. `None` if it has not.
    pub fn sign(&self, habit: Habit) -> Option<&Name> {
        self.joined.sign(habit)
    }

    /// The same, where any callers that cannot be seen count as having it.
    pub fn may_have(&self, habit: Habit) -> bool {
        self.is_library || self.sign(habit).is_some()
    }

    /// Some exception may reach a handler.
    pub(crate) fn may_catch(&self) -> bool {
        self.handlers.has_any()
    }

    /// What becomes of an exception that leaves the loop.
    pub fn catching(&self, func: Func, ir_loop: &Loop) -> Catching {
        self.handlers.around(func, ir_loop)
    }

    /// The call that makes a process which may enter a parallel region after its parent has, if
    /// the loop becomes one.
    pub fn fork_near(&self, func: Func, ir_loop: &Loop) -> Option<&Name> {
        self.forked.near(func, ir_loop)
    }

    /// All that a proof about the loop may ask, for its fingerprint.
    pub(super) fn bearing_on(&self, func: Func, ir_loop: &Loop) -> impl serde::Serialize {
        (
            (&self.joined.signs, self.is_library),
            self.may_catch(),
            self.catching(func, ir_loop),
            self.fork_near(func, ir_loop),
        )
    }
}

/// A function that may read the `errno` of a loop.
///
/// `die` reads what its caller left, so it is one if it is called after a loop, or by no name at
/// all. A function that calls `die` before any loop passes the question on to its own callers.
fn stale_errno_reader(flows: &[&ErrnoFlow]) -> Option<Name> {
    let is_defined = |name: &Name| flows.iter().any(|it| !it.is_library && it.function == *name);
    let reading = flows.iter().filter(|it| it.reads > ErrnoSource::Own);
    let mut pending = Vec::new();
    for flow in reading.filter(|it| !it.is_library || !is_defined(&it.function)) {
        if flow.reads == ErrnoSource::Loop {
            return Some(format!("{}()", flow.function).into());
        }
        pending.push((&flow.function, &flow.function));
    }
    pending.first()?;
    let mut callers = FxHashMap::<_, Vec<_>>::default();
    for flow in flows {
        for (callee, source) in &flow.calls {
            callers.entry(callee).or_default().push((&flow.function, *source));
        }
    }
    pending.sort();
    let mut seen = FxHashSet::default();
    while let Some((function, reader)) = pending.pop() {
        if &**function == "main" || !seen.insert(function) {
            continue;
        }
        let calls = callers.get(function).map_or(&[][..], Vec::as_slice);
        if calls.is_empty() || calls.iter().any(|(_, source)| *source == ErrnoSource::Loop) {
            return Some(format!("{reader}()").into());
        }
        let passing = calls.iter().filter(|(_, source)| *source == ErrnoSource::Caller);
        pending.extend(passing.map(|(caller, _)| (*caller, reader)));
    }
    None
}
