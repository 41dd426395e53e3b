//! What is taken to hold at the start of any iteration, and how a pass bears that out or weakens it.

use std::rc::Rc;

use looplens_ir::{Effect, Loop, Node, Place, Statement, ValueType};
use rustc_hash::FxHashSet;

use super::counting::has_exits;
use crate::execute::journal::Checkpoint;
use crate::execute::paths::JumpMark;
use crate::execute::{Executor, Mode};
use crate::memory::{Change, Clobber, MemoryRef};
use crate::program::Var;
use crate::record::{AffineCounter, State, UnevenRegister};
use crate::value::{Location, Poly, Time, Value};

/// What a register holds at the start of an iteration, from the strongest guess to the weakest.
#[derive(Clone, PartialEq)]
enum Recurrence {
    /// Not tried yet: an unknown distance from its first value.
    Untried,
    /// Its first value plus this step for each iteration.
    Affine(Poly),
    /// A pointer somewhere in the array in which it began.
    WithinArray,
    Unknown,
}

pub(super) struct Guesses {
    /// For the slot of each register that the loop assigns.
    registers: Vec<(usize, Recurrence)>,
    /// The writes of earlier iterations that matter to a load.
    pub changes: Vec<Change>,
    /// The containers whose storage earlier iterations have passed on.
    relocations: Vec<Location>,
    pub counter: Option<AffineCounter>,
}

impl Guesses {
    /// Like the other checks, it is true if the guess has held, and otherwise weakens that.
    pub fn check_counter(&mut self, is_counted: bool) -> bool {
        is_counted || self.counter.take().is_none()
    }

    pub fn inductions(&self, entry: &State) -> Vec<(Var, Poly)> {
        let affine = self.registers.iter().filter_map(|(slot, guess)| match guess {
            Recurrence::Affine(step) if !step.is_zero() => {
                Some((entry.slots[*slot].var, step.clone()))
            }
            _ => None,
        });
        affine.collect()
    }

    pub fn uneven_registers(&self, entry: &State, at_start: &State) -> Vec<UnevenRegister> {
        let uneven = self.registers.iter().filter(|(_, guess)| *guess == Recurrence::Unknown);
        let describe = |(slot, _): &(usize, _)| {
            Some(UnevenRegister {
                register: entry.slots[*slot].declared,
                first: entry.value(*slot)?.as_int()?.clone(),
                current: at_start.value(*slot)?.as_int()?.as_sym()?,
            })
        };
        uneven.filter_map(describe).collect()
    }
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn counter_of(&self, repeated: &Loop) -> Option<Var> {
        Some(self.var(repeated.counter.as_ref()?.variable.place.variable()?))
    }

    pub(super) fn first_guesses(&mut self, repeated: &'a Loop) -> Guesses {
        let mut assigned = self.assigned_slots(repeated);
        let counter = repeated.counter.as_ref().and_then(|counter| {
            let Place::Variable(id) = counter.variable.place else { return None };
            let var = self.var(id);
            assigned.extend(self.state.slot(var));
            let first = self.peek(var);
            let first = self.as_type(first, &counter.variable.ty);
            let step = self.evaluate(&counter.step).as_int()?.clone();
            first.can_advance().then_some(AffineCounter { first, step })
        });
        assigned.sort_unstable();
        assigned.dedup();
        let counter_slot = self.counter_of(repeated).and_then(|var| self.state.slot(var));
        let guess = |slot: usize| {
            let may_be_affine = self.state.value(slot)?.can_advance() && Some(slot) != counter_slot;
            Some((slot, if may_be_affine { Recurrence::Untried } else { Recurrence::Unknown }))
        };
        let registers = assigned.into_iter().filter_map(guess).collect();
        Guesses { registers, changes: Vec::new(), relocations: Vec::new(), counter }
    }

    /// The locals from outside the loop that its text assigns.
    fn assigned_slots(&self, repeated: &Loop) -> Vec<usize> {
        let mut assigned = Vec::new();
        Node::walk_iteration(repeated, &mut |node| {
            let Node::Statement(statement) = node else { return };
            let id = match statement {
                Statement::Assign { target, .. }
                | Statement::Accumulate { target, .. }
                | Statement::Effect(Effect::Draw { generator: Some(target), .. }, _) => {
                    target.place.variable()
                }
                Statement::Call(call) => call.result,
                Statement::Loop(inner) => {
                    inner.counter.as_ref().and_then(|it| it.variable.place.variable())
                }
                Statement::Landing(_) => return assigned.extend(0..self.state.slots.len()),
                _ => None,
            };
            assigned.extend(id.and_then(|id| self.state.slot(self.var(id))));
        });
        assigned
    }

