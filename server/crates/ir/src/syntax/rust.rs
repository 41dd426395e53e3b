//! The text of a Rust loop, and what the borrow checker will ask of a closure made from it.

use looplens_source::Span;
use serde::Serialize;

use crate::{Name, Surroundings, VariableId};

#[derive(Debug, Serialize)]
pub struct LoopForm {
    /// With its label, if it has one.
    pub whole: Span,
    /// The iterator that the loop draws from, or why rayon has none like it, as a clause.
    pub chain: Result<IteratorChain, Name>,
    /// The method that ends an iterator chain. A `for` loop has none.
    pub terminal: Option<Terminal>,
    /// The body of a `for` loop, or of the closure in a `for_each`.
    pub body: Option<LoopBody>,
    /// Every mention of a variable from outside the loop, in the order of evaluation.
    pub uses: Vec<VariableUse>,
    /// The mentions that come before the first iteration, as in the bounds of a range.
    pub header_uses: Vec<VariableUse>,
    /// Why no rayon call may stand here, as a clause: "the function is const".
    pub obstacle: Option<Name>,
    /// It is in a `const` function or block, which can call no runtime.
    pub is_constant_code: bool,
    /// What may not be `Send` and `Sync`, because its type cannot be seen.
    pub doubt: Option<Name>,
    /// A lock guard that is alive while the loop runs.
    pub held_guard: Option<Name>,
    pub surroundings: Surroundings,
    /// Where rayon's prelude must be imported, unless it is in scope.
    pub import: Option<Import>,
    /// The identifiers of the function, which a new name must avoid.
    pub taken_names: Vec<Name>,
    /// A string in the loop spans lines, so that indenting the loop would change it.
    pub has_multiline_string: bool,
    /// The loop is a whole statement, so that others can stand beside it.
    pub is_statement: bool,
    /// A closure captures single fields, as it does from the 2021 edition on.
    pub splits_captures: bool,
    /// The names of the prelude that mean something of the crate's here.
    pub hidden_names: Vec<Name>,
    /// The methods that it calls, and that a reference to their receiver may have too.
    pub reference_methods: Vec<Name>,
    /// The crate has a method of its own with the name of one that starts a parallel iterator.
    pub has_own_parallel_source: bool,
    /// It has a `min` or a `max` of references, so what seems an integer may be a reference to one.
    pub picks_references: bool,
    /// Where an attribute can go before the function, if a warning about unused code is an error.
    pub lint_place: Option<Import>,
    /// The factors in the loop's products of integers.
    #[serde(skip)]
    pub factors: Vec<Factor>,
}

#[derive(Debug)]
pub struct Factor {
    pub span: Span,
    /// It is known to have another type than `usize`.
    pub needs_cast: bool,
    /// It is a constant above 0.
    pub is_positive: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Import {
    /// The start of the line before which it goes.
    #[serde(skip)]
    pub offset: usize,
    pub indentation: Name,
    /// It joins no other imports, so a blank line follows.
    pub stands_alone: bool,
    /// Some builds lack the function that needs it, and warnings are errors.
    pub may_be_unused: bool,
}

/// `root.link().link()`
#[derive(Clone, Debug, Serialize)]
pub struct IteratorChain {
    pub root: Span,
    pub source: ChainSource,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, Serialize)]
pub enum ChainSource {
    Range(Range),
    /// A slice, array, `Vec` or `VecDeque`, whose items have positions.
    Sequence(Taken),
    /// A map, a set or a string.
    Unindexed(Taken),
}

/// How a collection becomes an iterator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Taken {
    /// The first link does it: `.iter()`, `.chunks(n)`.
    ByMethod,
    /// The root is `&operand` or `&mut operand`.
    Borrowed {
        operand: Span,
        mutable: bool,
    },
    /// The root is a reference.
    Reference {
        mutable: bool,
    },
    Moved,
}

