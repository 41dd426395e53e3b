//! Loops, and the parallel directives already on them.

use serde::Serialize;

use crate::{Access, Block, Comparison, Expr, LoopId, Name, Site, ValueType, VariableId};

/// Runs `setup`, then repeats `test`, the counter's comparison, `body`, `latch` and the counter's step.
#[derive(Debug, Serialize)]
pub struct Loop {
    pub id: LoopId,
    /// From the keyword, or the start of an iterator chain, to the end of the body.
    pub site: Site,
    /// The loop's own initialisation, which gives the counter its first value.
    pub setup: Block,
    /// Computes the counter's bound. Without a counter, it ends in a conditional break.
    pub test: Block,
    pub counter: Option<Counter>,
    pub body: Block,
    /// Where `continue` leads. It does not hold the counter's step.
    pub latch: Block,
    /// The locals that code just before the loop can name.
    pub visible: Vec<VariableId>,
    /// Present if the loop is parallel already.
    pub directive: Option<Directive>,
    /// The loop stands in code that several threads run.
    pub in_region: bool,
    /// The loop models a library call, or is a copy of one that stands elsewhere. It gets no verdict.
    pub is_synthetic: bool,
    /// The statements of the body as written, if one of them is a loop, or in C a declaration.
    /// A transformation moves whole parts.
    pub parts: Vec<BodyPart>,
}

/// One statement of a loop's body, as it is written.
#[derive(Debug, Serialize)]
pub struct BodyPart {
    pub site: Site,
    pub kind: BodyPartKind,
    pub declares: Vec<Name>,
    /// The earlier parts whose names it uses, by position.
    pub needs: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum BodyPartKind {
    Loop,
    /// It declares what must exist only once: a static, a type, a function.
    Item,
    Other,
}

impl BodyPart {
    /// Adds a part. `uses` says whether its text has a name.
    pub fn push(
        parts: &mut Vec<Self>,
        site: Site,
        kind: BodyPartKind,
        declares: Vec<Name>,
        uses: impl Fn(&str) -> bool,
    ) {
        let needs = (0..parts.len()).filter(|at| parts[*at].declares.iter().any(|it| uses(it)));
        parts.push(Self { site, kind, declares, needs: needs.collect() });
    }
}

/// The loop goes on while `variable comparison bound`, and adds `step` each time round.
#[derive(Debug, Serialize)]
pub struct Counter {
    /// An integer or pointer variable, named directly.
    pub variable: Access,
    pub comparison: Comparison,
    /// The type in which the comparison is made.
    pub compared_as: ValueType,
    pub bound: Expr,
    /// Signed, whatever the counter's type.
    pub step: Expr,
}

/// An OpenMP pragma or a rayon call on a loop.
#[derive(Debug, Default, Serialize)]
pub struct Directive {
    /// The pragma without its line end.
    pub site: Site,
    /// Its clauses are all understood and the compiler does not check them, so looplens should.
    pub is_audited: bool,
    /// Variables of which each thread has its own, by a clause or by where they are declared.
    pub private: Vec<VariableId>,
    /// Variables in `lastprivate` and `linear` clauses.
    pub copied_out: Vec<VariableId>,
    pub reductions: Vec<VariableId>,
}
