//! One loop and its trace, with the questions that can be answered from those alone.
//!
//! Nothing here records a conclusion. A method takes `&mut self` only where asking may give the
//! symbolic context a new symbol.

mod bounds;
mod index_range;
mod naming;

use looplens_ir::{Loop, Site, Storage, Unit, Variable, VariableId};
use looplens_symbolic::program::{Func, Liveness, Var};
use looplens_symbolic::{
    Constraint, Context, Event, Fact, Location, NoteKind, OptimisticTrace, Overlap, Phase, Poly,
    Root, ScopeId, SoundTrace, Step, Sym, Time, Timeframe, Trace, VisibleVariable,
};
use rustc_hash::FxHashSet;

pub(crate) use self::bounds::Side;
pub(crate) use self::naming::Prelude;

/// An event with its position in the trace.
pub(crate) type Indexed<'t> = (usize, &'t Event);

/// What a trace is true of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    /// The code, whatever the parts that cannot be seen do.
    Code,
    /// The hypothesis that those parts leave the loop's memory alone.
    Hypothesis,
}

pub(crate) struct TracedLoop<'t, 'p, 'a> {
    pub cx: &'t mut Context<'p, 'a>,
    pub func: Func,
    pub ir_loop: &'a Loop,
    pub trace: &'t Trace,
    liveness: &'t Liveness,
    basis: Basis,
}

impl<'t, 'p, 'a> TracedLoop<'t, 'p, 'a> {
    pub fn sound(
        cx: &'t mut Context<'p, 'a>,
        func: Func,
        ir_loop: &'a Loop,
        trace: &'t SoundTrace,
        liveness: &'t Liveness,
    ) -> Self {
        Self { cx, func, ir_loop, trace, liveness, basis: Basis::Code }
    }

    pub fn optimistic(
        cx: &'t mut Context<'p, 'a>,
        func: Func,
        ir_loop: &'a Loop,
        trace: &'t OptimisticTrace,
        liveness: &'t Liveness,
    ) -> Self {
        Self { cx, func, ir_loop, trace: trace.as_unproved(), liveness, basis: Basis::Hypothesis }
    }

    /// The same loop with another trace, such as one that leaves out a swap of buffers.
    pub fn with_trace<'u>(&'u mut self, trace: &'u SoundTrace) -> TracedLoop<'u, 'p, 'a> {
        TracedLoop { trace, ..self.reborrow() }
    }

