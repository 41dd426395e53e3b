//! The mode that runs a whole function and assumes nothing. Each function is walked when it is first
//! needed, and the functions of a cycle of calls until their summaries stop growing.

use std::rc::Rc;

use looplens_ir::{Call, Loop, LoopId, Name, Site};
use rustc_hash::FxHashMap;

use super::summary::summarise;
use super::{Accessed, CallHandling, Executor, Mode};
use crate::context::Context;
use crate::program::Func;
use crate::record::{NoteKind, OpaqueCause, State, Summary, SummaryAccess, Walk};
use crate::value::{Budget, Value};

const MAX_EXPANDED: u64 = 120;
const MAX_RECURSION_ROUNDS: u32 = 10;
/// The most functions that may be recursive through one another.
const MAX_CYCLE: usize = 32;
const MAX_CALL_DEPTH: usize = 64;

#[derive(Default)]
pub struct Walking {
    /// Those that a caller could see.
    accesses: Vec<SummaryAccess>,
    notes: Vec<NoteKind>,
    relocations: usize,
    // A later run of the same code replaces these, so they are never rolled back.
    entries: FxHashMap<LoopId, State>,
    arguments: FxHashMap<*const Call, Vec<Value>>,
}

#[derive(Clone, Copy)]
pub struct WalkCheckpoint {
    accesses: usize,
    notes: usize,
    relocations: usize,
}

type Walker<'c, 'p, 'a> = Executor<'c, 'p, 'a, Walking>;

impl Walking {
    pub fn has_notes(&self) -> bool {
        !self.notes.is_empty()
    }
}

impl<'a> Mode<'a> for Walking {
    type Checkpoint = WalkCheckpoint;

    fn checkpoint(&self) -> WalkCheckpoint {
        let Self { accesses, notes, relocations, .. } = self;
        WalkCheckpoint { accesses: accesses.len(), notes: notes.len(), relocations: *relocations }
    }

    fn roll_back(&mut self, to: WalkCheckpoint) {
        self.accesses.truncate(to.accesses);
        self.notes.truncate(to.notes);
        self.relocations = to.relocations;
    }

    fn expansion_limit(&self) -> u64 {
        MAX_EXPANDED
    }

    fn access(executor: &mut Walker<'_, '_, 'a>, accessed: Accessed) -> Option<usize> {
        let Accessed { address, access, writes, is_register, .. } = accessed;
        // Globals are made at time 0, and all that the function makes later.
        if is_register || !address.location.root.is_older_than(1) {
            return None;
        }
        let (location, ty, text) =
            (address.location.clone(), access.ty.clone(), access.text.clone());
        executor.mode.accesses.push(SummaryAccess { location, ty, writes, text });
        Some(executor.mode.accesses.len() - 1)
    }

    fn note(executor: &mut Walker<'_, '_, 'a>, kind: NoteKind, _: Site) {
        executor.mode.notes.push(kind);
    }

    fn relocation(executor: &mut Walker<'_, '_, 'a>) {
        executor.mode.relocations += 1;
    }

    fn call(executor: &mut Walker<'_, '_, 'a>, call: &Call, arguments: &[Value], _: CallHandling) {
        if !executor.is_in_callee() {
            executor.mode.arguments.insert(call, arguments.to_vec());
        }
    }

    fn before_loop(executor: &mut Walker<'_, '_, 'a>, repeated: &Loop) {
        executor.mode.entries.insert(repeated.id, executor.state.clone());
    }
}

impl Context<'_, '_> {
    pub(crate) fn walk(&mut self, func: Func) -> Rc<Walk> {
        if let Some(walk) = self.walks.by_function.get(&func) {
            return walk.clone();
        }
        let name = &self.program.function(func).name;
        if self.walks.depth >= MAX_CALL_DEPTH {
            let cause = OpaqueCause::TooDeep { callee: name.clone(), limit: MAX_CALL_DEPTH };
            return Rc::new(Walk::opaque(cause));
        }
        self.walks.depth += 1;
        let cycle = self.program.calls().cycle_of(func);
        if cycle.is_empty() {
            self.walk_again(func, false);
        } else if let Err(cause) = self.walk_cycle(name, &cycle) {
            tracing::debug!(function = &**name, %cause, "a cycle of calls has no summary");
            let unknown = Rc::new(Walk::opaque(cause));
            self.walks.by_function.extend(cycle.iter().map(|member| (*member, unknown.clone())));
            cycle.iter().for_each(|member| drop(self.walk_again(*member, true)));
        }
        self.walks.depth -= 1;
        self.walks.by_function[&func].clone()
    }

    /// Walks functions that call one another, from empty summaries, until none of those grows.
    fn walk_cycle(&mut self, name: &Name, cycle: &[Func]) -> Result<(), OpaqueCause> {
        self.walks.by_function.extend(cycle.iter().map(|member| (*member, Rc::default())));
        for _ in (0..MAX_RECURSION_ROUNDS).take_while(|_| cycle.len() <= MAX_CYCLE) {
            let mut has_grown = false;
            for member in cycle.iter().rev() {
                let assumed = self.walks.by_function[member].clone();
                let walk = self.walk_again(*member, true);
                has_grown |= !walk.summary.is_within(&assumed.summary);
                if let Some(cause) = walk.summary.opaque_cause() {
                    return Err(cause.clone());
                }
            }
            if !has_grown {
                return Ok(());
            }
        }
        Err(OpaqueCause::Recursive(name.clone()))
    }

    fn walk_again(&mut self, func: Func, is_recursive: bool) -> Rc<Walk> {
        let (walk, _) =
            self.within(Budget::FUNCTION, |cx| Rc::new(cx.walk_once(func, is_recursive)));
        self.walks.by_function.insert(func, walk.clone());
        walk
    }

    fn walk_once(&mut self, func: Func, is_recursive: bool) -> Walk {
        let name = self.program.function(func).name.clone();
        let Some(walking) = Executor::run_function(self, func, Walking::default()) else {
            return Walk::opaque(OpaqueCause::TooLarge(name));
        };
        let Walking { accesses, notes, relocations, entries, arguments } = walking;
        let summary = match summarise(&mut self.symbols, accesses, notes, is_recursive) {
            Some(summary) => Summary { relocates: relocations > 0, ..summary },
            None => Summary::opaque(OpaqueCause::TooManyAccesses(name)),
        };
        Walk { summary, entries, arguments }
    }
}
