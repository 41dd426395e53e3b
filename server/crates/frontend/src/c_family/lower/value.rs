//! The result of an expression, before it is known whether it will be read, written or bound.

use std::rc::Rc;

use looplens_ir::{self as ir, Access, Expr, Name, Place, Site, ValueType, VariableId};

use super::constants::constant;
use crate::c_family::resolve::CallArgument;
use crate::c_family::types::{CHAR, DeclId, INT, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

#[derive(Clone)]
pub enum Repr {
    Place(Place),
    Value(Expr),
    /// An integer constant that also has an address.
    Constant(Place, i128),
    Functions(Vec<DeclId>),
}

/// Where a value was written, and how.
#[derive(Clone, Default)]
pub struct Excerpt {
    pub site: Site,
    pub text: Name,
}

/// An expression's result. Its type is never a reference.
#[derive(Clone)]
pub struct CValue {
    pub ty: Type,
    pub repr: Repr,
    pub at: Excerpt,
    /// It is about to expire, so it may be moved from.
    pub is_expiring: bool,
    pub selection: Option<Selection>,
}

/// `?:` and `std::max` give one of their operands itself. It is read as a value, but a reference
/// binds to the operand.
#[derive(Clone)]
pub enum Selection {
    Between(Rc<[CValue; 2]>),
    /// An operand's address comes from code that runs only if it is chosen.
    Computed,
}

impl Excerpt {
    pub fn place(&self, place: Place, ty: Type) -> CValue {
        CValue {
            ty,
            repr: Repr::Place(place),
            at: self.clone(),
            is_expiring: false,
            selection: None,
        }
    }

    pub fn value(&self, value: Expr, ty: impl Into<Type>) -> CValue {
        let repr = Repr::Value(value);
        CValue { ty: ty.into(), repr, at: self.clone(), is_expiring: true, selection: None }
    }

    pub fn int(&self, value: i128) -> CValue {
        self.value(Expr::Int(value), INT)
    }

    pub fn null(&self) -> CValue {
        self.value(Expr::Int(0), Type::void_pointer())
    }

    /// A string literal, or a name that stands for one.
    pub fn string(&self) -> CValue {
        let ty = Type { is_const: true, ..CHAR.into() }.pointer();
        self.value(Expr::Literal(self.text.clone()), ty)
    }

    /// Also for a result that a model leaves out.
    pub fn void(&self) -> CValue {
        self.value(any_value(ValueType::Whole), Kind::Void)
    }

    pub fn access(&self, place: Place, ty: ValueType) -> Access {
        Access { place, ty, site: self.site, text: self.text.clone() }
    }
}

impl CValue {
    pub fn has_address(&self) -> bool {
        self.selection.is_some() || matches!(self.repr, Repr::Place(_) | Repr::Constant(..))
    }

    pub fn place(&self) -> Result<Place> {
        match &self.repr {
            Repr::Place(place) | Repr::Constant(place, _) => Ok(place.clone()),
            _ => unsupported(format!("uses {} in a way that is not understood", self.at.text)),
        }
    }

    pub fn address(&self) -> Result<Expr> {
        self.place().map(Expr::address_of)
    }

    /// An access to all of it, whatever its type.
    pub fn whole(&self) -> Result<Access> {
        Ok(self.at.access(self.place()?, ValueType::Whole))
    }

    /// The variable that it is the whole of.
    pub fn variable(&self) -> Option<VariableId> {
        if let Ok(Place::Variable(id)) = self.place() { Some(id) } else { None }
    }

    pub fn expiring(&self, is_expiring: bool) -> CValue {
        CValue { is_expiring, ..self.clone() }
    }

    /// An element of a `vector<bool>` that can be changed, to which even a plain `auto` refers.
    pub fn is_packed_bit(&self) -> bool {
        !self.ty.is_const
            && matches!(&self.repr, Repr::Place(Place::Part(_, why)) if &**why == PACKED_BITS)
    }

    /// An iterator, or a reference, may lead to one too.
    pub fn may_be_packed_bit(&self) -> bool {
        self.is_packed_bit()
            || self.ty == Kind::Bool.into() && matches!(self.repr, Repr::Place(Place::Deref(_)))
    }

    pub fn as_argument(&self) -> CallArgument {
        let is_zero = match &self.repr {
            Repr::Value(value) if self.ty.is_integer() => constant(value) == Some(0),
            repr => matches!(repr, Repr::Value(Expr::Int(0))),
        };
        let (ty, may_be_packed_bit) = (self.ty.clone(), self.may_be_packed_bit());
        CallArgument { ty, is_expiring: self.is_expiring, is_zero, may_be_packed_bit }
    }
}

pub const PACKED_BITS: &str = "vector<bool> packs its elements into shared words";

/// `*pointer`, which for `*&x` is `x`.
pub fn deref(pointer: Expr) -> Place {
    if let Expr::AddressOf(place) = pointer { *place } else { Place::deref(pointer) }
}

/// A value that is not known, and that reads nothing.
pub fn any_value(ty: ValueType) -> Expr {
    Expr::Unknown(ty, Vec::new())
}

/// Some node of the expression or place passes the test.
pub fn has_node(root: ir::Node, test: impl Fn(ir::Node) -> bool) -> bool {
    let mut found = false;
    root.walk(&mut |node| found |= test(node));
    found
}

pub fn variables_in(root: ir::Node) -> Vec<VariableId> {
    let mut found = Vec::new();
    root.walk(&mut |node| {
        if let ir::Node::Place(Place::Variable(id)) = node {
            found.push(*id);
        }
    });
    found
}
