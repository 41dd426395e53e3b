//! The budget of an analysis. It counts steps and not time, so that a verdict is the same everywhere.
//!
//! A step is about one look at a variable, an access or a coefficient.

use std::cell::Cell;

pub struct Budget {
    spent: Cell<usize>,
    allowed: Cell<usize>,
}

impl Budget {
    /// For one loop's verdict, and as much again for its transformations.
    pub const LOOP: usize = 200_000_000;
    /// For all the loops of a function, and as much again for its walk and for its messages.
    pub const FUNCTION: usize = 5 * Self::LOOP;

    pub fn of(allowed: usize) -> Self {
        Self { spent: Cell::new(0), allowed: Cell::new(allowed) }
    }

    /// False once there is nothing left.
    pub fn spend(&self, steps: usize) -> bool {
        self.spent.set(self.spent.get().saturating_add(steps));
        !self.is_exhausted()
    }

    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    pub fn left(&self) -> usize {
        self.allowed.get().saturating_sub(self.spent.get())
    }

    pub fn is_exhausted(&self) -> bool {
        self.left() == 0
    }

    /// For when another limit has been reached.
    pub fn give_up(&self) {
        self.allowed.set(0);
    }
}
