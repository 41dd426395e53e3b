//! Runs a loop's body once, for an arbitrary iteration.
//!
//! The pass starts from hopeful guesses: that memory is unchanged by earlier iterations, and that
//! variables advance evenly. It is run again with weaker guesses until they are borne out.

use std::ops::Range;
use std::rc::Rc;

use looplens_ir::{BinaryOp, Loop, Node, Place, Statement, ValueType};
use rustc_hash::FxHashSet;

use super::counting::has_exits;
use super::memory::{Change, Effect};
use super::tape::{Act, Carried, Course, Running};
use super::{Exit, Machine, NoteKind, Phase, State};
use crate::alias::Touch;
use crate::program::Var;
use crate::values::{Fact, Location, Poly, ScopeId, Sym, Time, Value};

/// How a loop counts, as far as other code needs to know.
#[derive(Clone, Default)]
pub struct LoopRecord {
    /// When the pass began.
    pub start: Time,
    /// No iteration has a higher number. It is negative if there are none.
    pub last: Option<Poly>,
    /// Every iteration up to `last` is run to its end.
    pub is_complete: bool,
}

pub struct Pass {
    pub start: Time,
    pub iteration: Sym,
    /// The scope around the loop, and that in which its body begins.
    pub outer: ScopeId,
    pub inner: ScopeId,
    /// `None` unless the counter is known to advance evenly up to a bound.
    pub count: Option<Count>,
    /// The other variables that advance evenly, with their steps.
    pub inductions: Vec<(Var, Poly)>,
}

/// A loop that ran within the traced one.
pub struct Nested {
    pub pass: Pass,
    /// Its events, those of its header too.
    pub events: Range<usize>,
}

#[derive(Clone)]
pub struct Count {
    pub first: Value,
    pub step: Poly,
}

/// What a register holds at the start of an iteration.
#[derive(Clone, PartialEq)]
enum Guess {
    /// Not tried yet: an unknown distance from its first value.
    Untried,
    /// Its first value plus this for each iteration.
    Even(Poly),
    /// A pointer somewhere in the array in which it began.
    Within,
    Unknown,
}

struct Guesses {
    registers: Vec<(usize, Guess)>,
    changes: Vec<Change>,
    relocations: Vec<Location>,
    count: Option<Count>,
}

/// Those of expanded callees count too.
const MAX_NESTED_LOOPS: usize = 32;

/// The lengths of the machine's records, to undo a pass.
struct Marks([usize; 8]);

impl<'a> Machine<'_, '_, 'a> {
    pub(super) fn run_loop(&mut self, repeated: &'a Loop) {
        if self.running.len() >= MAX_NESTED_LOOPS {
            self.fuel = 0;
            return;
        }
        if self.via.is_none() && self.focus.is_none() {
            self.loop_entries.insert(repeated.id, self.state.clone());
        }
        if repeated.directive.is_some() {
            self.note(NoteKind::Region, repeated.site);
        }
        let (slots, first_event) = (self.state.slots.len(), self.events.len());
        self.statements(&repeated.setup);
        if self.state.is_reachable {
            self.read_inherited_counter(repeated);
            let pass = self.repeat(repeated);
            if self.via.is_none() && self.focus.is_some() {
                let events = first_event..self.events.len();
                self.nested.insert(repeated.id, Nested { pass, events });
            }
        }
        self.state.slots.truncate(slots);
    }

    /// A counter that the loop's own setup does not set goes on from what it held before.
    fn read_inherited_counter(&mut self, repeated: &'a Loop) {
        let Some(counter) = &repeated.counter else { return };
        let sets_it = |statement: &Statement| matches!(statement, Statement::Assign { target, .. } if *target == counter.variable);
        if !repeated.setup.iter().any(sets_it) {
            let address = self.locate(&counter.variable.place);
            self.read_at(address, &counter.variable);
        }
    }

    fn marks(&self) -> Marks {
        let Self { events, notes, pending, loads, relocations, passes, escapes, .. } = self;
        Marks([
            events.len(),
            notes.len(),
            pending.len(),
            loads.len(),
            relocations.len(),
            passes.len(),
            escapes.len(),
            self.moment_count(),
        ])
    }

