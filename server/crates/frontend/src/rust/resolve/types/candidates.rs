//! The functions of one name that a type has, and which of them hide the others.

use std::rc::Rc;

use super::TypeResolver;
use super::infer::{Inference, may_equal, same_head};
use super::ty::{Ty, TyKind};
use crate::rust::resolve::items::{FnId, ItemData, OwnerId, TraitId, is_standard};
use crate::rust::syntax::{Syntax, generic_names, has_receiver, parameters};

/// How well an `impl` or a trait suits a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    Inherent,
    /// In an `impl` of a trait, or the trait's default body.
    Trait,
    /// In one of the crate's `impl` blocks for any type.
    Blanket,
    /// The model of a standard trait, which stands for the library's and for a derived one.
    Fallback,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub function: FnId,
    pub priority: Priority,
    /// It applies in each build, and so hides those that come after it.
    pub is_sure: bool,
    /// Its trait bounds a parameter of the inlined function that makes the call. If the receiver
    /// was of that parameter, this is the one that is meant, whatever else its type has.
    pub is_bound: bool,
}

/// Where a call's function must come from.
#[derive(Clone, Copy)]
pub enum Provider<'c> {
    Any,
    /// One of the library's traits, as for an operator.
    Library,
    /// One of the traits that its path names.
    Named(&'c [TraitId]),
}

/// The name in a call, and the types of the arguments that follow its receiver, if it has one.
#[derive(Clone, Copy)]
pub struct CallShape<'c> {
    pub name: &'c str,
    pub arguments: &'c [Ty],
    pub inference: &'c Inference,
    pub provider: Provider<'c>,
    /// The function whose text has the call.
    pub caller: FnId,
    /// Real types stand for the caller's generic parameters.
    pub is_inlined: bool,
}

impl<'a> TypeResolver<'a> {
    pub(super) fn candidates(&self, ty: &Ty, is_method: bool, call: CallShape) -> Vec<Candidate> {
        let fitting = self.items.methods(call.name).iter().filter(|id| {
            let function = &self.items[**id];
            !self.is_of_other_type(function, ty) && has_shape(function, is_method, call)
        });
        let mut found = Vec::from_iter(fitting.filter_map(|id| self.candidate(*id, ty, call)));
        // Several implementations of one trait differ in the types of their arguments.
        let accepts =
            |it: &Candidate| it.priority != Priority::Trait || self.accepts(it.function, call);
        if found.iter().any(accepts) {
            found.retain(accepts);
        }
        found
    }

    /// The methods that take `self` in an `impl` for a reference to the type.
    pub(super) fn candidates_for_reference(
        &self,
        ty: &Ty,
        mutable: bool,
        call: CallShape,
    ) -> Vec<Candidate> {
        let fitting = self.items.methods(call.name).iter().filter(|id| {
            let function = &self.items[**id];
            function.owner.is_some_and(|owner| self.self_type(owner).mutability() == Some(mutable))
                && has_shape(function, true, call)
                && self.borrow_of(**id).is_none()
        });
        fitting.filter_map(|id| self.candidate(*id, &ty.clone().reference(mutable), call)).collect()
    }

    fn candidate(&self, id: FnId, ty: &Ty, call: CallShape) -> Option<Candidate> {
        let function = &self.items[id];
        let (owner_id, owner) = (function.owner?, self.items.owner_of(function)?);
        let priority = self.priority(function, owner_id, ty)?;
        let is_bound = call.is_inlined
            && owner.is_of_trait()
            && self.bounding_traits(call.caller).iter().any(|it| owner.traits.contains(it));
        let is_library =
            |traits: &[TraitId]| traits.iter().any(|it| matches!(it, TraitId::Library(_)));
        let is_provided = match call.provider {
            Provider::Any => is_bound || ty.is_abstract() || self.is_in_scope(owner, call.caller),
            Provider::Library => owner.is_model || is_library(&owner.traits),
            Provider::Named(traits) if owner.is_model => is_library(traits),
            Provider::Named(traits) => traits.iter().any(|it| owner.traits.contains(it)),
        };
        let is_reachable = function.is_model
            || function.is_public()
            || owner.is_of_trait()
            || self
                .items
                .is_within(self.items[call.caller].module, self.items.enclosing(function.module));
        // An `impl Grid<f64>` may not be for a `Grid` whose argument is unknown.
        let is_narrower = !function.is_model
            && owner.node.kind == Syntax::ImplItem
            && self.self_type(owner_id).args.iter().zip(&*ty.args).any(|(own, given)| {
                !own.is_unknown() && (given.is_unknown() || given.is_abstract())
            });
        let is_sure = !function.is_configured && !is_narrower && priority != Priority::Blanket;
        (is_provided && is_reachable).then_some(Candidate {
            function: id,
            priority,
            is_sure,
            is_bound,
        })
    }

    /// Leaves out each that a sure one comes before. A generic type may be any that has the trait.
    pub(super) fn unhidden(&self, all: Vec<Candidate>, ty: &Ty, call: CallShape) -> Vec<Candidate> {
        let traits =
            |it: &Candidate| self.items.owner_of(&self.items[it.function]).map(|it| &it.traits);
        let hides = |first: &Candidate, other: &Candidate| match other.priority {
            _ if !first.is_sure || first.priority >= other.priority => false,
            Priority::Fallback => true,
            _ if ty.is_abstract() => false,
            _ if first.priority == Priority::Inherent => {
                !(other.is_bound && matches!(call.provider, Provider::Any))
            }
            _ => traits(first) == traits(other),
        };
        let mut kept = all.clone();
        kept.retain(|other| !all.iter().any(|first| hides(first, other)));
        kept.sort_by_key(|it| it.priority);
        kept
    }

