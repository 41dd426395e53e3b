//! What running a loop leaves behind.

use looplens_ir::{
    Access, Label, LoopId, Name, Observed, ReductionOp, Site, ValueType, VariableId,
};
use rustc_hash::FxHashMap;

use super::{Machine, Nested, Pass, Range, State, What};
use crate::alias::Touch;
use crate::program::Var;
use crate::values::{Address, Location, Poly, Root, ScopeId, Sym, Time, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Setup,
    /// The loop's test, bound and step.
    Control,
    /// The loop's own write to its counter.
    Count,
    Body,
}

/// Where something happens, as seen from the function under study.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The construct itself, or the call that leads to it.
    pub site: Site,
    pub callee: Option<Name>,
}

impl Place {
    /// The site, if the construct stands in the function's own text.
    pub fn own_site(&self) -> Option<Site> {
        self.callee.is_none().then_some(self.site)
    }
}

/// Marks the read and the write of `x = x op e`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Update {
    pub op: ReductionOp,
    pub statement: Site,
    /// It is `x = 1` or `x = 0`, which is an update only of a truth value.
    pub sets_flag: bool,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub location: Location,
    pub origin: Option<Var>,
    pub ty: ValueType,
    pub writes: bool,
    /// All of the location is touched whenever control gets here.
    pub is_certain: bool,
    pub update: Option<Update>,
    pub is_synchronized: bool,
    pub scope: ScopeId,
    pub phase: Phase,
    pub place: Place,
    pub text: Name,
}

impl Event {
    pub fn touch(&self) -> Touch<'_> {
        Touch { location: &self.location, ty: &self.ty }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum NoteKind {
    Opaque(Name),
    /// The budget ran out, so the record is incomplete.
    TooLarge,
    Unordered(Name),
    InputOutput(Name),
    HiddenState(Name),
    /// A draw, with the index of the event that writes the generator if the user can name it.
    Draw(Name, Option<usize>),
    Assumes(Name),
    ShortCircuit(Label),
    MayPanic(Name),
    Region,
    /// Control leaves the loop, by the construct named.
    Leaves(Name),
    /// A call whose cost is not known.
    Unmeasured,
    /// An integer in the function's own text, with the facts that hold there.
    Value(Observed, Poly, ScopeId),
}

#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    pub place: Place,
    pub phase: Phase,
}

/// A variable that code just before the loop can name.
pub struct Named {
    pub id: VariableId,
    pub var: Var,
    pub object: Root,
    pub value: Value,
    pub declared: Time,
    pub is_used_in_loop: bool,
}

pub struct Trace {
    pub pass: Pass,
    /// The state before the loop's setup.
    pub before: State,
    pub names: Vec<Named>,
    /// In the order in which they happen in one iteration.
    pub events: Vec<Event>,
    pub notes: Vec<Note>,
    pub escapes: Vec<Root>,
    /// Pointer variables from outside the loop, each with an object that the loop points it to.
    pub aimed: Vec<(Var, Root)>,
    pub assumed_apart: Vec<(Root, Root)>,
    /// The iteration numbers of the loop and of those run within it, each before those inside it.
    pub passes: Vec<Sym>,
    /// The loops within it that stand in its own text.
    pub nested: FxHashMap<LoopId, Nested>,
}

impl Machine<'_, '_, '_> {
    pub(super) fn place(&self, site: Site) -> Place {
        match &self.via {
            Some((call, callee)) => Place { site: *call, callee: Some(callee.clone()) },
            None => Place { site, callee: None },
        }
    }

    pub(super) fn note(&mut self, kind: NoteKind, site: Site) {
        self.happen(site, || What::Effect(kind.clone()));
        self.notes.push(Note { kind, place: self.place(site), phase: self.phase });
    }

    pub(super) fn record(
        &mut self,
        address: Address,
        access: &Access,
        writes: bool,
        is_certain: bool,
    ) {
        if self.timeline.is_some() {
            let range = Range::of(address.location, access.ty.clone(), writes, access.text.clone());
            return self.happen(access.site, || What::Access(range));
        }
        let update = self.updating.filter(|(updated, _)| writes || std::ptr::eq(*updated, access));
        self.events.push(Event {
            is_certain: is_certain && !address.location.is_partial(),
            location: address.location,
            origin: address.origin,
            ty: access.ty.clone(),
            writes,
            update: update.map(|(_, update)| update),
            is_synchronized: self.is_synchronized,
            scope: self.state.scope,
            phase: self.phase,
            place: self.place(access.site),
            text: access.text.clone(),
        });
    }
}
