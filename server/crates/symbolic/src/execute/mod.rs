//! Runs the IR on symbolic values.
//!
//! The [`Executor`] knows what each statement means. Its [`Mode`] says what is recorded, and what
//! may be assumed. A function is first *walked*, assuming nothing, for its summary and for the state
//! at each of its loops (`walk.rs`). Each loop is then *traced* from that state (`crate::trace`).
//! A third mode, in `looplens-mpi`, follows a function's messages.

mod accesses;
mod calls;
mod combining;
mod dataflow;
mod expressions;
mod journal;
mod loops;
mod memory;
mod messages;
mod mode;
mod paths;
mod statements;
mod summary;
mod updates;
mod variables;
mod walk;

use looplens_ir::Site;

use crate::context::Context;
use crate::program::Func;
use crate::record::{NoteKind, State};
use crate::value::ScopeId;
use calls::Frame;
use expressions::{Alternatives, StoredConditions};
use journal::Journal;
use loops::RunningLoops;
pub use mode::{Accessed, CallHandling, LoopRole, Mode};
pub(crate) use paths::Exit;
use paths::Jumps;
use statements::Enclosing;
pub(crate) use walk::Walking;

/// Statements that one executor may run before it gives up.
const FUEL: u32 = 300_000;

pub struct Executor<'c, 'p, 'a, M> {
    pub cx: &'c mut Context<'p, 'a>,
    pub mode: M,
    /// That of the path being run.
    pub(crate) state: State,
    fuel: u32,
    frame: Frame,
    jumps: Jumps,
    loops: RunningLoops,
    journal: Journal,
    enclosing: Enclosing<'a>,
    conditions: StoredConditions,
    alternatives: Alternatives,
}

impl<'c, 'p, 'a, M: Mode<'a>> Executor<'c, 'p, 'a, M> {
    /// Runs all of a function, with parameters about which nothing is known. `None` if it is too large.
    pub fn run_function(cx: &'c mut Context<'p, 'a>, func: Func, mode: M) -> Option<M> {
        let mut executor = Self::new(cx, func, mode);
        executor.declare_parameters();
        executor.statements(executor.cx.program.body(func));
        (!executor.is_exhausted()).then_some(executor.mode)
    }

    pub(crate) fn new(cx: &'c mut Context<'p, 'a>, home: Func, mode: M) -> Self {
        Self {
            cx,
            mode,
            state: State::default(),
            fuel: FUEL,
            frame: Frame::of(home),
            jumps: Jumps::default(),
            loops: RunningLoops::default(),
            journal: Journal::default(),
            enclosing: Enclosing::default(),
            conditions: StoredConditions::default(),
            alternatives: Alternatives::default(),
        }
    }

    /// Goes on from the same point in another mode.
    pub(crate) fn switch_to<N>(self, mode: N) -> Executor<'c, 'p, 'a, N> {
        Executor {
            cx: self.cx,
            mode,
            state: self.state,
            fuel: self.fuel,
            frame: self.frame,
            jumps: self.jumps,
            loops: self.loops,
            journal: self.journal,
            enclosing: self.enclosing,
            conditions: self.conditions,
            alternatives: self.alternatives,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn scope(&self) -> ScopeId {
        self.state.scope
    }

    /// What was recorded is incomplete.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.fuel == 0 || self.cx.budget().is_exhausted()
    }

    fn note(&mut self, kind: NoteKind, site: Site) {
        M::note(self, kind, site);
    }
}
