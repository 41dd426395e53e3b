//! The tape of a trace: all that one iteration computes and touches, for the table of its work.
//!
//! Operands come before what uses them, so an entry's inputs are a range of earlier entries.

use std::ops::Range;

use looplens_ir::{Access, Expr, Loop, LoopId, Name, Place, Site, ValueType};

use super::{Exit, Machine};
use crate::program::{Func, Var};
use crate::values::{Location, Poly, Root, ScopeId, Step, Sym, Time, Value};

/// Stands for the register through which a callee returns its value.
pub const RESULT: Time = 0;

pub struct Entry<'a> {
    pub act: Act<'a>,
    pub inputs: Range<usize>,
}

pub enum Act<'a> {
    /// An iteration begins.
    Enter {
        iteration: Sym,
        repeated: &'a Loop,
        unit: u32,
    },
    Leave(Course),
    /// Registers are known by the time of their declaration.
    Get(Time),
    Set(Time, Option<Poly>),
    Touch(Box<Touched>),
    /// The operation at the top of an expression. It is `even` if its integer result advances
    /// evenly with the loops, as a subscript does.
    Compute {
        expr: &'a Expr,
        is_even: bool,
    },
    /// Adds to an accumulator of this type.
    Combine(&'a ValueType),
    Compare,
    /// An `if` begins. Each of its two sides ends in a `Side`.
    Fork {
        on_data: bool,
    },
    Side(Ending),
    Draw,
    InputOutput,
    /// A call whose work is not seen.
    Unseen(Name),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    GoesOn,
    LeavesLoop,
    Fails,
}

pub struct Touched {
    pub location: Location,
    pub ty: ValueType,
    pub writes: bool,
    /// It adds an element to the container at `location`.
    pub appends: bool,
    /// The integer that was read.
    pub value: Option<Poly>,
    pub text: Name,
    pub unit: u32,
    pub site: Site,
    pub call: Option<Site>,
}

/// How an iteration leads to the next.
pub struct Course {
    /// The facts between these two scopes hold whenever the loop goes round.
    pub outer: ScopeId,
    pub end: ScopeId,
    pub carried: Vec<Carried>,
}

/// An integer register that the loop changes unevenly.
pub struct Carried {
    pub register: Time,
    /// Its value before the loop, and at the start of the iteration.
    pub first: Poly,
    pub current: Sym,
}

/// A loop that is running.
pub(super) struct Running {
    pub id: LoopId,
    pub func: Func,
    pub start: Time,
}

impl<'a> Machine<'_, '_, 'a> {
    /// Adds an entry whose inputs are all that were added since the tape had the length `from`.
    pub(super) fn tape(&mut self, from: usize, act: Act<'a>) {
        if self.focus.is_some() {
            self.tape.push(Entry { act, inputs: from..self.tape.len() });
        }
    }

    pub(super) fn tape_alone(&mut self, act: Act<'a>) {
        self.tape(self.tape.len(), act);
    }

    pub(super) fn tape_operation(&mut self, from: usize, expr: &'a Expr, result: &Value) {
        let is_operation = matches!(
            expr,
            Expr::Binary(..) | Expr::Pure(..) | Expr::Select(..) | Expr::Convert(..)
        );
        if is_operation && self.focus.is_some() {
            let is_even = result.as_int().is_some_and(|result| !self.turns_on_data(result));
            self.tape(from, Act::Compute { expr, is_even });
        }
    }

    pub(super) fn turns_on_data(&self, value: &Poly) -> bool {
        self.running.last().is_some_and(|it| self.cx.symbols.data_in(value, it.start).is_some())
    }

    /// `None` where nothing is being traced, so that a walk copies no location.
    pub(super) fn taped(&self, location: &Location) -> Option<Location> {
        self.focus.is_some().then(|| location.clone())
    }

    pub(super) fn tape_access(
        &mut self,
        from: usize,
        location: Option<Location>,
        access: &Access,
        how: Use,
        value: Option<Poly>,
    ) {
        let Some(location) = location else { return };
        let act = match (&location.root, self.register(&location), how) {
            (Root::Object(_, declared), Some(_), Use::Read) => Act::Get(*declared),
            (Root::Object(_, declared), Some(_), _) => Act::Set(*declared, value),
            _ => Act::Touch(Box::new(Touched {
                location: at_first_elements(location, &access.place),
                ty: access.ty.clone(),
                writes: how != Use::Read,
                appends: how == Use::Append,
                value,
                text: access.text.clone(),
                unit: self.current.unit,
                site: access.site,
                call: self.via.as_ref().map(|(call, _)| *call),
            })),
        };
        self.tape(from, act);
    }

    /// A parameter or the result of a call takes its value from these entries.
    pub(super) fn tape_transfer(&mut self, inputs: Range<usize>, to: Var) {
        if let Some(slot) = self.state.slot(to).filter(|_| self.focus.is_some()) {
            let slot = &self.state.slots[slot];
            let value = slot.value.as_deref().and_then(Value::as_int).cloned();
            self.tape.push(Entry { act: Act::Set(slot.declared, value), inputs });
        }
    }

    /// Ends a side of an `if`, before which `pending` jumps were waiting.
    pub(super) fn tape_side(&mut self, pending: usize) {
        let is_running = |test: &dyn Fn(&Running) -> bool| self.running.iter().any(test);
        let ending = match self.pending[pending..].last().map(|jump| jump.exit) {
            _ if self.state.is_reachable => Ending::GoesOn,
            None => Ending::Fails,
            Some(Exit::Break(label)) if is_running(&|it| it.id == label) => Ending::LeavesLoop,
            Some(Exit::Return) if is_running(&|it| it.func == self.current) => Ending::LeavesLoop,
            Some(_) => Ending::GoesOn,
        };
        self.tape_alone(Act::Side(ending));
    }
}

/// A model of a copy or a fill touches "any element". That is no gather, so the first stands for it.
fn at_first_elements(mut location: Location, mut place: &Place) -> Location {
    let mut steps = location.steps.iter_mut().rev().filter(|step| matches!(step, Step::Index(_)));
    loop {
        let (index, base) = match place {
            Place::Field(base, _) | Place::Owned(base, _) | Place::Part(base, _) => {
                (None, Some(base))
            }
            Place::Element(base, index) => (Some(index), Some(base)),
            Place::Deref(pointer) => {
                (if let Expr::Offset(_, index) = &**pointer { Some(index) } else { None }, None)
            }
            Place::Variable(_) => (None, None),
        };
        if let Some(index) = index
            && let Some(step) = steps.next()
            && **index == Expr::any_index()
        {
            *step = Step::Index(Poly::default());
        }
        let Some(base) = base else { return location };
        place = base;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
    Append,
}
