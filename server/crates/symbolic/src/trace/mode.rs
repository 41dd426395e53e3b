//! The mode that records all that an iteration does to what outlives it.

use looplens_ir::{Call, Loop, LoopId, Name, Site, Storage};
use rustc_hash::FxHashMap;

use super::visible::VisibleVariable;
use super::{NestedLoop, Trace, TracedCall};
use crate::execute::{Accessed, CallHandling, Executor, LoopRole, Mode};
use crate::program::Var;
use crate::record::{Attribution, Dataflow, Event, LoopPass, Note, NoteKind, Phase, State};
use crate::value::{Root, Sym, Time, Value};

const MAX_EXPANDED: u64 = 4000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UnseenCode {
    MayDoAnything,
    DoesNothing,
}

pub(super) struct Tracing<'a> {
    traced: &'a Loop,
    unseen_code: UnseenCode,
    /// When the current pass began. During the setup, that is yet to come.
    start: Time,
    phase: Phase,
    events: Vec<Event>,
    indexed_local: Option<Name>,
    notes: Vec<Note>,
    passes: Vec<Sym>,
    calls: Vec<TracedCall>,
    dataflow: Dataflow<'a>,
    // These are not rolled back. What an abandoned pass adds to the first two only makes a verdict
    // more cautious, and the third is weeded at the end.
    pointer_assignments: Vec<(Var, Root)>,
    assumed_apart: Vec<(Root, Root)>,
    nested: FxHashMap<LoopId, NestedLoop>,
}

#[derive(Clone, Copy)]
pub(super) struct TraceCheckpoint {
    events: usize,
    notes: usize,
    passes: usize,
    calls: usize,
    operations: usize,
}

pub(super) type Tracer<'c, 'p, 'a> = Executor<'c, 'p, 'a, Tracing<'a>>;

impl<'a> Tracing<'a> {
    /// For before the loop's setup.
    pub fn new(traced: &'a Loop, unseen_code: UnseenCode) -> Self {
        Self {
            traced,
            unseen_code,
            start: Time::MAX,
            phase: Phase::Setup,
            events: Vec::new(),
            indexed_local: None,
            notes: Vec::new(),
            passes: Vec::new(),
            calls: Vec::new(),
            dataflow: Vec::new(),
            pointer_assignments: Vec::new(),
            assumed_apart: Vec::new(),
            nested: FxHashMap::default(),
        }
    }

    /// For a part of the body of an iteration that begins at `start`.
    pub fn in_body(traced: &'a Loop, start: Time) -> Self {
        Self { start, phase: Phase::Body, ..Self::new(traced, UnseenCode::MayDoAnything) }
    }

    pub fn add_note(&mut self, kind: NoteKind, at: Attribution) {
        self.notes.push(Note { kind, at, phase: self.phase });
    }

    pub fn has_notes(&self) -> bool {
        !self.notes.is_empty()
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn finish(
        mut self,
        pass: LoopPass,
        before: State,
        visible: Vec<VisibleVariable>,
        escapes: Vec<Root>,
    ) -> (Trace, Dataflow<'a>) {
        self.nested.retain(|_, nested| self.passes.contains(&nested.pass.iteration));
        let trace = Trace {
            pass,
            before,
            visible,
            escapes,
            events: self.events,
            indexed_local: self.indexed_local,
            notes: self.notes,
            pointer_assignments: self.pointer_assignments,
            assumed_apart: self.assumed_apart,
            passes: self.passes,
            nested: self.nested,
            calls: self.calls,
        };
        (trace, self.dataflow)
    }
}

impl<'a> Mode<'a> for Tracing<'a> {
    type Checkpoint = TraceCheckpoint;

    fn checkpoint(&self) -> TraceCheckpoint {
        TraceCheckpoint {
            events: self.events.len(),
            notes: self.notes.len(),
            passes: self.passes.len(),
            calls: self.calls.len(),
            operations: self.dataflow.len(),
        }
    }

    fn roll_back(&mut self, to: TraceCheckpoint) {
        self.events.truncate(to.events);
        self.notes.truncate(to.notes);
        self.passes.truncate(to.passes);
        self.calls.truncate(to.calls);
        self.dataflow.truncate(to.operations);
    }

    fn expansion_limit(&self) -> u64 {
        MAX_EXPANDED
    }

