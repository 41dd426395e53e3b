//! Runs a loop's body once, for an arbitrary iteration, from a state that is a fixed point.
//!
//! The first pass starts from optimistic guesses: that earlier iterations have changed no memory,
//! and that each variable is an affine recurrence. A pass that contradicts a guess is undone, and run
//! again with a weaker one. With `i0` for the iteration's number:
//!
//! ```c
//! for (int i = 0; i < n; i++) { a[k] = *count; k += 2; *count += 1; }
//! ```
//!
//! | Pass | `k` at its start | `*count` at its start  | What it finds                           |
//! | ---- | ---------------- | ---------------------- | --------------------------------------- |
//! | 1    | Unknown          | As before the loop     | `k` gains 2, and `*count` is written    |
//! | 2    | `k + 2 * i0`     | Written by then        | Both guesses hold                       |
//!
//! So the write is to `a[k + 2 * i0]`. Guesses only ever get weaker, so the passes come to an end.

mod counting;
mod guesses;
mod pass;

use looplens_ir::{BinaryOp, Loop, LoopId, Statement, ValueType};
use rustc_hash::FxHashSet;

use super::paths::{Exit, JumpMark};
use super::{Executor, LoopRole, Mode};
use crate::memory::Change;
use crate::program::Func;
use crate::record::{Attribution, BackEdge, LoopBounds, LoopPass, NoteKind, Op, State};
use crate::value::{Poly, Time, Value};
use guesses::Guesses;

/// Those of expanded callees count too.
const MAX_NESTED_LOOPS: usize = 32;

/// The loops whose bodies are being run, the innermost last.
#[derive(Default)]
pub(super) struct RunningLoops(Vec<RunningLoop>);

struct RunningLoop {
    id: LoopId,
    func: Func,
    start: Time,
}

impl RunningLoops {
    pub fn innermost_start(&self) -> Option<Time> {
        self.0.last().map(|running| running.start)
    }

    pub fn contains(&self, id: LoopId) -> bool {
        self.0.iter().any(|running| running.id == id)
    }

    pub fn any_in(&self, func: Func) -> bool {
        self.0.iter().any(|running| running.func == func)
    }
}

/// A pass that has borne out its guesses.
struct FixedPoint {
    pass: LoopPass,
    guesses: Guesses,
    /// Patterns for all that an iteration writes.
    changes: Vec<Change>,
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn run_loop(&mut self, repeated: &'a Loop) {
        if self.loops.0.len() >= MAX_NESTED_LOOPS {
            self.fuel = 0;
            return;
        }
        if !self.is_in_callee() {
            M::before_loop(self, repeated);
        }
        if repeated.directive.is_some() {
            self.note(NoteKind::Region, repeated.site);
        }
        let (slots, before) = (self.state.slots.len(), self.mode.checkpoint());
        self.statements(&repeated.setup);
        if self.state.is_reachable {
            self.read_inherited_counter(repeated);
            let (pass, _) = self.repeat(repeated, &LoopRole::Other);
            if !self.is_in_callee() {
                self.mode.after_loop(repeated, pass, before);
            }
        }
        self.state.slots.truncate(slots);
    }

    /// A counter that the loop's own setup does not set goes on from what it held before.
    fn read_inherited_counter(&mut self, repeated: &'a Loop) {
        let Some(counter) = &repeated.counter else { return };
        let sets_it = |statement: &Statement| match statement {
            Statement::Assign { target, .. } => *target == counter.variable,
            _ => false,
        };
        if !repeated.setup.iter().any(sets_it) {
            let address = self.locate(&counter.variable.place);
            self.read_at(&address, &counter.variable);
        }
    }

    /// Runs a loop whose setup is done, and goes on after it. Also says where it may break.
    pub(crate) fn repeat(
        &mut self,
        repeated: &'a Loop,
        role: &LoopRole,
    ) -> (LoopPass, Vec<Attribution>) {
        let guesses = self.first_guesses(repeated);
        let (entry, jumps) = (self.state.clone(), self.jumps.mark());
        let fixed = self.fixed_point(repeated, role, &entry, guesses);
        let breaks = self.pass_jumps_on(repeated, &fixed, jumps);
        self.state = entry;
        self.leave(repeated, role, &fixed);
        if !self.jumps.since(jumps).is_empty() {
            self.assume_some_path();
        }
        (fixed.pass, breaks)
    }

