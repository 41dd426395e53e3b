//! The loops around the code that is being lowered.

use looplens_ir::{Expr, VariableId};

#[derive(Default)]
pub struct OpenLoops {
    stack: Vec<OpenLoop>,
    /// Values that are known to be below a bound, each with that bound.
    bounds: Vec<(Expr, Expr)>,
}

#[derive(Clone, Copy)]
pub struct OpenLoop {
    /// The first variable that is made in the loop.
    pub counter: VariableId,
    /// The serial number of the last binding before it.
    pub last_binding: usize,
    pub is_parallel: bool,
}

impl OpenLoops {
    pub fn open(&mut self, opened: OpenLoop) {
        self.stack.push(opened);
    }

    pub fn close(&mut self) {
        self.stack.pop();
    }

    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    pub fn innermost(&self) -> Option<OpenLoop> {
        self.stack.last().copied()
    }

    pub fn is_in_parallel(&self) -> bool {
        self.stack.iter().any(|it| it.is_parallel)
    }

    pub fn is_counter(&self, variable: VariableId) -> bool {
        self.stack.iter().any(|it| it.counter == variable)
    }

    pub fn add_bound(&mut self, value: Expr, bound: Expr) {
        self.bounds.push((value, bound));
    }

    pub fn bounds_of(&self, value: &Expr) -> impl Iterator<Item = &Expr> {
        self.bounds.iter().filter(move |(known, _)| known == value).map(|(_, bound)| bound)
    }
}