    /// Sets the registers to what they hold after `iterations`, or after an unknown number.
    pub(super) fn adopt(&mut self, guesses: &Guesses, iterations: Option<&Poly>, repeated: &Loop) {
        let counter = self.counter_of(repeated).filter(|_| guesses.counter.is_some());
        for (slot, guess) in &guesses.registers {
            let Some(first) = self.state.slots[*slot].value.clone() else { continue };
            let var = self.state.slots[*slot].var;
            let moved = match guess {
                Recurrence::Affine(step) => {
                    iterations.and_then(|iterations| step.times(iterations))
                }
                _ => None,
            };
            let stays_in_array =
                || *guess != Recurrence::Unknown || Some(var) == counter && !has_exits(repeated);
            let value = match (moved, &*first, self.type_of(var)) {
                (Some(moved), Value::Int(first), ValueType::Int(int))
                    if int.wraps && int.bits < 64 =>
                {
                    Value::Int(self.wrap(first + &moved, int))
                }
                (Some(moved), ..) => first.plus(&moved),
                (None, Value::Pointer(_), _) if stays_in_array() => {
                    first.plus(&self.unknown_index())
                }
                _ => {
                    self.forget_register(*slot);
                    continue;
                }
            };
            self.state.set(*slot, value);
        }
        guesses.relocations.iter().for_each(|moved| self.relocate(moved.clone()));
    }

    /// Compares each register at the end of the pass that began at `start` with what it began as.
    pub(super) fn check_registers(
        &mut self,
        guesses: &mut Guesses,
        at_start: &State,
        start: Time,
        jumps: JumpMark,
    ) -> bool {
        let mut have_held = true;
        for (slot, guess) in &mut guesses.registers {
            let (Some(before), Some(after)) =
                (at_start.value(*slot), self.state.slots[*slot].value.clone())
            else {
                continue;
            };
            let leaving =
                self.jumps.since(jumps).iter().filter_map(|it| it.state.slots[*slot].value.clone());
            // The values that are no known distance from the first, on any way out of the pass.
            let strays: Vec<Rc<Value>> =
                leaving.chain([after.clone()]).filter(|it| it.minus(before).is_none()).collect();
            let step = self.step_of(at_start.slots[*slot].var, before, &after);
            let step =
                step.filter(|step| strays.is_empty() && self.cx.symbols.poly_born(step) < start);
            let is_pointer = before.target().is_some();
            let next = match (&*guess, step) {
                (Recurrence::Unknown, _) => Recurrence::Unknown,
                (Recurrence::Untried, Some(step)) => Recurrence::Affine(step),
                (Recurrence::Affine(known), Some(step)) if *known == step => {
                    Recurrence::Affine(step)
                }
                _ if is_pointer && strays.is_empty() => Recurrence::WithinArray,
                _ => Recurrence::Unknown,
            };
            // An untried register was given a value that fits any outcome but an even step or a new array.
            let was_enough = *guess == Recurrence::Untried
                && (next == Recurrence::WithinArray || next == Recurrence::Unknown && !is_pointer);
            have_held &= next == *guess || was_enough;
            if next == Recurrence::Unknown {
                strays.iter().for_each(|value| self.escape(value));
            }
            *guess = next;
        }
        have_held
    }

    /// How far a variable has moved in a pass that goes on to the next.
    fn step_of(&self, var: Var, before: &Value, after: &Value) -> Option<Poly> {
        let moved = after.minus(before).filter(|_| self.state.is_reachable)?;
        Some(match self.type_of(var) {
            ValueType::Int(int) if int.wraps && int.bits >= 32 => {
                self.cx.symbols.modulo(&moved, int.bits)
            }
            _ => moved,
        })
    }

    /// Adds the changes that an earlier iteration could have made to what this one loaded.
    pub(super) fn check_memory(
        &mut self,
        guesses: &mut Guesses,
        changes: &[Change],
        start: Time,
        since: Checkpoint<M::Checkpoint>,
    ) -> bool {
        let mut fresh: Vec<&Change> =
            changes.iter().filter(|it| !guesses.changes.contains(it)).collect();
        let (known, mut tried) = (guesses.changes.len(), FxHashSet::default());
        for load in self.journal.loads[since.loads..].iter().filter(|load| load.epoch < start) {
            let pattern = self.cx.symbols.widen(&load.location, start);
            if fresh.is_empty() || !tried.insert((pattern.clone(), &load.ty)) {
                continue;
            }
            let loaded = MemoryRef { location: &pattern, ty: &load.ty };
            let matters = |change: &mut &Change| match change.clobbers(loaded, self.cx.aliases()) {
                Clobber::Never => false,
                Clobber::IfAliased(written) => {
                    !self.mode.assume_apart(written, &load.location.root, Time::MAX)
                }
                Clobber::Possibly => true,
            };
            guesses.changes.extend(fresh.extract_if(.., matters).cloned());
        }
        guesses.changes.len() == known
    }

    pub(super) fn check_relocations(
        &self,
        guesses: &mut Guesses,
        start: Time,
        since: Checkpoint<M::Checkpoint>,
    ) -> bool {
        let known = guesses.relocations.len();
        for moved in self.journal.relocations[since.relocations..]
            .iter()
            .filter(|it| it.root.is_older_than(start))
        {
            let pattern = self.cx.symbols.widen(moved, start);
            if !guesses.relocations.contains(&pattern) {
                guesses.relocations.push(pattern);
            }
        }
        guesses.relocations.len() == known
    }
}