    fn undo(
        &mut self,
        Marks([events, notes, pending, loads, relocations, passes, escapes, moments]): &Marks,
    ) {
        self.events.truncate(*events);
        self.notes.truncate(*notes);
        self.pending.truncate(*pending);
        self.loads.truncate(*loads);
        self.relocations.truncate(*relocations);
        self.passes.truncate(*passes);
        self.escapes.truncate(*escapes);
        self.timeline.iter_mut().for_each(|timeline| timeline.moments.truncate(*moments));
    }

    fn is_traced(&self, repeated: &Loop) -> bool {
        self.focus.as_ref().is_some_and(|focus| std::ptr::eq(focus.subject, repeated))
    }

    pub(super) fn repeat(&mut self, repeated: &'a Loop) -> Pass {
        let mut guesses = self.first_guesses(repeated);
        let marks = self.marks();
        let Marks([_, _, pending, loads, relocations, ..]) = marks;
        let (entry, taped) = (self.state.clone(), self.tape.len());
        loop {
            self.undo(&marks);
            self.tape.truncate(taped);
            self.state = entry.clone();
            let log = self.cx.log.newest();
            let escaped: FxHashSet<Time> = self.hidden_objects();
            let (mut pass, at_start, mut is_settled) = self.pass(repeated, &mut guesses);
            let changes = self.changes_since(log, pass.start);
            is_settled &= self.check_registers(&mut guesses, &at_start, &pass, pending);
            is_settled &= self.check_memory(&mut guesses, &changes, loads, pass.start);
            is_settled &= self.check_relocations(&mut guesses, relocations, pass.start);
            is_settled &= escaped.is_disjoint(&self.cx.escaped);
            if is_settled || self.is_exhausted() {
                let even = guesses.registers.iter().filter_map(|(slot, guess)| match guess {
                    Guess::Even(step) if !step.is_zero() => {
                        Some((entry.slots[*slot].var, step.clone()))
                    }
                    _ => None,
                });
                pass.inductions = even.collect();
                self.tape_course(&pass, &guesses, &entry, &at_start);
                self.leave(repeated, &pass, entry, &guesses, &changes, pending);
                return pass;
            }
        }
    }

    fn tape_course(&mut self, pass: &Pass, guesses: &Guesses, entry: &State, at_start: &State) {
        let uneven = guesses.registers.iter().filter(|(_, guess)| *guess == Guess::Unknown);
        let carried = uneven.filter_map(|(slot, _)| {
            Some(Carried {
                register: entry.slots[*slot].declared,
                first: entry.slots[*slot].value.as_deref()?.as_int()?.clone(),
                current: at_start.slots[*slot].value.as_deref()?.as_int()?.as_sym()?,
            })
        });
        let course =
            Course { outer: pass.outer, end: self.state.scope, carried: carried.collect() };
        self.tape_alone(Act::Leave(course));
    }

    /// The locals and blocks in sight that no unknown pointer can reach so far.
    fn hidden_objects(&self) -> FxHashSet<Time> {
        let made = self.state.slots.iter().filter_map(|slot| match &slot.value {
            Some(value) => value.target()?.root.made(),
            None => Some(slot.declared),
        });
        made.filter(|made| !self.cx.escaped.contains(made)).collect()
    }

