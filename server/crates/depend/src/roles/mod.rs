//! The roles that free a variable from the dependences that it would otherwise carry.

mod assignment;
mod hazards;
mod inductions;
mod privates;
mod reductions;
mod repetition;
mod skipped;
mod streams;

use looplens_ir::{Name, ReductionOp, Site, ValueType, VariableId};
use looplens_symbolic::{Event, VisibleVariable};

pub(crate) use self::assignment::{Role, Roles};
pub use self::hazards::Extremum;
pub(crate) use self::hazards::share_among;
pub(crate) use self::inductions::make_induction;
pub(crate) use self::privates::{NotPrivate, privatize};
pub(crate) use self::reductions::{NotReduction, reduce};
pub(crate) use self::repetition::can_repeat;
pub(crate) use self::streams::take_draw;
use crate::conditions::Condition;
use crate::safety::{Hazard, Risk};
use crate::term::Term;
use crate::traced::TracedLoop;

/// A variable, and where the loop's own text first uses it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub variable: VariableId,
    pub name: Name,
    pub site: Site,
}

impl Mention {
    fn new(traced: &TracedLoop, named: &VisibleVariable, first_use: &Event) -> Self {
        let name = traced.unit().variable(named.id).name.clone();
        Self { variable: named.id, name, site: first_use.at.site }
    }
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
    pub extremum: Option<Extremum>,
    pub hazards: Vec<Hazard>,
    /// What it needs, until that joins the conditions of the proof.
    pub(crate) conditions: Vec<Condition>,
}

impl Reduction {
    pub fn has(&self, hazard: Hazard) -> bool {
        self.hazards.contains(&hazard)
    }

    /// What regrouping it risks besides rounding.
    pub(crate) fn risks(&self) -> impl Iterator<Item = Risk> {
        let gravest =
            self.hazards.first().map(|hazard| Risk::Regrouping(self.name.clone(), *hazard));
        gravest.into_iter().chain(self.conditions.iter().map(|it| Risk::Untested(it.claim.clone())))
    }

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
