//! What lowering notes on its way through a function, for the forms of its loops.

use looplens_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rust::resolve::Ty;
use crate::rust::syntax::Ast;

#[derive(Default)]
pub struct FormNotes {
    loops: FxHashSet<Span>,
    /// The bounds of ranges that are constants, by node.
    pub(super) constants: FxHashMap<usize, i128>,
    /// The factors of products of integers, with their types.
    pub(super) factors: Vec<(Span, Ty)>,
    /// Where each `static mut` is named.
    pub(super) static_muts: Vec<Span>,
}

impl FormNotes {
    /// Says whether the loop is new.
    pub fn add_loop(&mut self, span: Span) -> bool {
        self.loops.insert(span)
    }

    pub fn has_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    pub fn add_constant(&mut self, bound: &Ast, value: i128) {
        self.constants.insert(bound.key(), value);
    }

    pub fn add_factor(&mut self, span: Span, ty: Ty) {
        self.factors.push((span, ty));
    }

    pub fn add_static_mut(&mut self, span: Span) {
        self.static_muts.push(span);
    }
}
