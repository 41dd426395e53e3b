//! The types of values, and of the memory that pointers lead to.

use std::sync::Arc;

use serde::Serialize;

use crate::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct IntType {
    pub bits: u8,
    pub signed: bool,
    /// Arithmetic wraps round. Otherwise overflow is a fault that proofs assume away.
    pub wraps: bool,
}

impl IntType {
    /// A length or an offset.
    pub const INDEX: Self = Self { bits: 64, signed: true, wraps: false };

    /// The least and the greatest value, with 128-bit types held to what 127 bits hold.
    pub fn range(self) -> (i128, i128) {
        let magnitude = u32::from(self.bits - u8::from(self.signed)).min(126);
        (if self.signed { -(1 << magnitude) } else { 0 }, (1 << magnitude) - 1)
    }
}

/// What one access moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub enum ValueType {
    Int(IntType),
    Bool,
    Float {
        bits: u8,
    },
    /// A pointer or a reference, with the type of its target.
    Pointer(ObjectType),
    /// Everything in the place and all that it owns, or a value whose type is not known.
    #[default]
    Whole,
}

impl ValueType {
    /// A pointer about whose target nothing is said.
    pub const POINTER: Self = Self::Pointer(ObjectType::Unstated);
}

/// The type of an object in memory. It is equal for the same type in every unit of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum ObjectType {
    /// The front end does not tell types apart here.
    #[default]
    Unstated,
    Int {
        bits: u8,
        signed: bool,
    },
    Float {
        bits: u8,
    },
    Pointer(Arc<ObjectType>),
    /// A fixed array, with its length if that is known.
    Array(Arc<ObjectType>, Option<u64>),
    /// Any other type. The name only tells it from others, and is never taken apart.
    Named(Name),
}

impl ObjectType {
    /// A `char`, through which C may reach the bytes of any object.
    pub fn is_byte(&self) -> bool {
        matches!(self, Self::Int { bits: 8, .. })
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int { .. } | Self::Float { .. })
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    /// The length of a fixed array's dimension, counted from the outermost.
    pub fn extent(&self, dimension: usize) -> Option<u64> {
        match self {
            Self::Array(_, length) if dimension == 0 => *length,
            Self::Array(row, _) => row.extent(dimension - 1),
            _ => None,
        }
    }
}
