//! States what it means for a thread to hold a value: the stack that it takes, and its drop.

use looplens_ir::{Effect, Holding};

use super::lowerer::Lowerer;
use crate::rust::resolve::{Dropping, ItemData, Ty};
use crate::rust::syntax::Ast;

/// Smaller values are in the allowance for each frame.
const LEAST_BYTES: u64 = 256;

impl<'a> Lowerer<'a> {
    /// For a value that is made, copied or moved here.
    pub fn note_held(&mut self, ty: &Ty, node: &'a Ast) {
        let ty = self.inference.resolve(ty);
        if ty.is_scalar() || ty.is_reference() {
            return;
        }
        let (bytes, is_nested) = self.types.footprint(&ty);
        let large = (bytes >= LEAST_BYTES).then_some(Holding::Bytes(bytes));
        for holding in large.into_iter().chain(is_nested.then_some(Holding::Nested)) {
            self.effect(Effect::Holds(node.summary().into(), holding), node);
        }
    }

    /// For a value that a derived trait goes through, as `==` does.
    pub fn note_walked(&mut self, ty: &Ty, node: &'a Ast) {
        if !ty.is_scalar() && self.types.footprint(ty).1 {
            self.effect(Effect::Holds(node.summary().into(), Holding::Nested), node);
        }
    }

    /// For a pointer that is followed here, which may make its target first.
    pub fn note_forced(&mut self, pointer: &Ty, node: &'a Ast) {
        let is_lazy = self.types.is_named(pointer, "LazyLock");
        let bytes = if is_lazy { self.types.footprint(&pointer.arg(0)).0 } else { 0 };
        if bytes >= LEAST_BYTES {
            self.effect(Effect::Holds(node.summary().into(), Holding::Once(bytes)), node);
        }
    }

    /// For what a model may take out of a place that it changes, as `pop` and `clear` do.
    pub fn note_taken(&mut self, model: &ItemData, parameters: &[Ty], result: &Ty, node: &'a Ast) {
        let Some(place) = parameters.first().filter(|it| it.mutability() == Some(true)) else {
            return;
        };
        // Only the program's own swap can leave one side in a local.
        let swaps = model.name() == "swap" && !self.items.is_library(self.env.scope.module);
        let drops = swaps || model.used_traits().contains(&"Drop");
        self.note_dropped(&if drops { place.arg(0) } else { result.clone() }, node);
    }

    /// For a value that is older than the code here, and that the code may drop. Whatever makes a
    /// value whose drop has an effect is an effect itself.
    pub fn note_dropped(&mut self, ty: &Ty, node: &'a Ast) {
        match self.types.dropping(&self.inference.resolve(ty)) {
            Some(Dropping::Effect(name)) => {
                let what = format!("may drop a {name}, whose order among threads matters");
                self.effect(Effect::Unordered(what.into()), node);
            }
            Some(Dropping::Unseen(name)) => {
                self.assume(format!("dropping a {name} has no side effects"), node)
            }
            None => {}
        }
    }
}