#[derive(Clone, Debug, Serialize)]
pub struct Range {
    pub start: RangeBound,
    pub end: RangeBound,
    pub inclusive: bool,
    /// The type of the items, if it is known.
    pub integer: Option<Name>,
    /// Its bounds do not tell that type, and only a later use does.
    pub is_open: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RangeBound {
    pub span: Span,
    pub constant: Option<i128>,
    /// Evaluating it twice does no harm and little work.
    pub is_repeatable: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub name: Name,
    /// From the dot to the closing parenthesis.
    pub span: Span,
    pub name_span: Span,
    pub arguments: Vec<Span>,
    /// The second iterator of a `zip` or a `chain`.
    pub other: Option<Box<IteratorChain>>,
}

#[derive(Debug, Serialize)]
pub struct Terminal {
    pub link: Link,
    /// The name of the result's type without its arguments, if it is a standard one: `Vec`, `f64`.
    pub result: Option<Name>,
    /// Whether the items that it is given are references, if their type is known.
    pub takes_references: Option<bool>,
    /// About the size of the result itself.
    pub result_bytes: u64,
    /// rayon's method of this name fills the result as that of `std` does, or picks the same item.
    pub is_alike: bool,
    /// It may fill a hash table, which does not learn the number of items beforehand.
    pub grows_table: bool,
    /// The state of a `fold`: one variable, or one for each part of a tuple.
    pub accumulators: Vec<Accumulator>,
    /// The collection that `extend` adds to. The link is then the `.extend(..)` after it.
    pub extended: Option<Span>,
}

#[derive(Debug, Serialize)]
pub struct Accumulator {
    pub variable: VariableId,
    pub ty: TypeShape,
    pub initial: Span,
}

#[derive(Debug, Serialize)]
pub struct LoopBody {
    pub pattern: Span,
    /// The pattern is one name.
    pub binds_name: bool,
    /// The names that the body declares, each of which may hide another.
    pub declared: Vec<Name>,
    /// Each token of the body that may name a variable, with that name. A format string is one.
    pub words: Vec<(Name, Span)>,
    pub lets: Vec<Let>,
    /// What it pushes may take its type from the vector, as the result of `parse()` does.
    pub has_open_type: bool,
    pub span: Span,
    pub has_braces: bool,
    /// Each `continue` of this loop, or `return` of the closure.
    pub skips: Vec<Span>,
    /// Each `?` that leaves the function.
    pub tries: Vec<Try>,
    /// The function's result type with `_` for its value, if its error can cross threads.
    pub try_type: Option<TryType>,
    /// The last statement, if it updates something by a value.
    pub last: Option<UpdateStatement>,
    /// The last statement, if it calls a method with values that own their data and can cross threads.
    pub setter: Option<Setter>,
    /// The assignments whose value is a sum or a product.
    pub totals: Vec<Total>,
    /// The block ends in an expression with no semicolon.
    #[serde(skip)]
    pub open_end: Option<usize>,
    pub statement_count: usize,
    /// The loops that are each, but for some `let`s, the whole body of the one before.
    pub nest: Vec<InnerLoop>,
    /// It may panic even if the innermost of those has no iterations.
    pub may_fail_early: bool,
}

#[derive(Debug, Serialize)]
pub struct InnerLoop {
    pub pattern: Span,
    pub range: Range,
}

/// `let name = a + b;`
#[derive(Debug, Serialize)]
pub struct Let {
    pub name: Span,
    /// From its semicolon to the end of its block.
    pub scope: Span,
    /// The terms of the value, if it is a sum.
    pub terms: Vec<Span>,
}

#[derive(Debug, Serialize)]
pub struct TryType {
    pub spelling: Name,
    /// `Some` or `Ok`.
    pub success: &'static str,
}

/// `target = a - b + c`
#[derive(Debug, Serialize)]
pub struct Total {
    pub whole: Span,
    pub target: Span,
    /// Each without its parentheses, and with the operator that joins it to the rest.
    pub operands: Vec<(char, Span)>,
    /// Other statements can stand beside it.
    pub is_statement: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Try {
    /// With the question mark.
    pub span: Span,
    /// Its operand can cross threads.
    pub is_send: bool,
}

/// `target += value;` or `target.push(value);`, perhaps alone in an `if` with no `else`.
#[derive(Debug, Serialize)]
pub struct UpdateStatement {
    /// With the `if`, and with the semicolon.
    pub statement: Span,
    pub condition: Option<Span>,
    pub target: Span,
    /// `=`, `+=` or the like, or `push`.
    pub operator: Name,
    pub value: Span,
    /// The value has the type of the target, or of its items.
    pub types_agree: bool,
    /// It changes a variable of the body, so that the order of its operands matters.
    pub changes_local: bool,
    /// A temporary in it may borrow a local of the body until the statement ends.
    pub holds_local: bool,
}

/// `image.set(x, y, colour);`
#[derive(Debug, Serialize)]
pub struct Setter {
    /// Its target is the receiver, its operator the method, and its value the whole call.
    pub call: UpdateStatement,
    pub arguments: Vec<Span>,
}

/// What a rewrite must know about a type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub enum TypeShape {
    /// With its name, if that is known.
    Int(Option<Name>),
    Float(Option<Name>),
    Bool,
    /// It can be sliced.
    Sequence {
        element: Box<TypeShape>,
        is_vec: bool,
        length: Option<u64>,
        coercion: Option<Coercion>,
    },
    String,
    #[default]
    Other,
}

/// An element type that a value of another type may turn into as it is pushed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Coercion {
    /// As `(_, &str)`, if any code can write it so. Most types of the crate's have no such spelling.
    pub spelling: Option<Name>,
    /// It is a part of the value that changes.
    pub is_nested: bool,
}

