//! All that one iteration computes and touches, in order, for estimates of its cost. No proof reads it.

use std::ops::Range;

use looplens_ir::{Expr, Loop, Name, Site, ValueType};

use crate::value::{Location, Poly, ScopeId, Sym, Time};

/// Operands come before what uses them. `sum += a[i]` is `Get(sum)`, `Get(a)`, `Get(i)`, `Memory`,
/// `Compute`, `Set(sum)`.
pub type Dataflow<'a> = Vec<Operation<'a>>;

pub struct Operation<'a> {
    pub op: Op<'a>,
    /// The earlier operations that lead to its operands.
    pub inputs: Range<usize>,
}

pub enum Op<'a> {
    /// An iteration begins.
    Enter {
        iteration: Sym,
        repeated: &'a Loop,
        unit: u32,
    },
    /// The iteration ends.
    Leave(BackEdge),
    /// Reads a register, which is known by the time of its declaration.
    Get(Time),
    /// Writes a register, with the value if that is an integer.
    Set(Time, Option<Poly>),
    Memory(Box<MemoryOp>),
    /// The operation at the top of an expression. It is affine if its integer result advances
    /// evenly with the loops, as a subscript does.
    Compute {
        expr: &'a Expr,
        is_affine: bool,
    },
    /// Adds to an accumulator of this type.
    Combine(&'a ValueType),
    Compare,
    /// An `if` begins. Each of its two sides ends in a `Side`.
    Fork {
        on_data: bool,
    },
    Side(SideEnd),
    Draw,
    InputOutput,
    /// A call of this function, which is not expanded.
    Call(Name),
    /// Code that was not lowered, with what it calls if it is a call: "f()".
    Opaque(Option<Name>),
}

/// Where one side of an `if` leads.
#[derive(Clone, Copy, PartialEq)]
pub enum SideEnd {
    GoesOn,
    LeavesLoop,
    Fails,
}

pub struct MemoryOp {
    pub location: Location,
    pub ty: ValueType,
    pub writes: bool,
    /// It adds an element to the container at `location`.
    pub appends: bool,
    /// The integer that was read or written.
    pub value: Option<Poly>,
    pub text: Name,
    pub unit: u32,
    pub site: Site,
    /// The call in the traced function that leads here.
    pub call: Option<Site>,
}

/// How an iteration leads to the next.
pub struct BackEdge {
    /// The facts between these two scopes hold whenever the loop goes round.
    pub outer: ScopeId,
    pub end: ScopeId,
    pub uneven: Vec<UnevenRegister>,
}

/// An integer register that is no affine recurrence of the loop.
pub struct UnevenRegister {
    pub register: Time,
    /// Its value before the loop, and at the start of the iteration.
    pub first: Poly,
    pub current: Sym,
}