    /// One of the crate's traits in scope has such a method, and may be implemented for any of the
    /// library's iterators.
    pub fn has_iterator_extension(&self, call: CallShape) -> bool {
        let is_wide = |id: &OwnerId| match &self.self_type(*id).peeled() {
            Ty { kind: TyKind::Foreign(path), .. } => is_standard(path),
            ty => ty.is_unknown(),
        };
        self.items.methods(call.name).iter().map(|id| &self.items[*id]).any(|function| {
            let owner = self.items.owner_of(function).filter(|_| has_shape(function, true, call));
            owner.filter(|it| self.is_in_scope(it, call.caller)).is_some_and(|owner| {
                let own = owner.traits.iter().filter(|it| matches!(it, TraitId::Own(_)));
                own.flat_map(|it| self.items.implementations_of(it)).any(is_wide)
            })
        })
    }

    /// A method of one of the crate's traits can be called only where that trait is in scope.
    fn is_in_scope(&self, owner: &ItemData<'a>, caller: FnId) -> bool {
        let around = self.items.owner_of(&self.items[caller]);
        let is_seen = |it: &TraitId| match it {
            TraitId::Own(id) => {
                around.is_some_and(|around| around.traits.contains(it))
                    || self.items.is_in_scope(self.items.body_module(caller), *id)
            }
            TraitId::Library(_) => true,
        };
        !owner.is_of_trait() || owner.traits.iter().any(is_seen)
    }

    /// The traits that the function asks of its generic parameters, with their supertraits.
    fn bounding_traits(&self, function: FnId) -> Rc<[TraitId]> {
        let find = || {
            let (item, mut traits) = (&self.items[function], Vec::new());
            let scope = self.abstract_scope(item);
            let given = parameters(item.node).map(|it| self.parameter_type(it, &scope));
            for ty in given.chain(scope.generics.iter().map(|(_, ty)| ty.clone())) {
                ty.any(&mut |part| {
                    if let TyKind::Abstract(bounds) = &part.kind {
                        traits.extend(bounds.traits.iter().copied().map(TraitId::Own));
                        traits.extend(bounds.names.iter().cloned().map(TraitId::Library));
                    }
                    false
                });
            }
            traits.into()
        };
        self.bounding_traits.borrow_mut().entry(function).or_insert_with(find).clone()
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
            let may_deref =
                !self.is_own(&given.peeled()) || self.deref_type(&given.peeled()).is_some();
            declared.is_reference() && given.is_reference() && may_deref
                || may_equal(&declared, given)
        })
    }

    /// `None` if the function's `impl` or trait does not apply to the type.
    fn priority(&self, function: &ItemData<'a>, id: OwnerId, ty: &Ty) -> Option<Priority> {
        if self.items[id].node.kind == Syntax::ImplItem {
            return self.priority_of_impl(id, ty);
        }
        if !function.node.has(Syntax::Block) {
            return None;
        }
        let overrides = |block: OwnerId| {
            let mut functions =
                self.items.methods(function.name()).iter().map(|it| &self.items[*it]);
            let is_always = |it: &ItemData| !it.attributes.iter().any(|it| it.is_condition());
            functions.any(|it| it.owner == Some(block) && is_always(it))
        };
        let blocks = self.items.implementations_of(&TraitId::Own(id)).iter();
        let inheriting =
            blocks.filter_map(|it| self.priority_of_impl(*it, ty).filter(|_| !overrides(*it)));
        self.is_bounded_by(id, ty).then_some(Priority::Trait).or(inheriting.min())
    }

    fn priority_of_impl(&self, id: OwnerId, ty: &Ty) -> Option<Priority> {
        let owner = &self.items[id];
        let written = owner.node.field_text("type");
        if generic_names(owner.node).any(|name| name == written) {
            let is_seen = !ty.is_unknown() && !matches!(ty.kind, TyKind::Foreign(_) | TyKind::Iter);
            return is_seen.then_some(if owner.is_model {
                Priority::Fallback
            } else {
                Priority::Blanket
            });
        }
        let is_alias = owner.is_model
            && match written {
                "AnyInt" => ty.is_int(),
                "AnyFloat" => ty.is_float(),
                _ => owner.aliases().any(|name| self.is_named(ty, name)),
            };
        let fit = if owner.is_of_trait() { Priority::Trait } else { Priority::Inherent };
        (is_alias || self.is_for(id, ty) || self.is_bounded_by(id, ty)).then_some(fit)
    }

    /// The `impl` may be for just this type.
    pub(super) fn is_for(&self, id: OwnerId, ty: &Ty) -> bool {
        let own = self.self_type(id);
        let may_match = own.mutability() == ty.mutability() && same_head(&own, ty);
        !ty.is_unknown() && may_match && may_equal(&own, ty)
    }

    /// The type is generic, and has the trait that this is or implements.
    fn is_bounded_by(&self, owner: OwnerId, ty: &Ty) -> bool {
        let TyKind::Abstract(bounds) = &ty.kind else { return false };
        bounds.traits.iter().any(|id| self.items[owner].traits.contains(&TraitId::Own(*id)))
    }
}

fn has_shape(function: &ItemData, is_method: bool, call: CallShape) -> bool {
    has_receiver(function.node) == is_method
        && parameters(function.node).count() == call.arguments.len() + usize::from(is_method)
}
