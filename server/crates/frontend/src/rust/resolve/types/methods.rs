//! Finds the function that a method call, an operator or `Type::name` means.
//!
//! The compiler dereferences the receiver step by step, and tries each type as it is, then with
//! `&` and then with `&mut`. The first method that takes such a `self` wins, and among those an
//! inherent one. For `v.first()` with `v: &Vec<f64>`, the steps are `&Vec<f64>`, `Vec<f64>` and
//! `[f64]`. The slice's `first(&self)` fits the third with `&`. That of an `impl Ext for Vec<f64>`
//! would fit the first as it is, and so would win wherever `Ext` is in scope.

use super::TypeResolver;
use super::candidates::{CallShape, Candidate, Priority, Provider};
use super::ty::{Ty, TyKind};
use crate::rust::resolve::items::{FnId, TraitId};
use crate::rust::syntax::{Syntax, parameters};

/// The functions that a method call may mean, and how its receiver becomes their `self`.
pub struct FoundMethod {
    pub derefs: usize,
    /// They are of an `impl` for a reference, mutable or not, which the call takes.
    pub autoref: Option<bool>,
    pub functions: Vec<FnId>,
}

/// Which function is meant hangs on something that cannot be seen.
pub struct Ambiguous;

/// A candidate at one step of the receiver.
#[derive(Clone, Copy)]
struct Fit {
    candidate: Candidate,
    derefs: usize,
    autoref: Option<bool>,
    /// When the compiler would try it: the step, and the borrow of that step's type.
    turn: (usize, Option<bool>),
}

/// The methods of `Iterator` that take `self`, and whose names a type may well use for its own.
const DRAINING: [&str; 12] = [
    "count", "last", "sum", "product", "min", "max", "take", "skip", "map", "filter", "fold",
    "for_each",
];

/// The library's inherent methods that have no model under their own type's name.
fn is_unlisted_method(ty: &Ty, standard_name: Option<&str>, name: &str) -> bool {
    let has_length = matches!(ty.kind, TyKind::Slice)
        || matches!(standard_name, Some("Vec" | "VecDeque" | "String"));
    match name {
        "len" | "is_empty" | "as_slice" | "as_mut_slice" | "as_str" | "as_bytes" => has_length,
        "iter" | "iter_mut" | "chunks" | "chunks_mut" | "windows" if ty.kind == TyKind::Slice => {
            true
        }
        "iter" | "iter_mut" => standard_name.is_some_and(|it| it != "Vec" && !ty.is_scalar()),
        "min" | "max" => ty.is_float(),
        _ => name.starts_with("wrapping_") && ty.is_int(),
    }
}

impl<'a> TypeResolver<'a> {
    pub fn find_method(
        &self,
        receiver: Ty,
        call: CallShape,
    ) -> Result<Option<FoundMethod>, Ambiguous> {
        let steps = Vec::from_iter(self.autoderef(receiver));
        let fits = self.fits(&steps, call);
        let first = self.first_fit(&fits, call);
        let mut earlier = steps[..first.map_or(steps.len() - 1, |fit| fit.derefs)].iter();
        if earlier.any(|ty| self.may_have_unseen_method(ty, call.name)) {
            return Err(Ambiguous);
        }
        let Some(first) = first else { return Ok(None) };
        let is_alike = |fit: &Fit| {
            let borrow = |fit: &Fit| self.borrow_of(fit.candidate.function);
            (fit.derefs, fit.autoref, borrow(fit)) == (first.derefs, first.autoref, borrow(first))
        };
        let (alike, others): (Vec<Fit>, Vec<Fit>) = fits.iter().partition(|fit| is_alike(fit));
        let ty = &steps[first.derefs];
        let chosen = self.unhidden(alike.iter().map(|fit| fit.candidate).collect(), ty, call);
        let is_rival = |other: &Fit| match other.candidate {
            Candidate { is_bound: true, .. } if !chosen.iter().any(|it| it.is_bound) => true,
            Candidate { priority: Priority::Fallback, .. } => false,
            Candidate { priority: Priority::Blanket, function, .. } => {
                other.turn < first.turn && chosen.iter().all(|it| it.function != function)
            }
            _ => {
                first.candidate.priority != Priority::Fallback
                    && !chosen.iter().any(|it| it.is_sure)
            }
        };
        // `Iterator`'s own methods take the iterator as it is, and so come before a borrow of it.
        let is_drained = first.turn.1.is_some()
            && DRAINING.contains(&call.name)
            && self.implements(ty, "Iterator");
        if is_drained || others.iter().any(is_rival) {
            return Err(Ambiguous);
        }
        let functions = chosen.into_iter().map(|it| it.function).collect();
        Ok(Some(FoundMethod { derefs: first.derefs, autoref: first.autoref, functions }))
    }