    fn first_guesses(&mut self, repeated: &'a Loop) -> Guesses {
        let mut assigned = Vec::new();
        Node::walk_iteration(repeated, &mut |node| {
            let id = match node {
                Node::Statement(
                    Statement::Assign { target, .. } | Statement::Accumulate { target, .. },
                ) => target.place.variable(),
                Node::Statement(Statement::Effect(
                    looplens_ir::Effect::Draw { generator: Some(state), .. },
                    _,
                )) => state.place.variable(),
                Node::Statement(Statement::Call(call)) => call.result,
                Node::Statement(Statement::Landing(_)) => {
                    return assigned.extend(0..self.state.slots.len());
                }
                Node::Statement(Statement::Loop(inner)) => {
                    inner.counter.as_ref().and_then(|counter| counter.variable.place.variable())
                }
                _ => None,
            };
            assigned.extend(id.and_then(|id| self.state.slot(self.var(id))));
        });
        let count = repeated.counter.as_ref().and_then(|counter| {
            let Place::Variable(id) = counter.variable.place else { return None };
            let var = self.var(id);
            assigned.extend(self.state.slot(var));
            let first = self.peek(var);
            let first = self.as_type(first, &counter.variable.ty);
            let step = self.evaluate(&counter.step).as_int()?.clone();
            first.minus(&first).map(|_| Count { first, step })
        });
        assigned.sort_unstable();
        assigned.dedup();
        let counter = repeated
            .counter
            .as_ref()
            .and_then(|counter| self.state.slot(self.var(counter.variable.place.variable()?)));
        let guess = |slot: usize| {
            let value = self.state.slots[slot].value.as_deref()?;
            Some((
                slot,
                if Some(slot) != counter && value.minus(value).is_some() {
                    Guess::Untried
                } else {
                    Guess::Unknown
                },
            ))
        };
        Guesses {
            registers: assigned.into_iter().filter_map(guess).collect(),
            changes: Vec::new(),
            relocations: Vec::new(),
            count,
        }
    }

    /// Runs one iteration. Also gives the state at its start, and whether the counter kept to its guess.
    fn pass(&mut self, repeated: &'a Loop, guesses: &mut Guesses) -> (Pass, State, bool) {
        let is_traced = self.is_traced(repeated);
        let start = self.cx.symbols.tick();
        if let Some(focus) = self.focus.as_mut().filter(|_| is_traced) {
            focus.start = start;
        }
        let enter = |machine: &mut Self, phase| {
            machine.phase = if is_traced { phase } else { machine.phase }
        };
        let (outer, iteration) = (self.state.scope, self.cx.symbols.iteration());
        self.passes.push(iteration);
        self.running.push(Running { id: repeated.id, func: self.current, start });
        self.tape_alone(Act::Enter { iteration, repeated, unit: self.current.unit });
        self.assume(Fact::Loop(iteration));
        self.adopt(guesses, Some(&iteration.into()), repeated);
        self.log_all(guesses.changes.clone());
        let at_start = self.state.clone();

        let counted = repeated.counter.as_ref().zip(guesses.count.clone());
        let value = counted
            .as_ref()
            .and_then(|(_, count)| Some(count.first.plus(&count.step.times(&iteration.into())?)));
        enter(self, Phase::Count);
        if let Some(counter) = &repeated.counter {
            let address = self.locate(&counter.variable.place);
            let value = value.clone().unwrap_or_else(|| self.unknown(&counter.variable.ty));
            self.write_at(address, &counter.variable, Some(value));
        }
        enter(self, Phase::Control);
        let (breaks_before, notes_before) = (self.pending.len(), self.notes.len());
        self.statements(&repeated.test);
        if is_traced {
            self.pending.truncate(breaks_before);
        }
        let mut record = LoopRecord { start, ..LoopRecord::default() };
        let mut is_counted = false;
        if let Some(counter) = &repeated.counter {
            let (bound, step) = (self.evaluate(&counter.bound), self.evaluate(&counter.step));
            if let (Some((_, count)), Some(value)) = (&counted, &value) {
                is_counted = step.as_int() == Some(&count.step)
                    && self.bound_by(repeated, counter, count, value, &bound, &mut record);
            }
            if record.last.is_none() {
                self.assume_some_path();
            }
        }
        let inner = self.state.scope;

        enter(self, Phase::Body);
        let fork = self.fork();
        let focus = self.focus.as_ref().filter(|_| is_traced);
        let skipped = focus.map_or(0..0, |focus| focus.skipped.clone());
        self.statements(&repeated.body[..skipped.start]);
        self.statements(&repeated.body[skipped.end..]);
        self.gather(fork, Exit::Continue(repeated.id));
        self.statements(&repeated.latch);
        if let Some(counter) = &repeated.counter {
            let last_value = counter.variable.place.variable().map(|id| self.peek(self.var(id)));
            is_counted &= !self.state.is_reachable
                || last_value
                    .zip(value)
                    .and_then(|(a, b)| a.minus(&b))
                    .is_some_and(|moved| moved.is_zero());
        }
        let stops_early = self.notes[notes_before..]
            .iter()
            .any(|note| matches!(note.kind, NoteKind::ShortCircuit(_)));
        record.is_complete &= self.pending.len() == breaks_before && !stops_early;
        self.cx.loops.insert(iteration, record);
        self.running.pop();
        let is_settled = is_counted || guesses.count.take().is_none();
        (
            Pass {
                start,
                iteration,
                outer,
                inner,
                count: guesses.count.clone(),
                inductions: Vec::new(),
            },
            at_start,
            is_settled,
        )
    }

