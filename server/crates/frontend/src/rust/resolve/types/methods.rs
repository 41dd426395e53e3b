//! Finds the function that a method call, an operator or `Type::name` means.
//!
//! For `v.first()` with `v: &Vec<f64>`, the receiver's type is dereferenced step by step.
//! `&Vec<f64>` and `Vec<f64>` have no `first`, and `[f64]` has: the answer is that function and two
//! steps.

use super::TypeResolver;
use super::infer::{Inference, may_equal, same_head};
use super::ty::{Ty, TyKind};
use crate::rust::resolve::items::{FnId, ItemData, OwnerId};
use crate::rust::syntax::{Syntax, generic_names, has_receiver, parameters};

/// How well an `impl` or a trait suits a type. The first kind that has a candidate wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Inherent,
    Trait,
    /// The default body in a trait that the type implements.
    Default,
    Blanket,
}

/// The functions that a method call may mean, and how many dereferences of the receiver lead to
/// them.
pub struct FoundMethod {
    pub derefs: usize,
    pub functions: Vec<FnId>,
}

/// The name in a call, and the types of the arguments that follow its receiver, if it has one.
#[derive(Clone, Copy)]
pub struct CallShape<'c> {
    pub name: &'c str,
    pub arguments: &'c [Ty],
    pub inference: &'c Inference,
}

impl<'a> TypeResolver<'a> {
    pub fn find_method(&self, receiver: Ty, call: CallShape) -> Option<FoundMethod> {
        let mut blanket = None;
        for (derefs, ty) in self.autoderef(receiver).enumerate() {
            let Some((priority, functions)) = self.candidates(&ty, true, call) else { continue };
            let found = FoundMethod { derefs, functions };
            match priority {
                Priority::Blanket if ty.is_reference() => {}
                Priority::Blanket if call.name != "clone" => blanket = blanket.or(Some(found)),
                _ => return Some(found),
            }
        }
        blanket
    }

    pub fn operator_functions(&self, left: &Ty, call: CallShape) -> Vec<FnId> {
        let found = self.candidates(left, true, call).map(|(_, found)| found);
        let trait_of = |id: FnId| self.items.owner_of(&self.items[id])?.trait_name();
        found.into_iter().flatten().filter(|id| trait_of(*id).is_some()).collect()
    }

    /// For `Type::name(..)`, whose first argument may be a receiver.
    pub fn associated_functions(&self, owner: &Ty, call: CallShape) -> Vec<FnId> {
        let as_method = || {
            self.candidates(owner, true, CallShape { arguments: call.arguments.get(1..)?, ..call })
        };
        let found = self.candidates(owner, false, call).or_else(as_method);
        found.map(|(_, functions)| functions).unwrap_or_default()
    }

    /// Decides between a user's `Index` and `IndexMut` before the receiver's type is known.
    pub fn may_take_mut(&self, name: &str) -> bool {
        let takes_mut = |id: &FnId| {
            let first = parameters(self.items[*id].node).next();
            first.is_some_and(|first| first.has_token("&") && first.is_mut())
        };
        name.ends_with("_mut") || self.items.methods(name).iter().any(takes_mut)
    }

    /// The result of a method that the crate gives one of its own types.
    pub fn method_result(&self, ty: &Ty, name: &str) -> Option<Ty> {
        let TyKind::Adt(_) = ty.kind else { return None };
        let mut functions = self.items.methods(name).iter().map(|id| &self.items[*id]);
        let function =
            functions.find(|function| self.priority(function, ty) == Some(Priority::Trait))?;
        let mut args = ty.args.iter().cloned();
        let scope = self.scope_of(function, &mut |_, _, _| args.next().unwrap_or_else(Ty::unknown));
        Some(self.result_type(function.node, &scope))
    }

