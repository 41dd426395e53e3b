//! Method calls.

use std::rc::Rc;

use looplens_ir::{OpaqueConstruct, Statement};

use crate::rust::lower::form::STORED;
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{MethodCall, Val};
use crate::rust::resolve::{Ambiguous, CallShape, FoundMethod, Provider, TyKind};
use crate::rust::syntax::Ast;

impl<'a> Lowerer<'a> {
    pub fn method_call(&mut self, node: &'a Ast, callee: &'a Ast) -> Val<'a> {
        let name = callee.field_text("field");
        let mutable = self.types.may_take_mut(name);
        let mut receiver = self.optional_place(callee.field("value"), mutable);
        if matches!(receiver, Val::Computed(..)) && node.list("arguments").next().is_some() {
            receiver = self.hold(receiver, callee);
        }
        let mentions = self.mentions.all().len();
        let (block, arguments) = self.nested(|this| this.operands(node.list("arguments")));
        let receiver = self.copied_before(receiver, mentions, callee);
        self.ir.append(block);
        // A rewrite may put off a call that changes its receiver, and must then know these types.
        if mutable && self.loops.depth() > 0 && !self.env.is_hidden {
            for (value, argument) in arguments.iter().zip(node.list("arguments")) {
                self.inference.unify(&self.fresh(argument, STORED), &self.type_of(value));
            }
        }
        self.call_method(MethodCall { receiver, name, arguments, node })
    }

    /// An argument that changes the receiver shows that it was copied first, as in
    /// `t.max(next(&mut t))`.
    fn copied_before(&mut self, receiver: Val<'a>, mentions: usize, node: &'a Ast) -> Val<'a> {
        let Val::Place(place) = &receiver else { return receiver };
        let Some(own) = self.mentions.of(place.via) else { return receiver };
        let is_changed = self.mentions.all()[mentions..].iter().any(|it| {
            let (a, b) = (it.node.text(), own.node.text());
            it.mutates
                && Rc::ptr_eq(&it.binding, &own.binding)
                && (a.starts_with(b) || b.starts_with(a))
        });
        if is_changed && self.type_of(&receiver).is_scalar() {
            return self.hold(receiver, node);
        }
        if is_changed {
            self.emit(Statement::Evaluate(self.load(place)));
        }
        receiver
    }

    pub fn call_method(&mut self, call: MethodCall<'a>) -> Val<'a> {
        self.call_method_of(Provider::Any, call)
    }

    /// Calls the method that a `*`, an index or a loop stands for, whatever else has its name.
    pub fn call_operator(&mut self, call: MethodCall<'a>) -> Val<'a> {
        self.call_method_of(Provider::Library, call)
    }

    pub fn call_method_of(&mut self, provider: Provider, call: MethodCall<'a>) -> Val<'a> {
        let (ty, types) = (self.type_of(&call.receiver), self.types_of(&call.arguments));
        let shape = CallShape { provider, ..self.call_shape(call.name, &types) };
        let is_extended =
            ty.peeled().kind == TyKind::Iter && self.types.has_iterator_extension(shape);
        let found = if is_extended { Err(Ambiguous) } else { self.types.find_method(ty, shape) };
        let Ok(found) = found else { return self.call_ambiguous(call) };
        let mut functions = found.iter().flat_map(|it| &it.functions);
        if functions.all(|id| self.items[*id].is_model)
            && let Some(result) = self.number_method(&call).or_else(|| self.iterator_method(&call))
        {
            return result;
        }
        let Some(FoundMethod { derefs, autoref, functions }) = found else {
            return self.call_unseen_method(call);
        };
        let MethodCall { mut receiver, arguments, node, .. } = call;
        let borrows = self.types.borrow_of(functions[0]);
        for _ in 0..derefs {
            receiver = self.deref(receiver, borrows.or(autoref) == Some(true), node);
        }
        if let Some(mutable) = autoref {
            receiver = self.borrow(receiver, mutable, node);
        }
        let own = self.type_of(&receiver);
        if let Some(mutable) = borrows {
            receiver = self.borrow(receiver, mutable, node);
        }
        self.note_open_trait(&own, &self.items[functions[0]], node);
        let arguments = std::iter::once(receiver).chain(arguments).collect();
        self.call_functions(&functions, Some(own), arguments, node)
    }

    fn call_ambiguous(&mut self, call: MethodCall<'a>) -> Val<'a> {
        let MethodCall { receiver, name, arguments, node } = call;
        let mutable = receiver.is_mutable() && self.types.may_take_mut(name);
        let receiver = self.borrow(receiver, mutable, node);
        std::iter::once(receiver).chain(arguments).for_each(|value| self.discard(value, node));
        self.opaque(OpaqueConstruct::call(name, ", which more than one impl may supply"), node)
    }
}