    /// Sets the registers to what they hold after `iterations`, or after an unknown number.
    fn adopt(&mut self, guesses: &Guesses, iterations: Option<&Poly>, repeated: &Loop) {
        let counter = repeated
            .counter
            .as_ref()
            .and_then(|counter| counter.variable.place.variable())
            .map(|id| self.var(id));
        for (slot, guess) in &guesses.registers {
            let (var, Some(first)) =
                (self.state.slots[*slot].var, self.state.slots[*slot].value.clone())
            else {
                continue;
            };
            let moved = if let Guess::Even(step) = guess {
                iterations.and_then(|iterations| step.times(iterations))
            } else {
                None
            };
            let value = match (moved, &*first, self.type_of(var)) {
                (Some(moved), Value::Int(first), ValueType::Int(int))
                    if int.wraps && int.bits < 64 =>
                {
                    Value::Int(self.wrap(first + &moved, int))
                }
                (Some(moved), ..) => first.plus(&moved),
                (None, Value::Pointer(_), _)
                    if *guess != Guess::Unknown
                        || Some(var) == counter
                            && guesses.count.is_some()
                            && !has_exits(repeated) =>
                {
                    first.plus(&self.unknown_index())
                }
                _ => {
                    self.forget_register(*slot);
                    continue;
                }
            };
            self.state.slots[*slot].value = Some(Rc::new(value));
        }
        guesses.relocations.iter().for_each(|moved| self.relocate(moved.clone()));
    }

    fn check_registers(
        &mut self,
        guesses: &mut Guesses,
        at_start: &State,
        pass: &Pass,
        pending: usize,
    ) -> bool {
        let mut is_settled = true;
        for (slot, guess) in &mut guesses.registers {
            let (Some(before), Some(after)) =
                (at_start.slots[*slot].value.clone(), self.state.slots[*slot].value.clone())
            else {
                continue;
            };
            let leaving: Vec<_> = self.pending[pending..]
                .iter()
                .filter_map(|jump| jump.state.slots[*slot].value.clone())
                .collect();
            let stays_within =
                leaving.iter().chain([&after]).all(|value| value.minus(&before).is_some());
            let moved = after
                .minus(&before)
                .filter(|_| self.state.is_reachable && stays_within)
                .map(|moved| match self.type_of(at_start.slots[*slot].var) {
                    ValueType::Int(int) if int.wraps && int.bits >= 32 => {
                        self.cx.symbols.modulo(&moved, int.bits)
                    }
                    _ => moved,
                });
            let step = moved.filter(|moved| self.cx.symbols.poly_born(moved) < pass.start);
            let uneven = if before.target().is_some() && stays_within {
                Guess::Within
            } else {
                Guess::Unknown
            };
            let next = match (&*guess, step) {
                (Guess::Unknown, _) => Guess::Unknown,
                (Guess::Untried, Some(step)) => Guess::Even(step),
                (Guess::Even(known), Some(step)) if *known == step => Guess::Even(step),
                _ => uneven,
            };
            // An untried register was given a value that fits any outcome but an even step or a new array.
            let was_enough = *guess == Guess::Untried
                && (next == Guess::Within || next == Guess::Unknown && before.target().is_none());
            is_settled &= next == *guess || was_enough;
            if next == Guess::Unknown {
                leaving
                    .iter()
                    .chain([&after])
                    .filter(|value| value.minus(&before).is_none())
                    .for_each(|value| self.escape(value));
            }
            *guess = next;
        }
        is_settled
    }

