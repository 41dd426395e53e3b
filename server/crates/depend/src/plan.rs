//! All that a rewrite must honour to run a loop in parallel. Only this crate can make a [`Plan`].

use looplens_ir::{Name, ReductionOp, Site, ValueType, VariableId};

use crate::{Mention, Risk, Risks, Tested};

/// Each variable has at most one role. Those without one are shared, or local to an iteration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    pub privates: Vec<Private>,
    pub inductions: Vec<Induction>,
    pub reductions: Vec<Reduction>,
    /// Generators that each iteration must have its own of, which changes the numbers drawn.
    pub random_streams: Vec<RandomStream>,
    pub conditions: Vec<Condition>,
    /// Code after the loop may read the counter.
    pub counter_is_live: bool,
    /// The counter's first value must be computed once, before the threads start.
    pub hoists_start: bool,
    /// The counter's step, if it is a constant.
    pub step: Option<i128>,
    pub trip_count: Option<u64>,
    pub workload: Workload,
    /// The first nested loop has the same bounds in every iteration, and the iterations of both
    /// are independent under these same roles, so the two can be shared out as one.
    pub can_collapse: bool,
    /// The observed subscripts that stay within a stretch of their array which the counter picks.
    pub lanes: Vec<Lane>,
    /// The loop is inside parallel code, or has some inside it. The text says which, as a clause.
    pub nesting: Option<String>,
}

impl Plan {
    /// What an edit risks that carries out the whole plan.
    pub fn risks(&self, tested: Tested) -> Risks {
        let streams = (!self.random_streams.is_empty()).then_some(Risk::NewRandomNumbers);
        let untested =
            self.conditions.iter().filter(|it| tested == Tested::Nothing || it.guards.is_none());
        let untested = untested.map(|condition| Risk::Untested(condition.message.clone()));
        reassociation(self.reductions.iter()).into_iter().chain(streams).chain(untested).collect()
    }

    /// What an edit risks that only gives these variables their roles, in a loop that is parallel already.
    pub fn risks_of_roles(&self, variables: &[VariableId]) -> Risks {
        let is_given = |it: &&Reduction| it.variable().is_some_and(|id| variables.contains(&id));
        reassociation(self.reductions.iter().filter(is_given)).into_iter().collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Even,
    /// An inner trip count grows or shrinks with the counter.
    Triangular,
    /// An inner trip count depends on the data.
    Irregular,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lane {
    /// The subscript.
    pub site: Site,
    pub width: Width,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Width {
    /// The subscript is the counter plus an amount that does not vary, given here if it is a constant.
    One { offset: Option<i128> },
    /// The subscript is at least `counter * w` and less than `(counter + 1) * w`. Each spelling is a
    /// list of observed factors whose product is `w`.
    Row { spellings: Vec<Vec<Site>> },
}

/// A variable that each iteration writes before it reads what was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Private {
    pub mention: Mention,
    /// Each copy must start with the value from before the loop.
    pub copy_in: bool,
    /// The last iteration's value must be kept.
    pub copy_out: bool,
    /// Every iteration sets all of it, and none reads the value from before the loop.
    pub is_always_set: bool,
}

/// An integer or pointer variable that every iteration advances by the same step.
#[derive(Clone, Debug, PartialEq)]
pub struct Induction {
    pub mention: Mention,
    pub step: Term,
    /// Code after the loop may read it.
    pub is_live: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    /// As the user wrote it: `sum`, `stats.total`, `hist`.
    pub name: Name,
    pub op: ReductionOp,
    /// The type of the value, or of one element.
    pub ty: ValueType,
    pub target: ReductionTarget,
    /// Every read and write of the target. `None` for one that a called function makes.
    pub accesses: Vec<Option<Site>>,
    /// Every statement that updates it. `None` for one in a called function.
    pub updates: Vec<Option<Site>>,
}

impl Reduction {
    /// The variable that a clause would name.
    pub fn variable(&self) -> Option<VariableId> {
        match self.target {
            ReductionTarget::Variable(id) => Some(id),
            ReductionTarget::Elements { variable, .. } => variable,
            ReductionTarget::Cell { .. } => None,
        }
    }

    pub fn changes_rounding(&self) -> bool {
        let exact = matches!(self.ty, ValueType::Int(_) | ValueType::Bool);
        !exact && matches!(self.op, ReductionOp::Sum | ReductionOp::Product)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReductionTarget {
    /// A scalar variable, or a reference to one, that the loop reaches by this name alone.
    Variable(VariableId),
    /// One member or element, the same in every iteration.
    Cell {
        /// The cell, as code before and after the loop can name it.
        place: Option<Term>,
        /// It can be read even if the loop would never have touched it.
        always_valid: bool,
    },
    /// Many elements, as in a histogram.
    Elements {
        /// The array, pointer or container variable, if the loop reaches the elements by this name
        /// alone and uses it for nothing else.
        variable: Option<VariableId>,
        /// The elements updated, if there is one dimension and all of that range is known to exist.
        section: Option<Section>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub first: Term,
    pub count: Term,
    /// The range exists only if each of these trip counts is positive.
    pub trip_counts: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RandomStream {
    /// The function that draws: `rand`, `drand48`, or a distribution's or an engine's type.
    pub function: Name,
    /// The variable that holds the state, or `None` for the process's own generator.
    pub generator: Option<Mention>,
    /// The draws. All stand in the loop's own text.
    pub sites: Vec<Site>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// Completes "independent if ...".
    pub message: String,
    /// Tests that together imply the condition, if it can be checked just before the loop.
    pub guards: Option<Vec<Guard>>,
    /// It concerns a bound or a variable with a role, so when it fails the original loop must run:
    /// the parallel loop on one thread will not do.
    pub needs_original: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Guard {
    Disjoint(Extent, Extent),
    /// Two addresses differ.
    Distinct(Term, Term),
    /// The first integer is at most the second, computed without overflow.
    AtMost(Term, Term),
}

/// The memory from one address up to, and without, another.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub start: Term,
    pub end: Term,
}

/// An expression that is valid just before the loop, and before its setup. Integers are
/// mathematical: they can be negative whatever the types of the variables in them.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Int(i128),
    /// A variable; a reference stands for its target.
    Variable(VariableId),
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

fn reassociation<'r>(reductions: impl Iterator<Item = &'r Reduction>) -> Option<Risk> {
    let rounded = reductions.filter(|reduction| reduction.changes_rounding());
    let mut names: Vec<_> = rounded.map(|reduction| reduction.name.clone()).collect();
    names.dedup();
    (!names.is_empty()).then_some(Risk::Reassociation(names))
}
