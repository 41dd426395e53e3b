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
    /// The factors of products of integers, with their types, and whether each is a constant above 0.
    pub(super) factors: Vec<(Span, Ty, bool)>,
    /// The operands whose type only their use tells.
    pub(super) open_operands: FxHashSet<Span>,
    /// Each `min` or `max` of references to integers, which lowering takes to give an integer.
    pub(super) picked_references: Vec<Span>,
    /// Where each `static mut` is named.
    pub(super) static_muts: Vec<Span>,
}

impl FormNotes {
    /// Only the first pass can tell which types are open.
    pub fn for_next_pass(&mut self) -> Self {
        Self { open_operands: std::mem::take(&mut self.open_operands), ..Self::default() }
    }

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

    pub fn add_factor(&mut self, span: Span, ty: Ty, is_positive: bool) {
        self.factors.push((span, ty, is_positive));
    }

    pub fn add_open_operand(&mut self, span: Span) {
        self.open_operands.insert(span);
    }

    pub fn is_open_operand(&self, span: Span) -> bool {
        self.open_operands.contains(&span)
    }

    pub fn add_picked_reference(&mut self, span: Span) {
        self.picked_references.push(span);
    }

    pub fn add_static_mut(&mut self, span: Span) {
        self.static_muts.push(span);
    }
}
