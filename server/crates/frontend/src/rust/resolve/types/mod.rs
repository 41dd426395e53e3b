//! Types: those that the text spells, what their values hold, and which methods and traits they
//! have.

mod annotations;
mod candidates;
mod coercion;
mod contents;
mod footprint;
mod infer;
mod methods;
mod traits;
mod ty;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::items::{AdtId, Def, FnId, ItemIndex, LIBRARY, Mark, OwnerId, TraitId};
pub use annotations::TypeScope;
pub use candidates::{CallShape, Provider};
pub use contents::Constructor;
pub use footprint::Dropping;
pub use infer::{Inference, same_head};
pub use methods::{Ambiguous, FoundMethod};
pub use traits::{AutoTrait, KEY_TRAITS, ThreadSafety};
pub use ty::{InferKind, TraitBounds, Ty, TyKind};

/// Answers what the declarations alone say about types.
pub struct TypeResolver<'a> {
    items: &'a ItemIndex<'a>,
    self_types: RefCell<FxHashMap<OwnerId, Ty>>,
    bounding_traits: RefCell<FxHashMap<FnId, Rc<[TraitId]>>>,
    /// Of the types without arguments.
    footprints: RefCell<FxHashMap<AdtId, (u64, bool)>>,
    longest_generic: OnceCell<u64>,
}

impl<'a> TypeResolver<'a> {
    pub fn new(items: &'a ItemIndex<'a>) -> Self {
        let (self_types, bounding_traits, footprints, longest_generic) = Default::default();
        Self { items, self_types, bounding_traits, footprints, longest_generic }
    }

    /// The type that an `impl` is for, with its parameters unknown.
    pub fn self_type(&self, owner: OwnerId) -> Ty {
        let find =
            || self.scope_of(&self.items[owner], &mut |_, _, _| Ty::unknown()).generic("Self");
        let mut known = self.self_types.borrow_mut();
        known.entry(owner).or_insert_with(|| find().unwrap_or_else(Ty::unknown)).clone()
    }

    /// The name of a primitive or modelled type, without its arguments.
    pub fn standard_name(&self, ty: &Ty) -> Option<&'a str> {
        match ty.kind {
            TyKind::Int(name) | TyKind::Float(name) => Some(name),
            TyKind::Adt(adt) => self.items.library_name(adt),
            _ => None,
        }
    }

    pub fn library_type(&self, name: &'a str, args: impl IntoIterator<Item = Ty>) -> Ty {
        match self.items.resolve(LIBRARY, &[name]).first() {
            Some(Def::Adt(adt)) => Ty::new(TyKind::Adt(*adt), args),
            _ => Ty::unknown(),
        }
    }

    pub fn is_named(&self, ty: &Ty, name: &str) -> bool {
        self.standard_name(ty) == Some(name)
    }

    /// A struct, an enum or a union whose text is at hand, and so no model.
    pub fn is_own(&self, ty: &Ty) -> bool {
        matches!(ty.kind, TyKind::Adt(adt) if !self.items[adt].is_model)
    }

    pub fn is_marked(&self, ty: &Ty, mark: Mark) -> bool {
        matches!(ty.kind, TyKind::Adt(adt) if self.items.is_marked(&self.items[adt], mark))
    }

    pub fn is_sequence(&self, ty: &Ty) -> bool {
        matches!(ty.kind, TyKind::Slice | TyKind::Array(_))
            || matches!(self.standard_name(ty), Some("Vec" | "VecDeque"))
    }
}
