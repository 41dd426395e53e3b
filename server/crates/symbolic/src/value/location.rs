//! Symbolic addresses and values.

use std::sync::Arc;

use looplens_ir::{Field, Name, ObjectType, ValueType};

use super::{FloatFacts, Poly, Sym, Time};
use crate::program::Var;

/// The object at which a location starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// A variable, with the time of its declaration.
    Object(Var, Time),
    /// A block, by the time of its allocation.
    Heap(Time),
    /// The array that an unknown pointer points into; index 0 is where it points.
    Target(Sym),
    /// The memory from a location on, as an array of another type.
    View(Box<Location>, ObjectType),
    Null,
    /// A literal, which nothing writes.
    Constant,
}

impl Root {
    /// The root beneath any views.
    pub fn base(&self) -> &Root {
        match self {
            Self::View(viewed, _) => viewed.root.base(),
            root => root,
        }
    }

    /// When the object was made, if it is a variable or a known block.
    pub fn made(&self) -> Option<Time> {
        match self.base() {
            Self::Object(_, born) | Self::Heap(born) => Some(*born),
            _ => None,
        }
    }

    /// It is not a variable or a block that was made from `time` on.
    pub fn is_older_than(&self, time: Time) -> bool {
        self.made().is_none_or(|made| made < time)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(Arc<Field>),
    Index(Poly),
    /// The storage of a container, with the type of its elements.
    Owned(ObjectType),
    /// Some bytes of what comes before, with why it is not known which. Always the last step.
    Part(Name),
}

/// A place in symbolic memory: `grid->rows[i]` is `Target(grid)`, `[0]`, `.rows`, `[i]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub root: Root,
    pub steps: Vec<Step>,
}

impl Location {
    pub fn whole(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }

    /// Stands for all that any pointer can reach.
    pub(crate) fn anywhere() -> Self {
        Self::whole(Root::Target(Sym::ANY))
    }

    /// The first element of the array `root`.
    pub fn first(root: Root) -> Self {
        Self { root, steps: vec![Step::Index(Poly::default())] }
    }

    pub fn push(&mut self, step: Step) {
        if !self.is_partial() {
            self.steps.push(step);
        }
    }

    /// It is not known which bytes of it are meant.
    pub fn is_partial(&self) -> bool {
        matches!(self.steps.last(), Some(Step::Part(_)))
    }

    /// It lies within a variable, at a place that is known only at run time.
    pub fn is_indexed_variable(&self) -> bool {
        let varies = |step: &Step| match step {
            Step::Index(index) => index.as_constant().is_none(),
            step => matches!(step, Step::Part(_)),
        };
        let mut own = self.steps.iter().take_while(|it| !matches!(it, Step::Owned(_)));
        matches!(self.root.base(), Root::Object(..)) && own.any(varies)
    }

    /// The position of the last step that enters a container's storage.
    pub(crate) fn last_owned(&self) -> Option<usize> {
        self.steps.iter().rposition(|step| matches!(step, Step::Owned(_)))
    }

    /// The allocation or variable that holds it.
    pub(crate) fn block(&self) -> Location {
        self.prefix(self.last_owned().map_or(0, |owned| owned + 1))
    }

    /// It is in the storage of a container.
    pub fn is_owned(&self) -> bool {
        self.last_owned().is_some()
            || matches!(&self.root, Root::View(viewed, _) if viewed.is_owned())
    }

