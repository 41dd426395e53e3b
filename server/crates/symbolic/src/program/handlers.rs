//! Finds the code from which an exception may reach a handler.
//!
//! That is the code within a `try`, and all that it calls. A function whose callers are not all
//! known counts too, unless the program is seen to have no handler at all.

use looplens_ir::{Habit, Habits, Loop, LoopId, Node, Statement};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Func, Program};

/// What becomes of an exception. Ordered from the most harmless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Catching {
    /// It ends the program.
    Never,
    /// It goes to callers that cannot be seen.
    Unseen,
    /// One of the program's handlers may get it.
    #[default]
    Handler,
}

#[derive(Default)]
pub(super) struct Handlers {
    by_callers: FxHashMap<Func, Catching>,
    guarded_loops: FxHashSet<(Func, LoopId)>,
}

impl Handlers {
    pub fn of(program: &Program, habits: &Habits) -> Self {
        let (mut handlers, mut pending) = (Self::default(), Vec::new());
        let catches = habits.sign(Habit::Catches).is_some();
        for (func, function) in program.functions().filter(|(_, it)| it.body.is_some()) {
            let has_unseen_callers =
                !program.has_main() || function.has_unknown_callers && !program.usage().is_whole();
            let catching = match () {
                _ if habits.sign(Habit::WatchesTermination).is_some() => Catching::Handler,
                _ if !program.may_be_called_unseen(func) => Catching::Never,
                _ if catches => Catching::Handler,
                _ if has_unseen_callers => Catching::Unseen,
                _ => Catching::Never,
            };
            pending.push((func, catching));
            let guarded = if catches { guarded_code(program.body(func)) } else { Vec::new() };
            for code in guarded {
                Node::walk_block(code, &mut |node| match node {
                    Node::Statement(Statement::Loop(found)) => {
                        handlers.guarded_loops.insert((func, found.id));
                    }
                    Node::Statement(Statement::Call(call)) => {
                        let callee = program.callee(func.unit, call.callee);
                        pending.extend(callee.map(|it| (it, Catching::Handler)));
                    }
                    _ => {}
                });
            }
        }
        while let Some((func, catching)) = pending.pop() {
            if catching > handlers.of_callers(func) {
                handlers.by_callers.insert(func, catching);
                pending.extend(program.calls().callees_of(func).map(|it| (it, catching)));
            }
        }
        handlers
    }

    pub fn has_any(&self) -> bool {
        !self.by_callers.is_empty() || !self.guarded_loops.is_empty()
    }

    pub fn around(&self, func: Func, ir_loop: &Loop) -> Catching {
        let is_guarded = self.guarded_loops.contains(&(func, ir_loop.id));
        if is_guarded { Catching::Handler } else { self.of_callers(func) }
    }

    fn of_callers(&self, func: Func) -> Catching {
        self.by_callers.get(&func).copied().unwrap_or(Catching::Never)
    }
}

/// The statements of each labelled block that come before a landing of its own.
fn guarded_code(body: &[Statement]) -> Vec<&[Statement]> {
    let mut guarded = Vec::new();
    Node::walk_block(body, &mut |node| {
        if let Node::Statement(Statement::Labelled(_, block)) = node {
            let handlers = block.iter().position(|it| matches!(it, Statement::Landing(_)));
            guarded.extend(handlers.map(|first| &block[..first]));
        }
    });
    guarded
}
