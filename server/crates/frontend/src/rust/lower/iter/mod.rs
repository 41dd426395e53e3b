//! Loops, and the iterator chains that become loops.
//!
//! An iterator is a value that emits nothing until it is drained. For
//! `a.iter().zip(b).map(|(x, y)| x * y).sum()`:
//!
//! 1. `source` makes the elements of `a`, and `adapter` wraps them in a zip and then in a map.
//! 2. `consumer` sees `sum`, and asks `loops` for a loop over the positions.
//! 3. `item` makes the item at one position, and inlines the closure there.
//!
//! ```text
//! for k in 0..min(a.len(), b.len()) { sum += a[k] * b[k] }
//! ```

mod adapter;
mod consumer;
mod fold;
mod item;
mod loops;
mod source;

use super::lowerer::Lowerer;
use super::value::{MethodCall, Val};
use crate::rust::resolve::TyKind;
use crate::rust::syntax::link;
pub use consumer::is_consumer;

impl<'a> Lowerer<'a> {
    /// `None` if the call neither makes an iterator nor is a method of one.
    pub fn iterator_method(&mut self, call: &MethodCall<'a>) -> Option<Val<'a>> {
        let &MethodCall { ref receiver, name, node, .. } = call;
        let ty = self.type_of(receiver).peeled();
        let is_iterator = ty.kind == TyKind::Iter
            || self.types.is_named(&ty, "Range")
                && !matches!(name, "contains" | "len" | "is_empty" | "clone")
            || matches!(receiver, Val::Iter(_)) && name == "clone"
            || matches!(&ty.kind, TyKind::Abstract(bounds) if bounds.item.is_some())
            || self.types.method_result(&ty, "next").is_some();
        if !is_iterator {
            let value = self.collection_method(call)?;
            self.note_model(node, name, "touches only its collection");
            return Some(value);
        }
        let iter = self.iter_of(receiver.clone(), link(node).map_or(node, |(source, _)| source));
        let (value, says) = match self.adapt(&iter, call) {
            Some(adapted) => {
                (adapted.into(), "adapts the items, as a part of the loop that drains them")
            }
            None if is_consumer(name) => (self.consume(&iter, call), "is a loop over the items"),
            None => return Some(self.drain_otherwise(&iter, call)),
        };
        self.note_model(node, &format!("Iterator::{name}"), says);
        Some(value)
    }
}
