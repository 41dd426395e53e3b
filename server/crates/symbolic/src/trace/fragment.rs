//! Runs a few statements of a loop's body on their own, to see what they amount to.

use looplens_ir::Loop;

use super::mode::{Tracer, Tracing};
use crate::context::Context;
use crate::execute::{Executor, Walking};
use crate::program::Func;
use crate::record::State;

/// An executor in the first iteration of a loop.
pub(super) struct Fragment<'c, 'p, 'a> {
    pub executor: Tracer<'c, 'p, 'a>,
    /// The state before the loop.
    pub entry: State,
    setup_has_notes: bool,
}

impl<'c, 'p, 'a> Fragment<'c, 'p, 'a> {
    /// `None` if the loop is not reached.
    pub fn of(cx: &'c mut Context<'p, 'a>, func: Func, repeated: &'a Loop) -> Option<Self> {
        let entry = cx.walk(func).entries.get(&repeated.id)?.clone();
        let mut executor = Executor::new(cx, func, Walking::default());
        executor.state = entry.clone();
        executor.statements(&repeated.setup);
        let (start, setup_has_notes) = (executor.cx.symbols.tick(), executor.mode.has_notes());
        Some(Self {
            executor: executor.switch_to(Tracing::in_body(repeated, start)),
            entry,
            setup_has_notes,
        })
    }

    /// All that has run so far has only read and written memory.
    pub fn only_accesses_memory(&self) -> bool {
        !self.setup_has_notes && !self.executor.mode.has_notes()
    }
}
