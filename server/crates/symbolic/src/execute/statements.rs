//! Runs statements: assignments, branches, jumps and effects.

use looplens_ir::{Access, Effect, Expr, Jump, Name, Node, ReductionOp, Site, Statement};

use super::dataflow::MemoryUse;
use super::expressions::Branches;
use super::paths::Exit;
use super::updates::{ConditionalExtremum, as_conditional_extremum, as_flag, as_update};
use super::{Executor, Mode};
use crate::record::{Combining, EarlyExit, NoteKind, Op, OpaqueCause, Update};
use crate::value::{Fact, Location, Value};

/// Besides one for each local, since those are searched and copied.
const STEPS_PER_STATEMENT: usize = 300;

/// What the statements around an access say of it.
#[derive(Default)]
pub(super) struct Enclosing<'a> {
    /// The running statement is an update, which reads its target by this access.
    pub update: Option<(&'a Access, Update)>,
    pub is_synchronized: bool,
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// Runs statements whose locals stay alive afterwards.
    pub(crate) fn statements(&mut self, block: &'a [Statement]) {
        for statement in block {
            self.cx.budget().spend(STEPS_PER_STATEMENT + self.state.slots.len());
            if self.is_exhausted() {
                return;
            }
            if !self.state.is_reachable && self.may_land_in(statement) {
                self.forget_everything();
            }
            if self.state.is_reachable || matches!(statement, Statement::Declare(_)) {
                self.fuel -= 1;
                self.statement(statement);
            }
        }
    }

    fn may_land_in(&self, statement: &Statement) -> bool {
        let mut found = false;
        if self.cx.program.usage().has_landings(self.current()) {
            Node::Statement(statement)
                .walk(&mut |node| found |= matches!(node, Node::Statement(Statement::Landing(_))));
        }
        found
    }

    fn statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Declare(id) => self.declare(self.var(*id), None),
            Statement::Assign { target, value, site } => self.assign(target, value, *site),
            Statement::Accumulate { target, op, value, site } => {
                let combining = self.accumulating(*op, &target.ty, value);
                let update = Update { op: *op, statement: *site, sets_flag: false, combining };
                self.accumulate(target, target, value, update)
            }
            Statement::Evaluate(expr) => {
                let value = self.evaluate(expr);
                self.escape(&value);
            }
            Statement::Call(call) => self.call(call),
            Statement::If { condition, then, otherwise } => {
                match as_conditional_extremum(condition, then).filter(|_| otherwise.is_empty()) {
                    Some(extremum) => self.conditional_extremum(&extremum),
                    None => self.branch(condition, |executor| executor.statements(then), otherwise),
                }
            }
            Statement::Loop(repeated) => self.run_loop(repeated),
            Statement::Labelled(label, block) => {
                let fork = self.fork();
                self.statements(block);
                self.gather(fork, Exit::Break(*label));
            }
            Statement::Synchronized(block) => {
                let outer = std::mem::replace(&mut self.enclosing.is_synchronized, true);
                self.statements(block);
                self.enclosing.is_synchronized = outer;
            }
            Statement::Jump(jump, site) => self.jump(jump, *site),
            Statement::Effect(effect, site) => self.effect(effect, *site),
            Statement::Relocate(place) => {
                let moved = self.locate(place).location;
                self.relocate(moved);
            }
            Statement::Landing(site) => {
                self.note(NoteKind::Opaque(OpaqueCause::Landing), *site);
                self.forget_everything();
            }
        }
    }

    fn assign(&mut self, target: &'a Access, value: &'a Expr, statement: Site) {
        let address = self.locate(&target.place);
        let update = as_update(target, value).map(|(op, read)| {
            let combining = self.combining(op, read, value);
            (read, Update { op, statement, sets_flag: false, combining })
        });
        let flag = |op| Update { op, statement, sets_flag: true, combining: Combining::Freely };
        self.enclosing.update = update.or_else(|| Some((target, flag(as_flag(target, value)?))));
        let from = self.flow_mark();
        let value = self.evaluate(value);
        self.flow_access(from, &address.location, target, MemoryUse::Write, &value);
        self.write_at(address, target, Some(value));
        self.enclosing.update = None;
    }

    fn accumulate(
        &mut self,
        target: &'a Access,
        read: &'a Access,
        value: &'a Expr,
        update: Update,
    ) {
        let from = self.flow_mark();
        let value = self.evaluate(value);
        self.escape(&value);
        let address = self.locate(&target.place);
        self.enclosing.update = Some((read, update));
        self.read(read);
        self.flow(from, |_| Op::Combine(&target.ty));
        let how =
            if update.op == ReductionOp::Append { MemoryUse::Append } else { MemoryUse::Write };
        self.flow_access(from, &address.location, target, how, &Value::Untracked);
        self.write_at(address, target, None);
        self.enclosing.update = None;
    }

    fn conditional_extremum(&mut self, extremum: &ConditionalExtremum<'a>) {
        let &ConditionalExtremum { op, guard, candidate, read, target, site, .. } = extremum;
        let update = |executor: &mut Self| {
            let combining = executor.picking_by_test(extremum);
            let update = Update { op, statement: site, sets_flag: false, combining };
            executor.accumulate(target, read, candidate, update)
        };
        match guard {
            Some(guard) => self.branch(guard, update, &[]),
            None => update(self),
        }
    }

    fn branch(
        &mut self,
        condition: &'a Expr,
        then: impl FnOnce(&mut Self),
        otherwise: &'a [Statement],
    ) {
        let Branches { holds, fails } = self.branch_on(condition);
        let (fork, mut other) = (self.fork(), self.state.clone());
        self.flow_fork(holds.as_deref().unwrap_or_default());
        self.side(holds, then);
        std::mem::swap(&mut self.state, &mut other);
        self.side(fails, |executor| executor.statements(otherwise));
        self.join(fork, vec![other]);
    }

    /// Runs one side of a branch, with the facts that hold there. `None` if it is never taken.
    fn side(&mut self, facts: Option<Vec<Fact>>, run: impl FnOnce(&mut Self)) {
        let jumps = self.jumps.mark();
        self.state.is_reachable = facts.is_some();
        facts.into_iter().flatten().for_each(|fact| self.assume(fact));
        run(self);
        self.flow_side_end(jumps);
    }

    fn jump(&mut self, jump: &'a Jump, site: Site) {
        let (exit, result) = match jump {
            Jump::Break(label) => (Some(Exit::Break(*label)), None),
            Jump::Continue(label) => (Some(Exit::Continue(*label)), None),
            Jump::Return(result) => (Some(Exit::Return), result.as_ref()),
            Jump::Escape(construct) => {
                self.note(NoteKind::Leaves(EarlyExit::Escape(construct.clone())), site);
                (None, None)
            }
            Jump::Abort => (None, None),
        };
        let from = self.flow_mark();
        let result = result.map_or(Value::Untracked, |result| self.evaluate(result));
        self.flow_return(from);
        if let Some(exit) = exit {
            self.jump_to(exit, result, site);
        }
        self.state.is_reachable = false;
    }

    fn effect(&mut self, effect: &'a Effect, site: Site) {
        let kind = match effect {
            Effect::Opaque(what, named) => {
                for id in named {
                    let object = self.state.object(self.var(*id));
                    self.escape(&Value::pointer_to(Location::whole(object)));
                }
                self.forget_reachable();
                self.flow_alone(|_| Op::Opaque(what.callee.clone()));
                NoteKind::Opaque(match &what.unsettled {
                    Some(cause) => OpaqueCause::Unsettled(cause.clone()),
                    None => OpaqueCause::NotLowered(what.clause.clone()),
                })
            }
            Effect::Draw { function, generator } => {
                return self.draw(function, generator.as_ref(), site);
            }
            Effect::Unordered(what) => NoteKind::Unordered(what.clone()),
            Effect::InputOutput(function) => {
                self.flow_alone(|_| Op::InputOutput);
                NoteKind::InputOutput(function.clone())
            }
            Effect::Message(message) => return self.message(message, site),
            Effect::HiddenState(function) => NoteKind::HiddenState(function.clone()),
            Effect::Assumes(condition) => NoteKind::Assumes(condition.clone()),
            Effect::ShortCircuit(label) => {
                self.journal.short_circuits += 1;
                NoteKind::ShortCircuit(*label)
            }
            Effect::MayPanic(what) => NoteKind::MayPanic(what.clone()),
            Effect::Region => NoteKind::Region,
            Effect::Holds(..) | Effect::Exchanged(_) | Effect::Copied(_) => return,
            Effect::Observe(..) if self.is_in_callee() => return,
            Effect::Observe(role, integer) => {
                let checkpoint = self.mode.checkpoint();
                let value = self.index(integer);
                self.mode.roll_back(checkpoint);
                NoteKind::Value(*role, value, self.state.scope)
            }
        };
        self.note(kind, site);
    }

    fn draw(&mut self, function: &Name, generator: Option<&'a Access>, site: Site) {
        self.flow_alone(|_| Op::Draw);
        let mut write = None;
        if let Some(generator) = generator {
            let address = self.locate(&generator.place);
            self.read_at(&address, generator);
            write = self.write_at(address, generator, None);
            // A generator that lives and dies within the iteration is not recorded, and carries nothing.
            if write.is_none() {
                return;
            }
        }
        self.note(NoteKind::Draw(function.clone(), write), site);
    }
}