    fn fits(&self, steps: &[Ty], call: CallShape) -> Vec<Fit> {
        let mut fits = Vec::new();
        for (derefs, ty) in steps.iter().enumerate() {
            let referred = derefs.checked_sub(1).and_then(|step| steps[step].mutability());
            let is_taken = is_unlisted_method(ty, self.standard_name(ty), call.name)
                && matches!(call.provider, Provider::Any);
            for candidate in self.candidates(ty, true, call) {
                let turn = match self.borrow_of(candidate.function) {
                    borrow if borrow.is_some() && borrow == referred => (derefs - 1, None),
                    borrow => (derefs, borrow),
                };
                let is_own = !self.items[candidate.function].is_model;
                let is_lost = is_taken && is_own && !candidate.is_bound;
                let is_vague = candidate.priority >= Priority::Blanket && ty.is_reference();
                if !is_lost && !is_vague {
                    fits.push(Fit { candidate, derefs, autoref: None, turn });
                }
            }
            for mutable in [false, true].into_iter().filter(|it| referred != Some(*it)) {
                let found = self.candidates_for_reference(ty, mutable, call).into_iter();
                let (autoref, turn) = (Some(mutable), (derefs, Some(mutable)));
                fits.extend(found.map(|candidate| Fit { candidate, derefs, autoref, turn }));
            }
        }
        fits
    }

    /// An `impl` for any type may have bounds that the type does not meet, so it counts only where
    /// nothing else fits. But nearly all that can be dereferenced can be cloned too.
    fn first_fit<'f>(&self, fits: &'f [Fit], call: CallShape) -> Option<&'f Fit> {
        let (vague, exact): (Vec<&Fit>, Vec<&Fit>) =
            fits.iter().partition(|fit| fit.candidate.priority >= Priority::Blanket);
        let vague = vague.into_iter().min_by_key(|fit| (fit.derefs, fit.candidate.priority));
        let last = vague.filter(|_| call.name == "clone").map_or(usize::MAX, |fit| fit.derefs);
        let exact = exact.into_iter().filter(|fit| fit.derefs <= last);
        exact.min_by_key(|fit| (fit.turn, fit.candidate.priority)).or(vague)
    }

    /// A macro that was not expanded may give the type a method of this name.
    pub fn may_have_unseen_method(&self, ty: &Ty, name: &str) -> bool {
        let unseen = self.items.unseen();
        matches!(ty.kind, TyKind::Adt(adt) if unseen.may_add_method(self.items[adt].name(), name))
    }

    /// How a method borrows its `self`: mutably or not, or else not at all.
    pub fn borrow_of(&self, method: FnId) -> Option<bool> {
        let first = parameters(self.items[method].node).next()?;
        let reference = first.field("type").unwrap_or(first);
        reference.has_token("&").then(|| reference.is_mut())
    }

    /// The functions of the library's traits that the crate implements for just this type.
    pub fn operator_functions(&self, left: &Ty, call: CallShape) -> Vec<FnId> {
        let call = CallShape { provider: Provider::Library, ..call };
        let found = self.unhidden(self.candidates(left, true, call), left, call).into_iter();
        found.map(|it| it.function).filter(|id| !self.items[*id].is_model).collect()
    }

    /// For `Type::name(..)`, whose first argument may be a receiver.
    pub fn associated_functions(&self, owner: &Ty, call: CallShape) -> Vec<FnId> {
        let mut found = self.candidates(owner, false, call);
        if let Some(arguments) = call.arguments.get(1..) {
            found.extend(self.candidates(owner, true, CallShape { arguments, ..call }));
        }
        self.unhidden(found, owner, call).into_iter().map(|it| it.function).collect()
    }

    /// Decides between a user's `Index` and `IndexMut` before the receiver's type is known.
    pub fn may_take_mut(&self, name: &str) -> bool {
        let takes_mut = |id: &FnId| self.borrow_of(*id) == Some(true);
        name.ends_with("_mut") || self.items.methods(name).iter().any(takes_mut)
    }

    /// The result of a method of one of the library's traits, which the crate implements for one
    /// of its own types.
    pub fn method_result(&self, ty: &Ty, name: &str) -> Option<Ty> {
        let TyKind::Adt(_) = ty.kind else { return None };
        let mut functions = self.items.methods(name).iter().map(|id| &self.items[*id]);
        let function = functions.find(|function| {
            function.owner.is_some_and(|id| {
                let owner = &self.items[id];
                owner.node.kind == Syntax::ImplItem
                    && owner.traits.iter().any(|it| matches!(it, TraitId::Library(_)))
                    && self.is_for(id, ty)
            })
        })?;
        let mut args = ty.args.iter().cloned();
        let scope = self.scope_of(function, &mut |_, _, _| args.next().unwrap_or_else(Ty::unknown));
        Some(self.result_type(function.node, &scope))
    }
}