/// A variable with the fields that follow it: `self.cells`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct VariableUse {
    pub root: Name,
    pub variable: Option<VariableId>,
    /// Without blanks, and without a leading `*`.
    pub path: Name,
    pub span: Span,
    /// The type at the end of the path, behind any references.
    pub shape: TypeShape,
    /// The path leads to a reference.
    pub is_reference: bool,
    /// The path goes through a call of `deref`, which borrows all the fields behind it at once.
    pub is_behind_deref: bool,
    /// A closure would capture the whole variable, another part of which may be lent or moved.
    pub is_beside_loan: bool,
    /// The use needs unique access: it assigns, or borrows mutably.
    pub mutates: bool,
    /// The path is all of the left side of a `=`, or a part of the tuple there.
    pub is_assigned: bool,
    /// It is in a loop or a closure within the body.
    pub is_repeated: bool,
    /// It is in a `move` closure within the loop.
    pub is_in_move_closure: bool,
    /// A `.` or a `[` follows the path.
    pub is_receiver: bool,
    /// It is a field's name too, as in `Point { x }`.
    pub is_shorthand: bool,
    /// The call `.len()`, if that is all that is done with the path.
    pub length_call: Option<Span>,
    pub subscript: Option<Subscript>,
    /// How many loops of [`LoopBody::nest`] must run for this use to be reached in every iteration.
    /// `None` if it depends on anything else.
    pub reached_within: Option<usize>,
    /// Given only if the loop changes the variable.
    pub declaration: Option<Declaration>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Subscript {
    /// The path with its brackets.
    pub whole: Span,
    pub index: Span,
    /// A `.` or a `[` follows the brackets.
    pub is_receiver: bool,
    /// The index changes no variable, and so need not be evaluated.
    pub is_plain: bool,
    /// The terms of the index, if it is a sum.
    pub terms: Vec<Span>,
    /// The brackets that follow, as in `grid[i][j]`.
    pub next: Option<Box<Subscript>>,
}

/// The `let` of a variable.
#[derive(Clone, Debug, Serialize)]
pub struct Declaration {
    /// The whole statement, if it declares no other variable.
    pub statement: Option<Span>,
    pub is_initialised: bool,
    /// Its first value is made of literals alone.
    pub is_literal: bool,
    pub is_typed: bool,
    /// It starts as 0 or as an array of zeros, and only the loop changes it before the loop runs.
    pub is_zeroed: bool,
    /// `n` in `vec![x; n]`, if neither `n` nor the length ever changes.
    pub length: Option<Name>,
    /// Nothing outside the loop names the variable.
    pub is_loop_only: bool,
}
