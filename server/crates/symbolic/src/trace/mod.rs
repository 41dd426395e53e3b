//! Traces one arbitrary iteration of a loop, from the state that its function's walk found before it.
//!
//! Callees are expanded, and pointers that could alias are taken to be apart. Each such pair is
//! listed in the trace, and a proof must show it or make it a condition.

mod copy;
mod fragment;
mod mode;
mod swap;
mod view;
mod visible;

use std::ops::{Deref, Range};

use looplens_ir::{Loop, LoopId, Name, Node, Place};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::execute::{CallHandling, Executor, Exit, LoopRole, Walking};
use crate::program::{Func, Var};
use crate::record::{Attribution, Dataflow, EarlyExit, Event, LoopPass, Note, NoteKind, State};
use crate::value::{Root, Sym};
pub use copy::ArrayCopy;
use mode::{Tracing, UnseenCode};
pub use swap::{BufferSwap, SwappedBuffer};
pub use visible::VisibleVariable;

/// What one iteration does. It comes inside a [`SoundTrace`] or an [`OptimisticTrace`], which says
/// whether a proof may rest on it.
pub struct Trace {
    pub pass: LoopPass,
    /// The state before the loop's setup.
    pub before: State,
    pub visible: Vec<VisibleVariable>,
    /// In the order in which they happen in one iteration.
    pub events: Vec<Event>,
    /// The text of an access to an array of the iteration's own, by an index that is no constant.
    pub indexed_local: Option<Name>,
    pub notes: Vec<Note>,
    /// The objects whose addresses were lost track of.
    pub escapes: Vec<Root>,
    /// Pointer variables from outside the loop, each with an object that the loop points it to.
    pub pointer_assignments: Vec<(Var, Root)>,
    /// Roots that were taken to be apart in order to follow a value through memory.
    pub assumed_apart: Vec<(Root, Root)>,
    /// The iteration numbers of the loop and of those run within it, each before those inside it.
    pub passes: Vec<Sym>,
    /// The loops within it that stand in its own text.
    pub nested: FxHashMap<LoopId, NestedLoop>,
    pub calls: Vec<TracedCall>,
}

/// A loop that ran within the traced one.
pub struct NestedLoop {
    pub pass: LoopPass,
    /// Its events, those of its header too.
    pub events: Range<usize>,
}

pub struct TracedCall {
    pub callee: Name,
    pub handling: CallHandling,
    pub at: Attribution,
}

/// A trace in which code that is not seen may have done anything. Only this crate can make one, so
/// whatever takes it as its evidence cannot be given a guess.
pub struct SoundTrace(Trace);

/// A trace on the hypothesis that code that is not seen changes no memory. It serves estimates, and
/// plans that a run has borne out. It proves nothing.
pub struct OptimisticTrace(Trace);

impl Deref for SoundTrace {
    type Target = Trace;

    fn deref(&self) -> &Trace {
        &self.0
    }
}

impl SoundTrace {
    /// For the accesses that stand for statements which were left out.
    pub fn add_events(&mut self, events: impl IntoIterator<Item = Event>) {
        self.0.events.extend(events);
    }
}

impl OptimisticTrace {
    pub fn as_unproved(&self) -> &Trace {
        &self.0
    }
}

impl<'p, 'a> Context<'p, 'a> {
    /// Traces a loop of `func`.
    pub fn trace(&mut self, func: Func, repeated: &'a Loop) -> (SoundTrace, Dataflow<'a>) {
        let (trace, dataflow) = self.run_trace(func, repeated, 0..0, UnseenCode::MayDoAnything);
        (SoundTrace(trace), dataflow)
    }

    /// Traces the loop as if its body lacked the statements at these positions.
    pub fn trace_without(
        &mut self,
        func: Func,
        repeated: &'a Loop,
        skipped: Range<usize>,
    ) -> SoundTrace {
        SoundTrace(self.run_trace(func, repeated, skipped, UnseenCode::MayDoAnything).0)
    }

    pub fn trace_optimistically(
        &mut self,
        func: Func,
        repeated: &'a Loop,
    ) -> (OptimisticTrace, Dataflow<'a>) {
        let (trace, dataflow) = self.run_trace(func, repeated, 0..0, UnseenCode::DoesNothing);
        (OptimisticTrace(trace), dataflow)
    }

    fn run_trace(
        &mut self,
        func: Func,
        repeated: &'a Loop,
        skipped: Range<usize>,
        unseen_code: UnseenCode,
    ) -> (Trace, Dataflow<'a>) {
        let mut executor = self.before_loop(func, repeated);
        let visible = executor.visible_variables(repeated);
        let before = executor.state.clone();
        let mut executor = executor.switch_to(Tracing::new(repeated, unseen_code));
        executor.statements(&repeated.setup);
        executor.state.is_reachable = true;
        let (pass, breaks) = executor.repeat(repeated, &LoopRole::Traced { skipped });
        let further = executor.pending_jumps().map(|(exit, at)| {
            (
                if exit == Exit::Return { EarlyExit::Return } else { EarlyExit::OuterJump },
                at.clone(),
            )
        });
        let exits =
            Vec::from_iter(breaks.into_iter().map(|at| (EarlyExit::Break, at)).chain(further));
        for (exit, at) in exits {
            executor.mode.add_note(NoteKind::Leaves(exit), at);
        }
        if executor.is_exhausted() {
            tracing::debug!(line = repeated.site.line, "the loop is too large to trace");
            executor.cx.budget().give_up();
            executor.mode.add_note(NoteKind::TooLarge, executor.attribution(repeated.site));
        }
        let escapes = executor.take_escapes();
        executor.mode.finish(pass, before, visible, escapes)
    }

    /// An executor in the state before the loop's setup. If the walk did not get there, it knows nothing.
    fn before_loop(&mut self, func: Func, repeated: &Loop) -> Executor<'_, 'p, 'a, Walking> {
        let entry = self.walk(func).entries.get(&repeated.id).cloned();
        let mut executor = Executor::new(self, func, Walking::default());
        if let Some(entry) = entry {
            executor.state = entry;
            return executor;
        }
        let mut locals = Vec::from_iter(repeated.visible.iter().map(|id| executor.var(*id)));
        let mut add = |node| {
            if let Node::Place(Place::Variable(id)) = node {
                locals.push(executor.var(*id));
            }
        };
        Node::walk_block(&repeated.setup, &mut add);
        Node::walk_iteration(repeated, &mut add);
        locals.sort_unstable();
        locals.dedup();
        locals.into_iter().for_each(|var| executor.declare(var, None));
        executor.forget_everything();
        executor
    }
}