    fn candidates(
        &self,
        ty: &Ty,
        is_method: bool,
        call: CallShape,
    ) -> Option<(Priority, Vec<FnId>)> {
        let fitting = self.items.methods(call.name).iter().filter_map(|id| {
            let function = &self.items[*id];
            if self.is_of_other_type(function, ty) {
                return None;
            }
            let count = parameters(function.node).count();
            let has_shape = has_receiver(function.node) == is_method
                && count == call.arguments.len() + usize::from(is_method);
            Some((self.priority(function, ty).filter(|_| has_shape)?, *id))
        });
        let mut fitting: Vec<(Priority, FnId)> = fitting.collect();
        // Several implementations of one trait differ in the types of their arguments.
        let accepts =
            |(fit, id): &(Priority, FnId)| *fit != Priority::Trait || self.accepts(*id, call);
        if fitting.iter().any(accepts) {
            fitting.retain(accepts);
        }
        let best = fitting.iter().map(|(fit, _)| *fit).min()?;
        // One that some builds lack hides no other.
        let sure = fitting.iter().filter(|(_, id)| !self.is_configured(&self.items[*id]));
        let worst = sure.map(|(fit, _)| *fit).min().unwrap_or(Priority::Default).max(best);
        fitting.retain(|(fit, _)| *fit <= worst || ty.is_abstract() && *fit < Priority::Blanket);
        Some((best, fitting.into_iter().map(|(_, id)| id).collect()))
    }

    fn is_configured(&self, function: &ItemData<'a>) -> bool {
        let items = [function].into_iter().chain(self.items.owner_of(function));
        items.flat_map(|item| &item.attributes).any(|attribute| attribute.is_condition())
    }

    /// A quick test, since a large crate has a thousand methods called `new`.
    fn is_of_other_type(&self, function: &ItemData<'a>, ty: &Ty) -> bool {
        let is_own_impl = |id: &OwnerId| {
            let owner = &self.items[*id];
            owner.node.kind == Syntax::ImplItem && !owner.is_model
        };
        let own = function.owner.filter(is_own_impl).map(|id| self.self_type(id));
        !ty.is_abstract()
            && own.is_some_and(|own| matches!(own.kind, TyKind::Adt(_)) && !same_head(&own, ty))
    }

    fn accepts(&self, function: FnId, call: CallShape) -> bool {
        let item = &self.items[function];
        let scope = self.scope_of(item, &mut |_, _, _| Ty::unknown());
        let declared = parameters(item.node).skip(usize::from(has_receiver(item.node)));
        declared.zip(call.arguments).all(|(parameter, given)| {
            let declared = call.inference.resolve(&self.parameter_type(parameter, &scope));
            let may_coerce =
                declared.is_reference() && given.is_reference() && !self.is_own(&given.peeled());
            may_coerce || may_equal(&declared, given)
        })
    }

    /// `None` if the function's `impl` or trait does not apply to the type.
    fn priority(&self, function: &ItemData<'a>, ty: &Ty) -> Option<Priority> {
        let id = function.owner?;
        let owner = &self.items[id];
        let bounded_by = |name: &str| {
            matches!(&ty.kind, TyKind::Abstract(bounds)
            if bounds.traits.iter().any(|id| self.items[*id].name() == name))
        };
        if owner.node.kind == Syntax::TraitItem {
            let applies = bounded_by(owner.name()) || self.implements(ty, owner.name());
            let is_hidden =
                !owner.is_model && self.items.unseen().may_define_function(function.name());
            return (applies && !is_hidden && function.node.has(Syntax::Block))
                .then_some(Priority::Default);
        }
        let written = owner.node.field_text("type");
        let fit = if owner.trait_name().is_some() { Priority::Trait } else { Priority::Inherent };
        if generic_names(owner.node).any(|name| name == written) {
            let is_seen = !ty.is_unknown() && !matches!(ty.kind, TyKind::Foreign(_) | TyKind::Iter);
            return is_seen.then_some(Priority::Blanket);
        }
        let own = self.self_type(id);
        let is_alias = owner.is_model
            && match written {
                "AnyInt" => ty.is_int(),
                "AnyFloat" => ty.is_float(),
                _ => owner.aliases().any(|name| self.is_named(ty, name)),
            };
        let is_same = !ty.is_unknown() && same_head(&own, ty) && may_equal(&own, ty);
        (is_alias || is_same || owner.trait_name().is_some_and(bounded_by)).then_some(fit)
    }
}
