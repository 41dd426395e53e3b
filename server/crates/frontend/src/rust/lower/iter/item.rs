//! Makes the item of an iterator at one position.

use looplens_ir::{BinaryOp, Expr, Jump, Label};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{
    Adapter, Application, INDEX, Iter, IterKind, Lvalue, MethodCall, Val, add, const_fold, maybe,
};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::Ast;

/// The loop that draws the items.
#[derive(Clone, Copy)]
pub struct Drawing<'a> {
    pub label: Label,
    pub node: &'a Ast,
}

impl<'a> Lowerer<'a> {
    /// Where the position has no item, it goes on with the loop.
    pub fn item(&mut self, iter: &Iter<'a>, position: Expr, by: Drawing<'a>) -> Val<'a> {
        let node = by.node;
        let item = match &iter.kind {
            IterKind::Range { start, .. } => {
                Val::Computed(add(start.clone(), position), iter.item.clone())
            }
            IterKind::Elements { view, by: Some(mutable) } => {
                Val::Place(view.element(position)).borrowed(*mutable)
            }
            IterKind::Elements { view, by: None } => {
                self.call_implicit(&view.element, &["Drop"], node);
                self.note_dropped(&view.element, node);
                self.read(Val::Place(view.element(position)))
            }
            IterKind::Stateful(iterator) => {
                let operands = self.advance_iterator(iterator, node);
                Val::derived(self.inference.resolve(&iter.item), operands)
            }
            IterKind::Unseen(source) => {
                let text = source.summary();
                self.opaque(format!("draws from {text}, an iterator that is not modelled"), source);
                Val::unknown(self.inference.resolve(&iter.item))
            }
            IterKind::Zip(inputs) => {
                let parts = inputs.iter().map(|input| {
                    let position = self.position_among_items(iter, &position, node);
                    self.item(input, position, by)
                });
                Val::tuple(parts.collect())
            }
            IterKind::Adapted(input, Adapter::Select { offset, scale, .. }) => {
                let scaled = const_fold(BinaryOp::Multiply, INDEX, scale.clone(), position);
                self.item(input, add(offset.clone(), scaled), by)
            }
            IterKind::Adapted(input, Adapter::Enumerate) => {
                let index = self.position_among_items(iter, &position, node);
                Val::tuple(vec![Val::Computed(index, Ty::usize()), self.item(input, position, by)])
            }
            IterKind::Adapted(input, Adapter::Append(other, call)) => {
                let branches = [input, other].map(|side| {
                    self.nested(|this| {
                        let position = this.settle(Expr::any_index(), Ty::usize(), call);
                        this.item(side, position, by)
                    })
                });
                self.choose(maybe(Vec::new()), branches, call)
            }
            IterKind::Adapted(input, adapter) => {
                let item = self.item(input, position, by);
                self.transform(item, adapter, by)
            }
        };
        self.unify(&item, &iter.item);
        item
    }

    /// That is unknown once some positions have no item.
    fn position_among_items(&mut self, iter: &Iter<'a>, position: &Expr, node: &'a Ast) -> Expr {
        match iter.is_exact() {
            true => position.clone(),
            false => self.settle(Expr::any_index(), Ty::usize(), node),
        }
    }

    /// Calls `next`, and gives what the item is made of.
    fn advance_iterator(&mut self, iterator: &Lvalue<'a>, node: &'a Ast) -> Vec<Expr> {
        if self.inference.resolve(&iterator.ty).kind == TyKind::Iter {
            self.modify(iterator);
            return Vec::new();
        }
        let receiver = Val::Place(iterator.clone());
        self.call_iterator_overrides(&iterator.ty, node);
        let next = self.call_operator(MethodCall::bare(receiver, "next", iterator.via.node));
        vec![self.release(next, node).0]
    }

    fn transform(&mut self, item: Val<'a>, adapter: &Adapter<'a>, by: Drawing<'a>) -> Val<'a> {
        match adapter {
            Adapter::Count(count) => {
                self.modify(count);
                item
            }
            Adapter::Copy(call) => {
                let target = self.deref(item, false, call);
                for name in ["Clone", "Drop"] {
                    self.call_implicit(&self.type_of(&target), &[name], call);
                }
                self.read(target)
            }
            Adapter::Flatten(call) => self.flattened(item, call),
            Adapter::Apply(how, closure, call) => {
                self.apply(*how, closure, item, Drawing { node: call, ..by })
            }
            _ => {
                let item = self.hold(item, by.node);
                self.unless(maybe(Vec::new()), Jump::Continue(by.label), by.node);
                item
            }
        }
    }

    fn apply(
        &mut self,
        how: Application,
        closure: &Val<'a>,
        item: Val<'a>,
        by: Drawing<'a>,
    ) -> Val<'a> {
        use Application::{Filter, FlatMap, Fold, Inspect, Map, MapWhile, TakeWhile};
        let (call, stops) = (by.node, matches!(how, TakeWhile | MapWhile));
        let skip = if stops { Jump::Break(by.label) } else { Jump::Continue(by.label) };
        if matches!(how, Inspect | Filter | TakeWhile) {
            let item = self.hold(item, call);
            let result = self.invoke(closure, vec![item.clone().shared()], call);
            let (kept, _) = self.release(result, call);
            self.unless(kept, skip, call);
            return item;
        }
        if let (Fold, Val::Record(_, parts)) = (how, closure) {
            return self.invoke(&parts[1].1, vec![parts[0].1.clone(), item], call);
        }
        let result = self.invoke(closure, vec![item], call);
        match how {
            Map => result,
            FlatMap => self.flattened(result, call),
            _ => {
                let option = self.locate(result, call);
                self.unless(maybe(vec![self.load(&option)]), skip, call);
                let payload = self.fresh(call, "payload");
                let expected = self.types.library_type("Option", [payload.clone()]);
                self.inference.unify(&option.ty, &expected);
                Val::Place(option.field("0", payload))
            }
        }
    }

    /// Stands for all the items of an inner iterator, so nothing is known of it but its type.
    fn flattened(&mut self, inner: Val<'a>, call: &'a Ast) -> Val<'a> {
        let context = self.env.context;
        self.env.context = self.env.context_of(call, "inner");
        let inner = self.iter_of(inner, call);
        self.release_iter(&inner, call);
        self.env.context = context;
        Val::unknown(self.inference.resolve(&inner.item))
    }
}
