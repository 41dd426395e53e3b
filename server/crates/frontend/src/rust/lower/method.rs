//! Finds the function that a method call, an operator or `Type::name` means.

use std::rc::Rc;

use looplens_ir::Statement;

use super::Lowerer;
use super::function::{has_receiver, parameters};
use super::projection::MAX_DEREFS;
use super::value::Value;
use crate::rust::infer::{may_equal, same_head};
use crate::rust::items::{FnId, Item, OwnerId};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};
use crate::rust::written::generic_names;

/// How well an `impl` or a trait suits a type. The first kind that has a candidate wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Inherent,
    Trait,
    /// The default body in a trait that the type implements.
    Default,
    Blanket,
}

impl<'a> Lowerer<'a> {
    pub(super) fn method_call(&mut self, node: &'a Node, callee: &'a Node) -> Value<'a> {
        let name = callee.field_text("field");
        let mutable = self.may_take_mut(name);
        let receiver =
            callee.field("value").map_or_else(Value::unit, |base| self.place_expr(base, mutable));
        let receiver = match receiver {
            Value::Computed(..) if node.list("arguments").next().is_some() => {
                self.hold(receiver, callee)
            }
            receiver => receiver,
        };
        let mentions = self.pass.mentions.len();
        let (block, arguments) = self.nested(|this| this.operands(node.list("arguments")));
        let receiver = self.copied_before(receiver, mentions, callee);
        self.pass.block.extend(block);
        // A rewrite may put off a call that changes its receiver, and must then know these types.
        if mutable && !self.pass.open_loops.is_empty() && !self.frame.is_hidden {
            for (value, argument) in arguments.iter().zip(node.list("arguments")) {
                let (known, stored) =
                    (self.type_of(value), self.fresh(argument, "stored", Class::Any));
                self.inference.unify(&stored, &known);
            }
        }
        self.call_method(receiver, name, arguments, node)
    }

    /// An argument that changes the receiver shows that it was copied first, as in `t.max(next(&mut t))`.
    fn copied_before(&mut self, receiver: Value<'a>, mentions: usize, node: &'a Node) -> Value<'a> {
        let Value::Place(place) = &receiver else { return receiver };
        let Some(own) = place.via.mention.map(|it| &self.pass.mentions[it]) else {
            return receiver;
        };
        let is_changed = self.pass.mentions[mentions..].iter().any(|it| {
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

    /// Decides between a user's `Index` and `IndexMut` before the receiver's type is known.
    fn may_take_mut(&self, name: &str) -> bool {
        let takes_mut = |id: &FnId| {
            let first = parameters(self.items.functions[*id].node).next();
            first.is_some_and(|first| first.has("&") && first.has("mutable_specifier"))
        };
        name.ends_with("_mut")
            || self.items.methods.get(name).is_some_and(|ids| ids.iter().any(takes_mut))
    }

    pub(super) fn call_method(
        &mut self,
        receiver: Value<'a>,
        name: &str,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        if let Some(result) = self.number_method(&receiver, name, &arguments, node) {
            return result;
        }
        let types: Vec<Ty> = arguments.iter().map(|value| self.type_of(value)).collect();
        let found = self.probe(&self.type_of(&receiver), name, &types);
        let is_own = found.as_ref().is_some_and(|(_, functions)| {
            !self.items.is_library(self.items.functions[functions[0]].module)
        });
        if !is_own && let Some(result) = self.iterator_method(&receiver, name, &arguments, node) {
            return result;
        }
        let Some((steps, functions)) = found else {
            return self.call_unseen_method(receiver, name, arguments, node);
        };
        let first = parameters(self.items.functions[functions[0]].node).next();
        let borrows =
            first.filter(|first| first.has("&")).map(|first| first.has("mutable_specifier"));
        let mut receiver = receiver;
        for _ in 0..steps {
            receiver = self.deref(receiver, borrows == Some(true), node);
        }
        let own = self.type_of(&receiver);
        if let Some(mutable) = borrows {
            receiver = self.borrow(receiver, mutable, node);
        }
        self.note_open_trait(&own, &functions, node);
        let arguments = std::iter::once(receiver).chain(arguments).collect();
        self.call_functions(&functions, Some(own), arguments, node)
    }

    /// The methods of that name, and how many dereferences of the receiver lead to them.
    fn probe(&self, receiver: &Ty, name: &str, arguments: &[Ty]) -> Option<(usize, Vec<FnId>)> {
        let steps = std::iter::successors(Some(receiver.clone()), |ty| self.deref_type(ty));
        let mut blanket = None;
        for (count, ty) in steps.take(MAX_DEREFS).enumerate() {
            match self.candidates(&ty, name, true, arguments) {
                Some((Fit::Blanket, _)) if matches!(ty.kind, Kind::Ref(_)) => {}
                Some((Fit::Blanket, functions)) if name == "clone" => {
                    return Some((count, functions));
                }
                Some((Fit::Blanket, functions)) => drop(blanket.get_or_insert((count, functions))),
                Some((_, functions)) => return Some((count, functions)),
                None => {}
            }
        }
        blanket
    }

    pub(super) fn operator_functions(&self, left: &Ty, name: &str, right: &[Ty]) -> Vec<FnId> {
        let found = self.candidates(left, name, true, right).map(|(_, found)| found);
        let is_overload = |id: &FnId| {
            self.items.functions[*id]
                .owner
                .is_some_and(|owner| self.items.owners[owner].trait_name().is_some())
        };
        found.into_iter().flatten().filter(is_overload).collect()
    }

    pub(super) fn associated_functions(
        &self,
        owner: &Ty,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Vec<FnId> {
        let types: Vec<Ty> = arguments.iter().map(|value| self.type_of(value)).collect();
        let as_method = || self.candidates(owner, name, true, types.get(1..)?);
        let found = self.candidates(owner, name, false, &types).or_else(as_method);
        found.map(|(_, functions)| functions).unwrap_or_default()
    }

    /// The result of a method that the crate gives one of its own types.
    pub(super) fn method_result(&self, ty: &Ty, name: &str) -> Option<Ty> {
        let Kind::Adt(_) = ty.kind else { return None };
        let mut functions =
            self.items.methods.get(name)?.iter().map(|id| &self.items.functions[*id]);
        let function = functions.find(|function| self.fit(function, ty) == Some(Fit::Trait))?;
        let mut args = ty.args.iter().cloned();
        let scope =
            self.items.scope_of(function, &mut |_, _, _| args.next().unwrap_or_else(Ty::unknown));
        Some(self.items.result_type(function.node, &scope))
    }

    fn candidates(
        &self,
        ty: &Ty,
        name: &str,
        is_method: bool,
        arguments: &[Ty],
    ) -> Option<(Fit, Vec<FnId>)> {
        let fitting = self.items.methods.get(name)?.iter().filter_map(|id| {
            let function = &self.items.functions[*id];
            if self.is_of_other_type(function, ty) {
                return None;
            }
            let count = parameters(function.node).count();
            let has_shape = has_receiver(function.node) == is_method
                && count == arguments.len() + usize::from(is_method);
            Some((self.fit(function, ty).filter(|_| has_shape)?, *id))
        });
        let mut fitting: Vec<(Fit, FnId)> = fitting.collect();
        // Several implementations of one trait differ in the types of their arguments.
        let accepts = |(fit, id): &(Fit, FnId)| *fit != Fit::Trait || self.accepts(*id, arguments);
        if fitting.iter().any(accepts) {
            fitting.retain(accepts);
        }
        let best = fitting.iter().map(|(fit, _)| *fit).min()?;
        let is_kept =
            |fit: Fit| fit == best || matches!(ty.kind, Kind::Abstract(_)) && fit < Fit::Blanket;
        Some((
            best,
            fitting.into_iter().filter(|(fit, _)| is_kept(*fit)).map(|(_, id)| id).collect(),
        ))
    }

    /// A quick test, since a large crate has a thousand methods called `new`.
    fn is_of_other_type(&self, function: &Item<'a>, ty: &Ty) -> bool {
        let is_own_impl = |id: &OwnerId| {
            let owner = &self.items.owners[*id];
            owner.node.kind == "impl_item" && !self.items.is_library(owner.module)
        };
        let own = function.owner.filter(is_own_impl).map(|id| self.items.self_type(id));
        !matches!(ty.kind, Kind::Abstract(_))
            && own.is_some_and(|own| matches!(own.kind, Kind::Adt(_)) && !same_head(&own, ty))
    }

    fn accepts(&self, function: FnId, arguments: &[Ty]) -> bool {
        let item = &self.items.functions[function];
        let scope = self.items.scope_of(item, &mut |_, _, _| Ty::unknown());
        let declared = parameters(item.node).skip(usize::from(has_receiver(item.node)));
        declared.zip(arguments).all(|(parameter, given)| {
            let declared = self.parameter_type(parameter, &scope);
            let may_coerce = matches!((&declared.kind, &given.kind), (Kind::Ref(_), Kind::Ref(_)))
                && !matches!(given.peeled().kind, Kind::Adt(adt) if self.items.library_name(adt).is_none());
            may_coerce || may_equal(&declared, given)
        })
    }

    fn fit(&self, function: &Item<'a>, ty: &Ty) -> Option<Fit> {
        let id = function.owner?;
        let owner = &self.items.owners[id];
        let bounded_by = |name: &str| {
            matches!(&ty.kind, Kind::Abstract(bounds)
            if bounds.traits.iter().any(|id| self.items.owners[*id].name() == name))
        };
        if owner.node.kind == "trait_item" {
            let applies = bounded_by(owner.name()) || self.items.implements(ty, owner.name());
            let is_hidden = !self.items.is_library(owner.module)
                && self.items.veiled.functions.contains(function.name());
            return (applies && !is_hidden && function.node.has("block")).then_some(Fit::Default);
        }
        let written = owner.node.field_text("type");
        let fit = if owner.trait_name().is_some() { Fit::Trait } else { Fit::Inherent };
        if generic_names(owner.node).any(|name| name == written) {
            let is_seen = !ty.is_unknown() && !matches!(ty.kind, Kind::Foreign(_) | Kind::Iter);
            return is_seen.then_some(Fit::Blanket);
        }
        let own = self.items.self_type(id);
        let is_alias = self.items.is_library(owner.module)
            && match written {
                "AnyInt" => ty.is_int(),
                "AnyFloat" => ty.is_float(),
                _ => owner.attribute("also").is_some_and(|also| {
                    also.list("arguments").any(|name| self.is_named(ty, name.text()))
                }),
            };
        let is_same = !ty.is_unknown() && same_head(&own, ty) && may_equal(&own, ty);
        (is_alias || is_same || owner.trait_name().is_some_and(bounded_by)).then_some(fit)
    }

    /// Other crates can implement a library's public trait, and a macro can implement any.
    fn note_open_trait(&mut self, receiver: &Ty, functions: &[FnId], node: &'a Node) {
        let Kind::Abstract(bounds) = &receiver.kind else { return };
        let items = self.items;
        let function = &items.functions[functions[0]];
        let is_open = |declared: &&Item| {
            let root = &items.modules[items.modules[declared.module].root];
            let mut macros = root.macros.values().flatten();
            let is_program = root.defs.contains_key("main")
                && !items.files[root.file as usize].ends_with("lib.rs");
            !is_program
                && declared
                    .node
                    .child("visibility_modifier")
                    .is_some_and(|scope| scope.text() == "pub")
                || macros.any(|definition| definition.text().contains(declared.name()))
                || items.veiled.implemented.contains(declared.name())
        };
        let open = bounds.traits.iter().map(|id| &items.owners[*id]).find(is_open);
        if let Some(open) = open.filter(|_| !items.is_library(function.module)) {
            let (name, method) = (open.name(), function.name());
            self.assume(
                format!("no unseen implementation of {name}::{method}() has side effects"),
                node,
            );
        }
    }
}
