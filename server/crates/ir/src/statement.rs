//! Statements: all that changes memory, transfers control or reaches outside the program.

use std::fmt;

use serde::Serialize;

use crate::{
    Access, Expr, FunctionId, Holding, Label, Loop, Message, Name, Place, Site, VariableId,
};

pub type Block = Vec<Statement>;

#[derive(Debug, Serialize)]
pub enum Statement {
    /// A new object comes to life. Every local and temporary is declared before its first use.
    Declare(VariableId),
    /// `x += e` is `x = x + e`. The analysis finds the reductions among these.
    Assign {
        target: Access,
        value: Expr,
        site: Site,
    },
    /// Combines a value into `target` by an operation that is associative by definition: `sum()`,
    /// `min_by_key`, or a `push` whose order the parallel form keeps.
    Accumulate {
        target: Access,
        op: ReductionOp,
        value: Expr,
        site: Site,
    },
    /// Reads the operands and drops the value.
    Evaluate(Expr),
    Call(Call),
    If {
        condition: Expr,
        then: Block,
        otherwise: Block,
    },
    Loop(Box<Loop>),
    /// A block that [`Jump::Break`] can leave.
    Labelled(Label, Block),
    /// A block that one thread runs at a time: `omp critical` or `omp atomic`.
    Synchronized(Block),
    Jump(Jump, Site),
    Effect(Effect, Site),
    /// What the containers in this place own passes to other containers, while pointers into it stay
    /// valid: a swap or a move.
    Relocate(Place),
    /// Control can arrive here from anywhere in the function: the target of a `goto`, or the handlers of
    /// the statements that come before it in its labelled block.
    Landing(Site),
}

#[derive(Debug, Serialize)]
pub struct Call {
    pub callee: FunctionId,
    pub arguments: Vec<Expr>,
    /// A declared temporary that receives the returned scalar or pointer.
    pub result: Option<VariableId>,
    pub site: Site,
}

#[derive(Debug, Serialize)]
pub enum Jump {
    Break(Label),
    Continue(Label),
    Return(Option<Expr>),
    /// Goes somewhere that is not tracked, by the construct named: `goto`, `throw`, `exit()`.
    Escape(Name),
    /// A failed assertion or a panic. Proofs assume that the serial program does not get here.
    Abort,
}

#[derive(Debug, Serialize)]
pub enum Effect {
    /// Not understood: it may read, write and do anything. The variables are those that it names, and
    /// so may change.
    Opaque(OpaqueConstruct, Vec<VariableId>),
    /// Understood, but its order among threads cannot be judged: an atomic, a lock, a `volatile`.
    /// The text completes "unknown: ..."; the memory that it touches is stated by other statements.
    Unordered(Name),
    /// Input or output, by the function named.
    InputOutput(Name),
    /// Passes a message to or from another process. It is input or output too.
    Message(Box<Message>),
    /// Uses state that outlives the call and that the user cannot name: `strtok()`, `errno`.
    HiddenState(Name),
    /// Advances a random generator: the one in the place, or the process's own.
    Draw { function: Name, generator: Option<Access> },
    /// Harmless if a condition holds that nothing can check. The text completes "independent if ...".
    Assumes(Name),
    /// The loop may stop here, and its parallel form keeps the first such stop but may run later
    /// iterations too: `find`, `any`, `all`, `?`.
    ShortCircuit(Label),
    /// This may panic. It matters only in iterations that the serial loop would not have reached.
    MayPanic(Name),
    /// Starts threads of its own: an OpenMP region or a rayon call.
    Region,
    /// Does nothing, and reads nothing. It shows the analysis an integer that the text spells at
    /// this site, so that a plan can say how to divide an array among the iterations.
    Observe(Observed, Expr),
    /// Does nothing. It says what the value with this text asks of the stack.
    Holds(Name, Holding),
    /// Does nothing. It says that the statements at this site have swapped the two objects.
    Exchanged(Box<[Access; 2]>),
    /// Does nothing. It says that the statements at this site have copied one array to another.
    Copied(Box<Copied>),
}

/// What a front end did not understand.
#[derive(Clone, Debug, Serialize)]
pub struct OpaqueConstruct {
    /// Completes "unknown: ...", as in "calls f() through a pointer".
    pub clause: Name,
    /// If it is a call, what it calls: "f()".
    pub callee: Option<Name>,
    /// It is understood, but the real build may compile something else.
    pub unsettled: Option<Unsettled>,
}

/// What a piece of code hangs on, while the build has not said how it compiles the file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Unsettled {
    /// A macro that the build might set.
    Macro(Name),
    /// A macro that a file might define before it includes this one.
    MacroOfIncluder(Name),
    /// A header of which the build may take another file, or generate one.
    Header(Name),
    /// A header that was not found.
    MissingHeader(Name),
}

/// Completes "the code ...".
impl fmt::Display for Unsettled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Macro(name) => write!(f, "depends on {name}, which the build may set"),
            Self::MacroOfIncluder(name) => {
                write!(f, "depends on {name}, which an including file may define")
            }
            Self::Header(name) => write!(f, "depends on which {name} the build takes"),
            Self::MissingHeader(name) => write!(f, "may depend on {name}, which was not found"),
        }
    }
}

impl From<Unsettled> for OpaqueConstruct {
    fn from(cause: Unsettled) -> Self {
        Self { clause: cause.to_string().into(), callee: None, unsettled: Some(cause) }
    }
}

impl OpaqueConstruct {
    /// `remark` ends the clause, and brings its own blank or comma.
    pub fn call(callee: &str, remark: &str) -> Self {
        Self {
            clause: format!("calls {callee}(){remark}").into(),
            callee: Some(format!("{callee}()").into()),
            unsettled: None,
        }
    }
}

impl<Clause: Into<Name>> From<Clause> for OpaqueConstruct {
    fn from(clause: Clause) -> Self {
        Self { clause: clause.into(), callee: None, unsettled: None }
    }
}

#[derive(Debug, Serialize)]
pub struct Copied {
    /// The first element of each array, with the text of the array.
    pub to: Access,
    pub from: Access,
    /// The bytes that were copied, and those of one element. `None` if the arrays are now equal.
    pub bytes: Option<(Expr, Expr)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Observed {
    Subscript,
    /// An operand of a product, which may be the width of a row.
    Factor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum ReductionOp {
    Sum,
    Product,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Min,
    Max,
    /// Appends to a sequence, in the order of the iterations.
    Append,
}

impl ReductionOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Sum => "+",
            Self::Product => "*",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::And => "&&",
            Self::Or => "||",
            Self::Min => "min",
            Self::Max => "max",
            Self::Append => "append",
        }
    }
}
