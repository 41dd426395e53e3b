//! Bounds how much of closures, functions, macros and constants is inlined into one function.

use looplens_ir::InlinedCall;

use crate::rust::syntax::Ast;

const MAX_DEPTH: usize = 24;
const MAX_COUNT: usize = 20_000;
/// Of the text of other functions.
const MAX_BYTES: usize = 24_000;

#[derive(Default)]
pub struct InlineBudget {
    /// The keys of the nodes that are being inlined.
    open: Vec<usize>,
    count: usize,
    bytes: usize,
    /// The calls of the program's own functions that it has been spent on.
    pub calls: Vec<InlinedCall>,
}

impl InlineBudget {
    /// Counts one more attempt, and says whether it may be made.
    pub fn may_go_on(&mut self) -> bool {
        self.count += 1;
        self.open.len() < MAX_DEPTH && self.count < MAX_COUNT
    }

    /// Takes the bytes from the budget, if it has them.
    pub fn spend(&mut self, bytes: usize) -> bool {
        let fits = self.bytes + bytes < MAX_BYTES;
        self.bytes += if fits { bytes } else { 0 };
        fits
    }

    pub fn is_inside(&self, text: &Ast) -> bool {
        self.open.contains(&text.key())
    }

    pub fn enter(&mut self, text: &Ast) {
        self.open.push(text.key());
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}
