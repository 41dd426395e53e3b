//! What is known of a loop once it has been run.

use crate::program::Var;
use crate::value::{Poly, ScopeId, Sym, Time, Value};

/// One run of a loop's body, which stands for any of its iterations.
pub struct LoopPass {
    /// What is born from this time on may differ between iterations.
    pub start: Time,
    /// How many iterations came before this one.
    pub iteration: Sym,
    /// The scope around the loop, and that in which its body begins.
    pub outer: ScopeId,
    pub inner: ScopeId,
    /// `None` unless the counter is known to advance evenly up to a bound.
    pub count: Option<AffineCounter>,
    /// The other variables that advance evenly, with their steps.
    pub inductions: Vec<(Var, Poly)>,
}

/// A counter whose value is `first + step * iteration`.
#[derive(Clone)]
pub struct AffineCounter {
    pub first: Value,
    pub step: Poly,
}

/// How far the iteration number of a pass goes.
#[derive(Clone)]
pub struct LoopBounds {
    /// When the pass began.
    pub start: Time,
    /// No iteration has a higher number. It is negative if there are none.
    pub last: Option<Poly>,
    /// Every iteration up to `last` is run to its end.
    pub is_complete: bool,
}
