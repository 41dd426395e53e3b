//! Runs the IR on symbolic values, and records every access with the facts known where it happens.
//!
//! A function is first *walked*, cautiously, for its summary and for the state at each of its loops.
//! Each loop is then *traced* from that state, with calls expanded, and with pointers that could
//! overlap taken to be apart: the judge turns each such pair into a condition.

mod alternatives;
mod arithmetic;
mod calls;
mod conditions;
mod copy;
mod counting;
mod exchange;
mod expressions;
mod flow;
mod loops;
mod memory;
mod messages;
mod record;
mod state;
mod summary;
pub mod tape;
mod timeline;
mod updates;

use looplens_ir::{Call, Label, Loop, LoopId, Name, Site};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::program::{Func, Var};
use crate::values::{Address, Location, Root, Sym, Time, Value};
pub use copy::WholeCopy;
pub use exchange::{Buffer, Exchange};
pub use loops::{LoopRecord, Nested, Pass};
pub use memory::Log;
pub use record::{Event, Named, Note, NoteKind, Phase, Place, Trace, Update};
pub use state::State;
pub use summary::Walk;
pub use timeline::{Moment, Passed, Placing, Range, What};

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
    /// The statements of its body that are left out, by position.
    skipped: std::ops::Range<usize>,
}

pub struct Machine<'c, 'p, 'a> {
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
    aimed: Vec<(Var, Root)>,
    /// Roots that the trace took to be apart in order to follow a value through memory.
    assumed_apart: Vec<(Root, Root)>,
    /// The iteration numbers of the loops that were run.
    passes: Vec<Sym>,
    /// What the truth of a stored condition tells.
    branches: FxHashMap<Sym, conditions::Branches>,
    /// What each pointer that a condition chose may be.
    alternatives: FxHashMap<Sym, Vec<Address>>,
    /// The access that the running statement updates by a reduction.
    updating: Option<(&'a looplens_ir::Access, Update)>,
    loop_entries: FxHashMap<LoopId, State>,
    nested: FxHashMap<LoopId, Nested>,
    arguments: FxHashMap<*const Call, Vec<Value>>,
    tape: Vec<tape::Entry<'a>>,
    /// The loops that are running, the innermost last.
    running: Vec<tape::Running>,
    /// Present while a function is run to follow its messages. It takes the place of the events.
    timeline: Option<timeline::Timeline<'a>>,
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
            aimed: Vec::new(),
            assumed_apart: Vec::new(),
            passes: Vec::new(),
            branches: FxHashMap::default(),
            alternatives: FxHashMap::default(),
            updating: None,
            loop_entries: FxHashMap::default(),
            nested: FxHashMap::default(),
            arguments: FxHashMap::default(),
            tape: Vec::new(),
            running: Vec::new(),
            timeline: None,
        }
    }

    /// What was recorded is incomplete.
    fn is_exhausted(&self) -> bool {
        self.fuel == 0 || self.cx.symbols.effort.is_exhausted()
    }

    /// Runs one loop of `home` from the state that the function's walk found at its entry.
    pub fn trace(
        cx: &'c mut Context<'p, 'a>,
        home: Func,
        subject: &'a Loop,
    ) -> (Trace, Vec<tape::Entry<'a>>) {
        Self::trace_without(cx, home, subject, 0..0)
    }

    /// Traces the loop as if its body lacked the statements at these positions.
    pub fn trace_without(
        cx: &'c mut Context<'p, 'a>,
        home: Func,
        subject: &'a Loop,
        skipped: std::ops::Range<usize>,
    ) -> (Trace, Vec<tape::Entry<'a>>) {
        let entry = cx.walk(home).entries.get(&subject.id).cloned();
        let mut machine = Self::new(cx, home);
        match entry {
            Some(state) => machine.state = state,
            None => machine.enter_blind(subject),
        }
        let names = machine.name_values(subject);
        let before = machine.state.clone();
        machine.focus = Some(Focus { subject, start: Time::MAX, skipped });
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
        if machine.is_exhausted() {
            machine.cx.symbols.effort.give_up();
            let place = machine.place(subject.site);
            machine.notes.push(Note { kind: NoteKind::TooLarge, place, phase: Phase::Body });
        }
        let Self { events, notes, escapes, aimed, assumed_apart, passes, mut nested, tape, .. } =
            machine;
        nested.retain(|_, found| passes.contains(&found.pass.iteration));
        (
            Trace {
                pass,
                before,
                names,
                events,
                notes,
                escapes,
                aimed,
                assumed_apart,
                passes,
                nested,
            },
            tape,
        )
    }
}