    fn access(executor: &mut Tracer<'_, '_, 'a>, accessed: Accessed) -> Option<usize> {
        let Accessed { address, access, .. } = accessed;
        if !address.location.root.is_older_than(executor.mode.start) {
            if address.location.is_indexed_variable() {
                executor.mode.indexed_local.get_or_insert_with(|| access.text.clone());
            }
            return None;
        }
        let (scope, at) = (executor.scope(), executor.attribution(access.site));
        // A member's default value is computed in line, though it is written elsewhere.
        let home = executor.mode.traced.site;
        let is_in_text = access.site.file == home.file && home.span.encloses(access.site.span);
        let is_static =
            |var: &Var| matches!(executor.cx.program.variable(*var).storage, Storage::Static(_));
        let origin =
            address.origin.filter(|it| is_in_text || executor.is_in_callee() || !is_static(it));
        let tracing = &mut executor.mode;
        if let Some(var) = address.location.as_variable().filter(|_| accessed.is_register)
            && let Some(target) = accessed.stored.and_then(Value::target)
        {
            tracing.pointer_assignments.push((var, target.root.base().clone()));
        }
        tracing.events.push(Event {
            location: address.location.clone(),
            origin,
            ty: access.ty.clone(),
            writes: accessed.writes,
            is_certain: accessed.is_certain && !address.location.is_partial(),
            update: accessed.update,
            is_synchronized: accessed.is_synchronized,
            scope,
            phase: tracing.phase,
            at,
            text: access.text.clone(),
        });
        Some(tracing.events.len() - 1)
    }

    fn note(executor: &mut Tracer<'_, '_, 'a>, kind: NoteKind, site: Site) {
        executor.mode.add_note(kind, executor.attribution(site));
    }

    fn call(executor: &mut Tracer<'_, '_, 'a>, call: &Call, _: &[Value], handling: CallHandling) {
        let unit = executor.cx.program.unit(executor.current().unit);
        let (callee, at) =
            (unit.function(call.callee).name.clone(), executor.attribution(call.site));
        executor.mode.calls.push(TracedCall { callee, handling, at });
    }

    fn after_loop(&mut self, repeated: &Loop, pass: LoopPass, before: TraceCheckpoint) {
        self.nested
            .insert(repeated.id, NestedLoop { pass, events: before.events..self.events.len() });
    }

    fn begin_pass(&mut self, role: &LoopRole, start: Time, iteration: Sym) {
        self.passes.push(iteration);
        if let LoopRole::Traced { .. } = role {
            self.start = start;
        }
    }

    fn begin_phase(&mut self, role: &LoopRole, phase: Phase) {
        if let LoopRole::Traced { .. } = role {
            self.phase = phase;
        }
    }

    fn dataflow(&mut self) -> Option<&mut Dataflow<'a>> {
        Some(&mut self.dataflow)
    }

    /// The variable, if the traced loop's own text is naming one from outside it.
    fn origin(executor: &Tracer<'_, '_, 'a>, var: Var, declared: Time) -> Option<Var> {
        let (program, Self { traced, start, phase, .. }) = (executor.cx.program, &executor.mode);
        // A closure captures no static, and so would not see a thread's copy of one.
        let is_closure_in_loop = || {
            let site = program.function(executor.current()).site;
            program.variable(var).storage == Storage::Automatic
                && executor.current().unit == executor.home().unit
                && site.file == traced.site.file
                && traced.site.span.encloses(site.span)
        };
        let is_named = *phase != Phase::Setup
            && declared < *start
            && program.variable(var).storage != Storage::Temporary
            && (!executor.is_in_callee() || is_closure_in_loop());
        is_named.then_some(var)
    }

    /// A pointer from before the loop is known by its own name, in conditions and clauses.
    fn follows_chosen_pointers(&self) -> bool {
        self.phase != Phase::Setup
    }

    /// Both must outlive an iteration, so that the accesses to both are among the events.
    fn assume_apart(&mut self, written: Root, loaded: &Root, when: Time) -> bool {
        let is_assumed = when >= self.start
            && written.is_older_than(self.start)
            && loaded.is_older_than(self.start);
        if is_assumed {
            self.assumed_apart.push((written, loaded.base().clone()));
        }
        is_assumed
    }

    fn assumes_unseen_code_does_nothing(&self) -> bool {
        self.unseen_code == UnseenCode::DoesNothing
    }
}
