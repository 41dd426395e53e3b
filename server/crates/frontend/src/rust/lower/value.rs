//! What an expression stands for while its function is being lowered.

use std::rc::Rc;
use std::sync::Arc;

use looplens_ir::{BinaryOp, Comparison, Expr, Field, IntType, Place, ValueType};

use super::closure::Closure;
use super::stream::Stream;
use crate::rust::syntax::Node;
use crate::rust::types::{Kind, Ty};

pub(super) const INDEX: ValueType = ValueType::Int(IntType::INDEX);

#[derive(Clone)]
pub(super) enum Value<'a> {
    /// Its reads have not been emitted yet, so it must be used or discarded.
    Computed(Expr, Ty),
    Place(Location<'a>),
    /// A place of a slice type.
    Slice(View<'a>),
    /// A reference, mutable or not, whose target is followed.
    Borrow(Rc<Value<'a>>, bool),
    /// A tuple or a struct, by its fields.
    Record(Ty, Rc<[(String, Value<'a>)]>),
    Closure(Rc<Closure<'a>>),
    Stream(Rc<Stream<'a>>),
}

#[derive(Clone)]
pub(super) struct Location<'a> {
    pub place: Place,
    pub ty: Ty,
    pub via: Via<'a>,
}

#[derive(Clone)]
pub(super) struct View<'a> {
    /// A pointer to the first element.
    pub first: Expr,
    pub length: Expr,
    pub element: Ty,
    pub via: Via<'a>,
}

/// How the text reaches some memory.
#[derive(Clone, Copy)]
pub(super) struct Via<'a> {
    pub node: &'a Node,
    pub mutable: bool,
    /// The mention of a variable that the path starts from.
    pub mention: Option<usize>,
}

impl<'a> Value<'a> {
    pub fn unknown(ty: Ty) -> Self {
        Self::derived(ty, Vec::new())
    }

    /// Some value that is computed from the operands.
    pub fn derived(ty: Ty, operands: Vec<Expr>) -> Self {
        Self::Computed(Expr::Unknown(ty.value_type(), operands), ty)
    }

    pub fn tuple(parts: Vec<Self>) -> Self {
        let fields = parts.into_iter().enumerate().map(|(index, part)| (index.to_string(), part));
        Self::Record(Ty::unit(), fields.collect())
    }

    pub fn part_count(&self) -> usize {
        1 + match self {
            Self::Record(_, fields) => fields.iter().map(|(_, part)| part.part_count()).sum(),
            Self::Borrow(target, _) => target.part_count(),
            _ => 0,
        }
    }

    pub fn unit() -> Self {
        Self::tuple(Vec::new())
    }

    pub fn never() -> Self {
        Self::Computed(Expr::Int(0), Kind::Never.into())
    }

    pub fn boolean(condition: Expr) -> Self {
        Self::Computed(condition, Kind::Bool.into())
    }

    pub fn shared(self) -> Self {
        Self::Borrow(Rc::new(self), false)
    }

    pub fn via(&self) -> Option<Via<'a>> {
        match self {
            Self::Place(Location { via, .. }) | Self::Slice(View { via, .. }) => Some(*via),
            Self::Borrow(target, _) => target.via(),
            _ => None,
        }
    }

    pub fn is_mutable(&self) -> bool {
        self.via().is_none_or(|via| via.mutable)
    }

    /// The same value, reached in another way.
    pub fn reached(mut self, change: &impl Fn(&mut Via<'a>)) -> Self {
        match &mut self {
            Self::Place(Location { via, .. }) | Self::Slice(View { via, .. }) => change(via),
            Self::Borrow(target, _) => *target = Rc::new((**target).clone().reached(change)),
            Self::Record(_, fields) => {
                let changed =
                    fields.iter().cloned().map(|(name, part)| (name, part.reached(change)));
                *fields = changed.collect();
            }
            _ => {}
        }
        self
    }

    pub fn at(self, node: &'a Node) -> Self {
        self.reached(&|via| via.node = node)
    }
}

impl<'a> Location<'a> {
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
        Self {
            place: self.place.clone().owned(looplens_ir::ObjectType::Unstated),
            ty,
            via: self.via,
        }
    }
}

impl<'a> View<'a> {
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

    pub fn element(&self, index: Expr) -> Location<'a> {
        let place = match self.pointer(index) {
            Expr::AddressOf(place) => *place,
            pointer => Place::deref(pointer),
        };
        Location { place, ty: self.element.clone(), via: self.via }
    }
}

/// An operation on integers, worked out where both are constants.
pub(super) fn fold(op: BinaryOp, ty: ValueType, left: Expr, right: Expr) -> Expr {
    let folded = match (op, &left, &right) {
        (BinaryOp::Add, Expr::Int(0), _) | (BinaryOp::Multiply, Expr::Int(1), _) => return right,
        (BinaryOp::Add | BinaryOp::Subtract, _, Expr::Int(0)) => return left,
        (_, &Expr::Int(a), &Expr::Int(b)) => match op {
            BinaryOp::Add => a.checked_add(b),
            BinaryOp::Subtract => a.checked_sub(b),
            BinaryOp::Multiply => a.checked_mul(b),
            BinaryOp::Divide => a.checked_div(b),
            BinaryOp::Min => Some(a.min(b)),
            BinaryOp::Max => Some(a.max(b)),
            BinaryOp::ShiftLeft if (0..64).contains(&b) => a.checked_mul(1 << b),
            BinaryOp::ShiftRight if (0..64).contains(&b) => Some(a >> b),
            _ => None,
        },
        _ => None,
    };
    let fits = |value: &i128| matches!(ty, ValueType::Int(int) if (int.range().0..=int.range().1).contains(value));
    folded.filter(fits).map_or_else(|| Expr::binary(op, ty, left, right), Expr::Int)
}

pub(super) fn add(left: Expr, right: Expr) -> Expr {
    fold(BinaryOp::Add, INDEX, left, right)
}

pub(super) fn subtract(left: Expr, right: Expr) -> Expr {
    fold(BinaryOp::Subtract, INDEX, left, right)
}

pub(super) fn less(left: Expr, right: Expr) -> Expr {
    Expr::compare(Comparison::Less, INDEX, left, right)
}

pub(super) fn both(left: Expr, right: Expr) -> Expr {
    match (left, right) {
        (Expr::Int(1), other) | (other, Expr::Int(1)) => other,
        (left, right) => Expr::binary(BinaryOp::And, ValueType::Bool, left, right),
    }
}