    /// Adds the changes that an earlier iteration could have made to what this one loaded.
    fn check_memory(
        &mut self,
        guesses: &mut Guesses,
        changes: &[Change],
        loads: usize,
        start: Time,
    ) -> bool {
        let mut fresh: Vec<&Change> =
            changes.iter().filter(|change| !guesses.changes.contains(change)).collect();
        let known = guesses.changes.len();
        let (mut tried, mut assumed) = (FxHashSet::default(), Vec::new());
        for seen in self.loads[loads..].iter().filter(|seen| seen.epoch < start) {
            let pattern = self.cx.symbols.widen(&seen.location, start);
            if fresh.is_empty() || !tried.insert((pattern.clone(), &seen.ty)) {
                continue;
            }
            let is_stale = |change: &mut &Change| match self
                .cx
                .effect_on(change, Touch { location: &pattern, ty: &seen.ty })
            {
                Effect::None => false,
                Effect::IfAliased(root) if self.may_assume_apart(&root, &pattern.root) => {
                    assumed.push((root, seen.location.root.base().clone()));
                    false
                }
                _ => true,
            };
            guesses.changes.extend(fresh.extract_if(.., is_stale).cloned());
        }
        self.assumed_apart.append(&mut assumed);
        guesses.changes.len() == known
    }

    fn check_relocations(&mut self, guesses: &mut Guesses, from: usize, start: Time) -> bool {
        let known = guesses.relocations.len();
        for moved in self.relocations[from..]
            .iter()
            .filter(|moved| moved.root.made().is_none_or(|made| made < start))
        {
            let pattern = self.cx.symbols.widen(moved, start);
            if !guesses.relocations.contains(&pattern) {
                guesses.relocations.push(pattern);
            }
        }
        guesses.relocations.len() == known
    }

    /// Sets the state after the loop, and that of each path that jumped past it.
    fn leave(
        &mut self,
        repeated: &'a Loop,
        pass: &Pass,
        entry: State,
        guesses: &Guesses,
        changes: &[Change],
        pending: usize,
    ) {
        let mut further = Vec::new();
        for mut jump in self.pending.split_off(pending) {
            if jump.exit != Exit::Break(repeated.id) {
                self.state = State { scope: pass.outer, ..jump.state };
                self.log_all(changes.iter().cloned());
                self.assume_some_path();
                jump.state = std::mem::take(&mut self.state);
                further.push(jump);
            } else if self.is_traced(repeated) {
                self.notes.push(super::Note {
                    kind: NoteKind::Leaves("a break or a failed test".into()),
                    place: jump.place,
                    phase: Phase::Body,
                });
            }
        }
        self.state = entry;
        let LoopRecord { last, is_complete, .. } = self.cx.loops[&pass.iteration].clone();
        let trips = last
            .filter(|_| is_complete)
            .map(|last| self.extremum(BinaryOp::Max, last.plus(1), Poly::default()));
        self.adopt(guesses, trips.as_ref(), repeated);
        self.log_all(changes.iter().cloned());
        if let (Some(counter), Some(count), Some(trips)) = (&repeated.counter, &pass.count, &trips)
            && let Some(moved) = count.step.times(trips)
            && !self.is_traced(repeated)
        {
            let address = self.locate(&counter.variable.place);
            let last = match (count.first.plus(&moved), &counter.variable.ty) {
                (Value::Int(last), ValueType::Int(int))
                    if int.bits < 32 || int.wraps && int.bits < 64 =>
                {
                    Value::Int(self.wrap(last, *int))
                }
                (last, _) => last,
            };
            self.write_at(address, &counter.variable, Some(last));
        }
        if !further.is_empty() {
            self.assume_some_path();
        }
        self.pending.append(&mut further);
    }
}
