//! Runs one iteration: the counter's step, the test, the body and the latch.

use looplens_ir::{Counter, Loop};

use super::RunningLoop;
use super::guesses::Guesses;
use crate::execute::paths::Exit;
use crate::execute::{Executor, LoopRole, Mode};
use crate::record::{AffineCounter, LoopBounds, LoopPass, Op, Phase, State};
use crate::value::{Fact, Value};

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// Also gives the state at the iteration's start, and whether the counter kept to its guess.
    pub(super) fn pass(
        &mut self,
        repeated: &'a Loop,
        role: &LoopRole,
        guesses: &Guesses,
    ) -> (LoopPass, State, bool) {
        let (start, outer) = (self.cx.symbols.tick(), self.state.scope);
        let (iteration, func) = (self.cx.symbols.iteration(), self.current());
        self.mode.begin_pass(role, start, iteration);
        self.loops.0.push(RunningLoop { id: repeated.id, func, start });
        self.flow_alone(|_| Op::Enter { iteration, repeated, unit: func.unit });
        self.assume(Fact::Loop(iteration));
        self.adopt(guesses, Some(&iteration.into()), repeated);
        self.log_all(&guesses.changes);
        let at_start = self.state.clone();

        self.mode.begin_phase(role, Phase::Count);
        let count = guesses.counter.as_ref();
        let value = count.and_then(|it| Some(it.first.plus(&it.step.times(&iteration.into())?)));
        if let Some(Counter { variable, .. }) = &repeated.counter {
            let address = self.locate(&variable.place);
            let value = value.clone().unwrap_or_else(|| self.unknown(&variable.ty));
            self.write_at(address, variable, Some(value));
        }

        self.mode.begin_phase(role, Phase::Control);
        let before = self.checkpoint();
        self.statements(&repeated.test);
        // The failed test of the traced loop is how it ends, and no early exit.
        if *role != LoopRole::Other {
            self.jumps.take_since(before.jumps);
        }
        let mut bounds = LoopBounds { start, last: None, is_complete: false };
        let mut is_counted = self.compare_counter(repeated, count.zip(value.as_ref()), &mut bounds);
        let inner = self.state.scope;

        self.mode.begin_phase(role, Phase::Body);
        self.body(repeated, role);
        is_counted &= self.leaves_counter_alone(repeated, value.as_ref());
        bounds.is_complete &= self.jumps.since(before.jumps).is_empty()
            && self.journal.short_circuits == before.short_circuits;
        self.cx.loops.insert(iteration, bounds);
        self.loops.0.pop();
        let pass = LoopPass { start, iteration, outer, inner, count: None, inductions: Vec::new() };
        (pass, at_start, is_counted)
    }

    /// Assumes that the counter has passed its test. False unless it counts as was guessed.
    fn compare_counter(
        &mut self,
        repeated: &'a Loop,
        guessed: Option<(&AffineCounter, &Value)>,
        bounds: &mut LoopBounds,
    ) -> bool {
        let Some(counter) = &repeated.counter else { return false };
        let (bound, step) = (self.evaluate(&counter.bound), self.evaluate(&counter.step));
        let is_counted = guessed.is_some_and(|(count, value)| {
            step.as_int() == Some(&count.step)
                && self.bound_by(repeated, counter, count, value, &bound, bounds)
        });
        if bounds.last.is_none() {
            self.assume_some_path();
        }
        is_counted
    }

    fn body(&mut self, repeated: &'a Loop, role: &LoopRole) {
        let skipped = if let LoopRole::Traced { skipped } = role { skipped } else { &(0..0) };
        let fork = self.fork();
        self.statements(&repeated.body[..skipped.start]);
        self.statements(&repeated.body[skipped.end..]);
        self.gather(fork, Exit::Continue(repeated.id));
        self.statements(&repeated.latch);
    }

    /// The counter still has the value that the iteration began with, or the iteration never ends.
    fn leaves_counter_alone(&mut self, repeated: &Loop, began_with: Option<&Value>) -> bool {
        let now = self.counter_of(repeated).map(|var| self.peek(var));
        let moved = now.zip(began_with).and_then(|(now, before)| now.minus(before));
        !self.state.is_reachable || moved.is_some_and(|moved| moved.is_zero())
    }
}
