//! Places, which name memory, and expressions, which read it and change nothing.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::Serialize;

use crate::{IntType, Name, ObjectType, ReductionOp, Site, ValueType, VariableId};

#[derive(Clone, Debug, Eq, Serialize)]
pub struct Field {
    /// The type that declares it.
    pub owner: Name,
    pub name: Name,
    /// How code outside `owner` reads it, if it can: `cols`, or `cols()` for a getter.
    pub public_spelling: Option<Name>,
    /// It holds a container's length, which is neither negative nor near overflow.
    pub is_length: bool,
    /// How many elements it has, if it is an array of a known size.
    pub elements: Option<u64>,
    /// About the size of `owner`, where that is known. It serves estimates alone.
    pub owner_bytes: Option<u64>,
}

impl Field {
    /// All but the sizes, which two units may not agree on.
    fn identity(&self) -> (&Name, &Name, &Option<Name>, bool) {
        (&self.owner, &self.name, &self.public_spelling, self.is_length)
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Hash for Field {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Place {
    Variable(VariableId),
    /// The target of a pointer. `p[i]` is `Deref(Offset(p, i))`.
    Deref(Box<Expr>),
    Field(Box<Place>, Arc<Field>),
    /// An element of the array that is the inner place.
    Element(Box<Place>, Box<Expr>),
    /// The array that a container owns alone, with the type of its elements.
    /// `v[i]` is `Element(Owned(v), i)`.
    Owned(Box<Place>, ObjectType),
    /// Some part of the inner place that shares bytes with its other parts: a bit-field, a member
    /// of a union, an entry of a map. The text says why, as a clause: "bit-fields share a word".
    Part(Box<Place>, Name),
}

impl Place {
    pub fn deref(pointer: Expr) -> Self {
        Self::Deref(Box::new(pointer))
    }

    pub fn field(self, field: Arc<Field>) -> Self {
        Self::Field(Box::new(self), field)
    }

    pub fn element(self, index: Expr) -> Self {
        Self::Element(Box::new(self), Box::new(index))
    }

    pub fn owned(self, element_type: ObjectType) -> Self {
        Self::Owned(Box::new(self), element_type)
    }

    pub fn part(self, why: impl Into<Name>) -> Self {
        Self::Part(Box::new(self), why.into())
    }

    /// It shares its bytes with other places, as in a union.
    pub fn is_in_part(&self) -> bool {
        match self {
            Self::Part(..) => true,
            Self::Field(base, _) | Self::Element(base, _) => base.is_in_part(),
            Self::Variable(_) | Self::Deref(_) | Self::Owned(..) => false,
        }
    }

    /// The variable that holds this place, when no pointer is followed to reach it.
    pub fn variable(&self) -> Option<VariableId> {
        match self {
            Self::Variable(id) => Some(*id),
            Self::Deref(_) => None,
            Self::Field(base, _)
            | Self::Element(base, _)
            | Self::Owned(base, _)
            | Self::Part(base, _) => base.variable(),
        }
    }
}

/// A place as the user wrote it, to be read or written.
#[derive(Clone, Debug, Serialize)]
pub struct Access {
    pub place: Place,
    pub ty: ValueType,
    pub site: Site,
    /// For messages: `a[i + 1]`.
    pub text: Name,
}

/// Two accesses are equal when they name the same place in the same way, wherever they stand.
impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place && self.ty == other.ty
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Rounds towards zero.
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    /// Of floats: the one that is not NaN, and either of two zeros.
    Min,
    Max,
    /// The left side, unless the right is less.
    Lesser,
    /// The left side, unless the right is greater.
    Greater,
    /// Reads its right side only if the left is true.
    And,
    /// Reads its right side only if the left is false.
    Or,
}

impl BinaryOp {
    /// The reduction that repeating it makes, if it is associative.
    pub fn reduction(self) -> Option<ReductionOp> {
        Some(match self {
            Self::Add => ReductionOp::Sum,
            Self::Multiply => ReductionOp::Product,
            Self::BitAnd => ReductionOp::BitAnd,
            Self::BitOr => ReductionOp::BitOr,
            Self::BitXor => ReductionOp::BitXor,
            Self::And => ReductionOp::And,
            Self::Or => ReductionOp::Or,
            Self::Min | Self::Lesser => ReductionOp::Min,
            Self::Max | Self::Greater => ReductionOp::Max,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

impl Comparison {
    /// The same test with its sides exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Expr {
    Int(i128),
    /// A constant that the analysis does not track, by its text: a float or a string.
    Literal(Name),
    /// Any value of the type, and perhaps another each time, computed from the operands alone.
    Unknown(ValueType, Vec<Expr>),
    /// A function of its operands alone, so the same for the same operands: `sqrt`, `sizeof`.
    Pure(Name, ValueType, Vec<Expr>),
    Load(Box<Access>),
    AddressOf(Box<Place>),
    /// A pointer moved by a number of elements.
    Offset(Box<Expr>, Box<Expr>),
    /// The number of elements from the second pointer up to the first.
    Distance(Box<Expr>, Box<Expr>),
    /// An operation carried out in the given type, which both operands already have.
    Binary(BinaryOp, ValueType, Box<Expr>, Box<Expr>),
    /// A comparison of two operands of the given type.
    Compare(Comparison, ValueType, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    /// `condition ? then : otherwise`
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// From the first type to the second. Between pointer types it views the memory as another type.
    Convert(ValueType, ValueType, Box<Expr>),
    /// A pointer to new memory, with the operands that size it. It has at least as many bytes as a sole operand says.
    Allocate(Vec<Expr>),
    /// An integer that the library checks. If the check fails, it throws.
    Checked(Box<Check>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub value: Expr,
    pub limit: Limit,
    pub site: Site,
    /// The call that makes the check: `v.at(i)`.
    pub text: Name,
}

/// As for accesses, where a check stands makes no difference.
impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value && self.limit == other.limit
    }
}

/// What a checked value must keep to, besides not being negative.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Limit {
    Below(Expr),
    /// It is a number of elements, for which there must be memory.
    Memory,
    /// The check may fail whatever the value is.
    Unknown,
}

impl Expr {
    pub fn unconverted(&self) -> &Self {
        if let Self::Convert(_, _, operand) = self { operand.unconverted() } else { self }
    }

    pub fn load(access: Access) -> Self {
        Self::Load(Box::new(access))
    }

    pub fn address_of(place: Place) -> Self {
        match place {
            Place::Deref(pointer) => *pointer,
            place => Self::AddressOf(Box::new(place)),
        }
    }

    pub fn offset(self, elements: Expr) -> Self {
        Self::Offset(Box::new(self), Box::new(elements))
    }

    pub fn binary(op: BinaryOp, ty: ValueType, left: Expr, right: Expr) -> Self {
        Self::Binary(op, ty, Box::new(left), Box::new(right))
    }

    pub fn compare(comparison: Comparison, ty: ValueType, left: Expr, right: Expr) -> Self {
        Self::Compare(comparison, ty, Box::new(left), Box::new(right))
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// An index about which nothing is known.
    pub fn any_index() -> Self {
        Self::Unknown(ValueType::Int(IntType::INDEX), Vec::new())
    }
}
