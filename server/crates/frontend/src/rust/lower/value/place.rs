//! Values that are in memory.

use std::sync::Arc;

use looplens_ir::{Expr, Field, ObjectType, Place, VariableId};

use super::terms::add;
use crate::rust::resolve::Ty;
use crate::rust::syntax::Ast;

/// A place of the IR, with its type in Rust.
#[derive(Clone)]
pub struct Lvalue<'a> {
    pub place: Place,
    pub ty: Ty,
    pub via: Provenance<'a>,
}

/// Consecutive elements of an array or a container.
#[derive(Clone)]
pub struct SliceView<'a> {
    /// A pointer to the first element.
    pub first: Expr,
    pub length: Expr,
    pub element: Ty,
    pub via: Provenance<'a>,
}

/// How the text reaches some memory.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    pub node: &'a Ast,
    pub mutable: bool,
    /// The mention of a variable that the path starts from.
    pub mention: Option<usize>,
}

impl<'a> Lvalue<'a> {
    /// A variable that no mention leads to.
    pub fn variable(id: VariableId, ty: Ty, node: &'a Ast, mutable: bool) -> Self {
        Self { place: Place::Variable(id), ty, via: Provenance { node, mutable, mention: None } }
    }

    /// Another place, which the text reaches in the same way.
    pub fn at(&self, place: Place, ty: Ty) -> Self {
        Self { place, ty, via: self.via }
    }

    pub fn field(&self, name: &str, ty: Ty) -> Self {
        self.field_of(None, name, ty)
    }

    /// A field of a record of about this many bytes.
    pub fn field_of(&self, owner_bytes: Option<u64>, name: &str, ty: Ty) -> Self {
        let field = Field {
            owner: "".into(),
            name: name.into(),
            public_spelling: Some(name.into()),
            is_length: name == "len()",
            elements: None,
            owner_bytes,
        };
        Self { place: self.place.clone().field(Arc::new(field)), ty, via: self.via }
    }

    /// What a box, a container or a stored reference leads to.
    pub fn target(&self, ty: Ty) -> Self {
        Self { place: self.place.clone().owned(ObjectType::Unstated), ty, via: self.via }
    }
}

impl<'a> SliceView<'a> {
    pub fn pointer(&self, index: Expr) -> Expr {
        match self.first.clone() {
            Expr::AddressOf(first) => match *first {
                Place::Element(array, start) => Expr::address_of(array.element(add(*start, index))),
                other => Expr::address_of(other).offset(index),
            },
            Expr::Offset(base, start) => base.offset(add(*start, index)),
            first => first.offset(index),
        }
    }

    pub fn element(&self, index: Expr) -> Lvalue<'a> {
        let place = match self.pointer(index) {
            Expr::AddressOf(place) => *place,
            pointer => Place::deref(pointer),
        };
        Lvalue { place, ty: self.element.clone(), via: self.via }
    }
}