    /// The variable, if this is all of one.
    pub fn as_variable(&self) -> Option<Var> {
        if let (Root::Object(var, _), []) = (&self.root, &self.steps[..]) {
            Some(*var)
        } else {
            None
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = &Poly> {
        self.steps
            .iter()
            .filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
    }

    pub fn prefix(&self, steps: usize) -> Location {
        Location { root: self.root.clone(), steps: self.steps[..steps].to_vec() }
    }

    pub fn encloses(&self, other: &Location) -> bool {
        self.root == other.root && other.steps.starts_with(&self.steps)
    }

    pub fn last_index(&self) -> Option<&Poly> {
        if let Some(Step::Index(index)) = self.steps.last() { Some(index) } else { None }
    }

    /// Moves along the array that this is an element of.
    pub fn advance(&mut self, elements: &Poly) {
        match self.steps.last_mut() {
            Some(Step::Index(index)) => *index = &*index + elements,
            _ if elements.is_zero() => {}
            // `(&v.x)[k]` is meant to reach the neighbouring fields.
            _ => {
                self.steps.pop_if(|step| matches!(step, Step::Field(_)));
                self.push(Step::Part("a pointer to one value is used as an array".into()));
            }
        }
    }

    /// Some part of the object of which both are fields.
    pub(crate) fn either_field(&self, other: &Location) -> Option<Location> {
        let ((mine, owner), (theirs, same)) = (self.steps.split_last()?, other.steps.split_last()?);
        let is_field = |step: &Step| matches!(step, Step::Field(_) | Step::Part(_));
        (self.root == other.root && owner == same && is_field(mine) && is_field(theirs)).then(
            || {
                let mut part = self.prefix(owner.len());
                part.push(Step::Part("a condition chooses among its fields".into()));
                part
            },
        )
    }

    /// How many elements this lies after `other`, if both are in one array.
    pub fn distance_from(&self, other: &Location) -> Option<Poly> {
        let (mine, theirs) = (self.last_index()?, other.last_index()?);
        let same_array = self.root == other.root
            && self.steps[..self.steps.len() - 1] == other.steps[..other.steps.len() - 1];
        same_array.then(|| mine - theirs)
    }

    /// The same path with every index left open.
    pub fn shape(&self) -> Location {
        let open = |step: &Step| {
            if let Step::Index(_) = step { Step::Index(Sym::ANY.into()) } else { step.clone() }
        };
        Location { root: self.root.clone(), steps: self.steps.iter().map(open).collect() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub location: Location,
    /// The variable in the text of the loop under study that this address was derived from.
    /// A clause on a variable redirects those addresses and no others.
    pub origin: Option<Var>,
}

impl From<Location> for Address {
    fn from(location: Location) -> Self {
        Self { location, origin: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(Poly),
    Pointer(Address),
    /// Two that are equal need not be the same number.
    Float(FloatFacts),
    Untracked,
}

impl Value {
    /// Values of this type are followed through memory.
    pub(crate) fn is_tracked(ty: &ValueType) -> bool {
        matches!(ty, ValueType::Int(_) | ValueType::Bool | ValueType::Pointer(_))
    }

    pub(crate) fn pointer_to(location: Location) -> Self {
        Self::Pointer(location.into())
    }

    pub fn as_int(&self) -> Option<&Poly> {
        if let Self::Int(poly) = self { Some(poly) } else { None }
    }

    pub fn as_float(&self) -> FloatFacts {
        if let Self::Float(facts) = self { *facts } else { FloatFacts::default() }
    }

    pub fn target(&self) -> Option<&Location> {
        if let Self::Pointer(address) = self { Some(&address.location) } else { None }
    }

    /// `self - other`, for two integers or two pointers into one array.
    pub fn minus(&self, other: &Value) -> Option<Poly> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a - b),
            _ => self.target()?.distance_from(other.target()?),
        }
    }

    /// It is an integer, or a pointer to an element of an array.
    pub(crate) fn can_advance(&self) -> bool {
        self.as_int().or_else(|| self.target()?.last_index()).is_some()
    }

    pub fn plus(&self, amount: &Poly) -> Value {
        let mut sum = self.clone();
        match &mut sum {
            Self::Int(poly) => *poly = &*poly + amount,
            Self::Pointer(address) => address.location.advance(amount),
            Self::Float(_) | Self::Untracked => {}
        }
        sum
    }
}
