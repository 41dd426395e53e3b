//! Expressions in the user's own variables, and the run-time tests that are made of them.

use looplens_ir::{Name, Unit, VariableId};

/// An expression that is valid just before the loop, and before its setup. Integers are
/// mathematical: they can be negative whatever the types of the variables in them.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Int(i128),
    /// A variable; a reference stands for its target.
    Variable(VariableId, Name),
    /// A field or a getter of an object, as spelled after the dot.
    Member(Box<Term>, Name),
    /// An element of an array, a container or what a pointer points to.
    Element(Box<Term>, Box<Term>),
    /// The target of a pointer.
    Deref(Box<Term>),
    AddressOf(Box<Term>),
    /// A pointer to the first element that a container owns.
    Data(Box<Term>),
    /// A pointer or an array, moved by a number of elements.
    Offset(Box<Term>, Box<Term>),
    Add(Box<Term>, Box<Term>),
    Subtract(Box<Term>, Box<Term>),
    Multiply(Box<Term>, Box<Term>),
    Divide(Box<Term>, Box<Term>),
    Min(Box<Term>, Box<Term>),
    Max(Box<Term>, Box<Term>),
}

impl Term {
    pub fn variable(unit: &Unit, id: VariableId) -> Self {
        Self::Variable(id, unit.variable(id).name.clone())
    }

    pub(crate) fn as_variable(&self) -> Option<VariableId> {
        if let Self::Variable(id, _) = self { Some(*id) } else { None }
    }

    pub(crate) fn plus(self, constant: i128) -> Self {
        match constant {
            0 => self,
            1.. => Self::Add(self.into(), Self::Int(constant).into()),
            _ => Self::Subtract(self.into(), Self::Int(-constant).into()),
        }
    }

    pub(crate) fn offset(self, elements: Self) -> Self {
        if elements == Self::Int(0) { self } else { Self::Offset(self.into(), elements.into()) }
    }

    pub(crate) fn address(self) -> Self {
        if let Self::Deref(pointer) = self { *pointer } else { Self::AddressOf(self.into()) }
    }
}

/// A test that a fix can make just before the loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Guard {
    Disjoint(AddressRange, AddressRange),
    /// Two addresses differ.
    Distinct(Term, Term),
    /// The first integer is at most the second, computed without overflow.
    AtMost(Term, Term),
}

/// The memory from one address up to, and without, another.
#[derive(Clone, Debug, PartialEq)]
pub struct AddressRange {
    pub start: Term,
    pub end: Term,
}