    fn fixed_point(
        &mut self,
        repeated: &'a Loop,
        role: &LoopRole,
        entry: &State,
        mut guesses: Guesses,
    ) -> FixedPoint {
        let checkpoint = self.checkpoint();
        loop {
            let (log, hidden) = (self.cx.log.newest(), self.hidden_objects());
            let (mut pass, at_start, is_counted) = self.pass(repeated, role, &guesses);
            let changes = self.cx.log.patterns_since(log, pass.start, &self.cx.symbols);
            // Every check is made, since each weakens the guesses that it finds wrong.
            let counter = guesses.check_counter(is_counted);
            let registers =
                self.check_registers(&mut guesses, &at_start, pass.start, checkpoint.jumps);
            let memory = self.check_memory(&mut guesses, &changes, pass.start, checkpoint);
            let relocations = self.check_relocations(&mut guesses, pass.start, checkpoint);
            let escapes = !hidden.iter().any(|made| self.cx.escapes.contains(*made));
            if counter && registers && memory && relocations && escapes || self.is_exhausted() {
                (pass.count, pass.inductions) =
                    (guesses.counter.clone(), guesses.inductions(entry));
                self.flow_alone(|executor| {
                    let uneven = guesses.uneven_registers(entry, &at_start);
                    Op::Leave(BackEdge { outer: pass.outer, end: executor.state.scope, uneven })
                });
                return FixedPoint { pass, guesses, changes };
            }
            let line = repeated.site.line;
            tracing::trace!(
                line,
                counter,
                registers,
                memory,
                relocations,
                escapes,
                "not all guesses hold, so they are weakened"
            );
            self.roll_back(checkpoint);
            self.state = entry.clone();
        }
    }

    /// The locals and blocks in sight that no unknown pointer can reach so far.
    fn hidden_objects(&self) -> FxHashSet<Time> {
        let made = self.state.slots.iter().filter_map(|slot| match &slot.value {
            Some(value) => value.target()?.root.made(),
            None => Some(slot.declared),
        });
        made.filter(|made| !self.cx.escapes.contains(*made)).collect()
    }

    /// Makes each path that jumped past the loop stand for any iteration, and gives those that
    /// only break out of it.
    fn pass_jumps_on(
        &mut self,
        repeated: &Loop,
        fixed: &FixedPoint,
        since: JumpMark,
    ) -> Vec<Attribution> {
        let (breaks, mut further): (Vec<_>, Vec<_>) = (self.jumps.take_since(since).into_iter())
            .partition(|jump| jump.exit == Exit::Break(repeated.id));
        for jump in &mut further {
            self.state = State { scope: fixed.pass.outer, ..std::mem::take(&mut jump.state) };
            self.log_all(&fixed.changes);
            self.assume_some_path();
            jump.state = std::mem::take(&mut self.state);
        }
        self.jumps.put_back(further);
        breaks.into_iter().map(|jump| jump.at).collect()
    }

    /// From the state before the loop to that after it.
    fn leave(&mut self, repeated: &'a Loop, role: &LoopRole, fixed: &FixedPoint) {
        let LoopBounds { last, is_complete, .. } = self.cx.loops[&fixed.pass.iteration].clone();
        let trips = last
            .filter(|_| is_complete)
            .map(|last| self.extremum(BinaryOp::Max, last.plus(1), Poly::default()));
        self.adopt(&fixed.guesses, trips.as_ref(), repeated);
        self.log_all(&fixed.changes);
        if let (Some(counter), Some(count), Some(trips)) =
            (&repeated.counter, &fixed.pass.count, &trips)
            && let Some(moved) = count.step.times(trips)
            && *role == LoopRole::Other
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
    }
}