    pub fn reborrow(&mut self) -> TracedLoop<'_, 'p, 'a> {
        TracedLoop { cx: self.cx, ..*self }
    }

    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// When the traced iteration began: what is born later varies between iterations.
    pub fn start(&self) -> Time {
        self.trace.pass.start
    }

    /// Takes steps from the budget. False once there is nothing left.
    pub fn spend(&self, steps: usize) -> bool {
        self.cx.budget().spend(steps)
    }

    pub fn is_exhausted(&self) -> bool {
        self.cx.budget().is_exhausted()
    }

    pub fn event(&self, index: usize) -> &'t Event {
        &self.trace.events[index]
    }

    /// The events of an iteration, which leaves out those of the loop's setup.
    pub fn events(&self) -> impl Iterator<Item = Indexed<'t>> + use<'t> {
        self.spend(self.trace.events.len() / 2);
        self.trace.events.iter().enumerate().filter(|(_, event)| event.phase != Phase::Setup)
    }

    /// The value may differ from one iteration to the next.
    pub fn varies(&self, value: &Poly) -> bool {
        self.cx.symbols.poly_born(value) >= self.start()
    }

    pub fn sym_varies(&self, sym: Sym) -> bool {
        self.cx.symbols.born(sym) >= self.start()
    }

    /// The location is the same in every iteration.
    pub fn is_fixed(&self, location: &Location) -> bool {
        self.cx.symbols.location_born(location) < self.start()
    }

    /// The value as a second iteration has it: each symbol that varies is replaced by its primed twin.
    pub fn primed(&self, value: &Poly) -> Poly {
        self.cx.symbols.prime(value, self.start())
    }

    /// How much greater a value is at the second of two accesses than at the first.
    pub fn growth(&self, value: &Poly) -> Poly {
        &self.primed(value) - value
    }

    /// How many iterations the second of two accesses is after the first.
    pub fn iteration_gap(&self) -> Poly {
        let iteration = self.trace.pass.iteration;
        &Poly::from(iteration.primed()) - &iteration.into()
    }

    /// The number of the last iteration, counted from 0, if it is known when the loop begins.
    pub fn last_iteration(&self) -> Option<&Poly> {
        self.cx.loops[&self.trace.pass.iteration].last.as_ref()
    }

    /// The trip count of an inner loop that runs to its end, if it is the same in every iteration.
    pub fn fixed_trip_count(&self, iteration: Sym) -> Option<Poly> {
        let record = &self.cx.loops[&iteration];
        Some(record.last.as_ref().filter(|last| record.is_complete && !self.varies(last))?.plus(1))
    }

    /// The loop is sure to run at least once.
    pub fn runs(&self) -> bool {
        self.last_iteration()
            .is_some_and(|last| self.cx.is_non_negative(self.trace.pass.outer, last))
    }

    /// The inequality holds just before the loop.
    pub fn is_at_most(&self, small: &Poly, large: &Poly) -> bool {
        self.cx.proves(self.trace.pass.outer, &Constraint::at_most(small, large))
    }

    /// The loop is a search, which ends once it has its answer.
    pub fn stops_early(&self) -> bool {
        self.trace.notes.iter().any(|note| {
            note.kind == NoteKind::ShortCircuit(self.ir_loop.id) && note.at.callee.is_none()
        })
    }

    /// An iteration runs code that cannot be seen.
    pub fn has_unseen_code(&self) -> bool {
        let mut notes = self.trace.notes.iter().filter(|note| note.phase != Phase::Setup);
        notes.any(|note| matches!(note.kind, NoteKind::Opaque(_)))
    }

    /// The first code within the loop that is parallel already.
    pub fn parallel_code(&self) -> Option<Site> {
        self.trace.notes.iter().find(|note| note.kind == NoteKind::Region).map(|it| it.at.site)
    }

    /// Not every path from the scope `outer` gets to `scope`.
    pub fn is_guarded(&self, scope: ScopeId, outer: ScopeId) -> bool {
        self.cx.scopes.below(scope, outer).any(|(_, fact)| matches!(fact, Fact::Guard(_)))
    }

    /// The ways in which two accesses, in any two iterations, can touch the same memory.
    pub fn overlaps(&self, a: &Event, b: &Event) -> Vec<Overlap> {
        self.cx.overlaps(a.memory(), b.memory(), Timeframe::across(self.start()))
    }

    /// The two may be the same memory without any two pointers overlapping.
    pub fn may_touch(&self, a: &Event, b: &Event) -> bool {
        self.overlaps(a, b).iter().any(|overlap| overlap.kind.is_in_one_object())
    }

    pub fn unit(&self) -> &'a Unit {
        self.cx.program.unit(self.func.unit)
    }

    pub fn var(&self, id: VariableId) -> Var {
        self.cx.program.var(self.func.unit, id)
    }

    pub fn variable(&self, var: Var) -> &'a Variable {
        self.cx.program.variable(var)
    }

    pub fn counter(&self) -> Option<Var> {
        Some(self.var(self.ir_loop.counter.as_ref()?.variable.place.variable()?))
    }

    /// The variable, if code just before the loop can name it.
    pub fn visible(&self, var: Var) -> Option<&'t VisibleVariable> {
        self.trace.visible.iter().find(|named| named.var == var)
    }

    pub fn visible_by_name(&self, name: &str) -> Option<&'t VisibleVariable> {
        self.trace.visible.iter().find(|named| *self.variable(named.var).name == *name)
    }

    /// The memory that a clause on this variable would copy.
    pub fn storage(&self, named: &VisibleVariable) -> Option<Location> {
        if self.variable(named.var).is_reference {
            named.value.target().cloned()
        } else {
            Some(Location::whole(named.object.clone()))
        }
    }

    /// Nothing but its name leads to the variable.
    pub fn is_register(&self, var: Var) -> bool {
        self.cx.program.is_register(var)
    }

    /// Code after the loop may read the variable, or the target of the reference.
    pub fn is_live(&self, var: Var) -> bool {
        let is_aliased = |named: &VisibleVariable| {
            self.cx.program.usage().is_captured(var) || self.is_pointed_to(&named.object)
        };
        self.is_live_by_name(var) || self.visible(var).is_some_and(is_aliased)
    }

    /// The same, without counting the pointers that lead to a local variable.
    pub fn is_live_by_name(&self, var: Var) -> bool {
        !is_local(self.variable(var))
            || self.cx.program.usage().has_landings(self.func)
            || self.liveness.is_live_after(self.ir_loop.id, var.id)
    }

    /// An address that the loop takes in the object may outlast the loop, so it must not be a copy's.
    pub fn escapes(&self, object: &Root) -> bool {
        self.trace.escapes.contains(object)
            || self
                .trace
                .pointer_assignments
                .iter()
                .any(|(var, aim)| aim == object && self.is_live(*var))
    }

    /// Something other than the variable's name may lead to it.
    fn is_pointed_to(&self, object: &Root) -> bool {
        object.made().is_some_and(|made| self.cx.escapes.contains(made))
            || self.trace.before.pointers().any(|target| target.root.base() == object)
    }
}

/// The variable's memory belongs to one call of its function.
pub(crate) fn is_local(variable: &Variable) -> bool {
    !matches!(variable.storage, Storage::Static(_)) && !variable.is_reference
}

/// The event is an access to the variable, or to a part of it.
pub(crate) fn is_in_variable(event: &Event, variable: Var) -> bool {
    matches!(event.location.root, Root::Object(var, _) if var == variable)
}

/// The first of each set of events that touch one location in one way, under the same facts.
pub(crate) fn distinct<'t>(events: impl Iterator<Item = Indexed<'t>>) -> Vec<Indexed<'t>> {
    let mut seen = FxHashSet::default();
    let key = |it: &'t Event| (&it.location, it.scope, it.writes, it.is_certain, it.phase as u8);
    events.filter(|(_, event)| seen.insert(key(event))).collect()
}

/// The array that holds a location: a container's storage, or all that its root stands for.
pub(crate) fn array_of(location: &Location) -> Location {
    let owned = location.steps.iter().rposition(|step| matches!(step, Step::Owned(_)));
    location.prefix(owned.map_or(0, |at| at + 1))
}
