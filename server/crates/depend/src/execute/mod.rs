//! Runs the IR on symbolic values, and records every access with the facts known where it happens.
//!
//! A function is first *walked*, cautiously, for its summary and for the state at each of its loops.
//! Each loop is then *traced* from that state, with calls expanded, and with pointers that could
//! overlap taken to be apart: the judge turns each such pair into a condition.

mod arithmetic;
mod calls;
mod conditions;
mod counting;
mod expressions;
mod flow;
mod loops;
mod memory;
mod record;
mod state;
mod summary;
mod updates;

use looplens_ir::{Call, Label, Loop, LoopId, Name, Site};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::program::Func;
use crate::symbolic::{Location, Root, Sym, Time, Value};
pub(crate) use loops::{LoopRecord, Pass};
pub(crate) use memory::Log;
pub(crate) use record::{Event, Named, Note, NoteKind, Phase, Place, Trace, Update};
pub(crate) use state::State;
pub(crate) use summary::Walk;

/// Statements that one trace or walk may run before it gives up.
const FUEL: u32 = 300_000;

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Break(Label),
    Continue(Label),
    Return,
}

/// A path that has jumped, and waits for the end of its target.
struct Pending {
    exit: Exit,
    state: State,
    result: Value,
    place: Place,
}

/// The loop being traced.
struct Focus<'a> {
    subject: &'a Loop,
    /// When its current pass began.
    start: Time,
}

pub(crate) struct Machine<'c, 'p, 'a> {
    cx: &'c mut Context<'p, 'a>,
    home: Func,
    /// The function whose statements are running: `home`, or one expanded in it.
    current: Func,
    /// The call in `home` that is being expanded, and its callee's name.
    via: Option<(Site, Name)>,
    focus: Option<Focus<'a>>,
    phase: Phase,
    is_synchronized: bool,
    fuel: u32,
    state: State,
    pending: Vec<Pending>,
    events: Vec<Event>,
    notes: Vec<Note>,
    /// Tracked loads, each with the time of the write that it saw.
    loads: Vec<memory::Seen>,
    /// Containers whose storage changed hands.
    relocations: Vec<Location>,
    /// The objects whose addresses were lost track of, in order.
    escapes: Vec<Root>,
    /// Roots that the trace took to be apart in order to follow a value through memory.
    assumed_apart: Vec<(Root, Root)>,
    /// The iteration numbers of the loops that were run.
    passes: Vec<Sym>,
    /// What the truth of a stored condition tells.
    branches: FxHashMap<Sym, conditions::Branches>,
    /// The access that the running statement updates by a reduction.
    updating: Option<(&'a looplens_ir::Access, Update)>,
    loop_entries: FxHashMap<LoopId, State>,
    arguments: FxHashMap<*const Call, Vec<Value>>,
}

impl<'c, 'p, 'a> Machine<'c, 'p, 'a> {
    fn new(cx: &'c mut Context<'p, 'a>, home: Func) -> Self {
        Self {
            cx,
            home,
            current: home,
            via: None,
            focus: None,
            phase: Phase::Setup,
            is_synchronized: false,
            fuel: FUEL,
            state: State::default(),
            pending: Vec::new(),
            events: Vec::new(),
            notes: Vec::new(),
            loads: Vec::new(),
            relocations: Vec::new(),
            escapes: Vec::new(),
            assumed_apart: Vec::new(),
            passes: Vec::new(),
            branches: FxHashMap::default(),
            updating: None,
            loop_entries: FxHashMap::default(),
            arguments: FxHashMap::default(),
        }
    }

    /// Runs one loop of `home` from the state that the function's walk found at its entry.
    pub fn trace(cx: &'c mut Context<'p, 'a>, home: Func, subject: &'a Loop) -> Trace {
        let entry = cx.walk(home).entries.get(&subject.id).cloned();
        let mut machine = Self::new(cx, home);
        match entry {
            Some(state) => machine.state = state,
            None => machine.enter_blind(subject),
        }
        let names = machine.name_values(subject);
        let before = machine.state.clone();
        machine.focus = Some(Focus { subject, start: Time::MAX });
        machine.statements(&subject.setup);
        machine.state.is_reachable = true;
        let pass = machine.repeat(subject);
        for Pending { exit, place, .. } in std::mem::take(&mut machine.pending) {
            let how = if exit == Exit::Return { "return" } else { "a jump to an outer loop" };
            machine.notes.push(Note {
                kind: NoteKind::Leaves(how.into()),
                place,
                phase: Phase::Body,
            });
        }
        if machine.fuel == 0 {
            machine.note(NoteKind::Opaque("is too large to analyse".into()), subject.site);
        }
        let Self { events, notes, escapes, assumed_apart, passes, .. } = machine;
        Trace { pass, before, names, events, notes, escapes, assumed_apart, passes }
    }
}
