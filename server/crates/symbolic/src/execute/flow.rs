//! Runs statements: assignments, branches, jumps and effects.

use looplens_ir::{Access, Effect, Expr, Jump, Node, ReductionOp, Site, Statement};

use super::conditions::Branches;
use super::tape::{Act, RESULT, Use};
use super::updates::{Contest, as_contest, as_flag, as_update, may_trap};
use super::{Exit, Machine, NoteKind, Pending, State, Update};
use crate::values::{Fact, Location, ScopeId, Value};

/// Besides one for each local, since those are searched and copied.
const STEPS_PER_STATEMENT: usize = 300;

/// Where paths parted, to be joined later.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    scope: ScopeId,
    slots: usize,
    pending: usize,
}

impl<'a> Machine<'_, '_, 'a> {
    /// Runs statements whose locals stay alive afterwards.
    pub(super) fn statements(&mut self, block: &'a [Statement]) {
        for statement in block {
            self.cx.symbols.effort.spend(STEPS_PER_STATEMENT + self.state.slots.len());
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
        if self.cx.usage.has_landings(self.current) {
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
                self.accumulate(target, target, *op, value, *site)
            }
            Statement::Evaluate(expr) => {
                let value = self.evaluate(expr);
                self.escape(&value);
            }
            Statement::Call(call) => self.call(call),
            Statement::If { condition, then, otherwise } => {
                match as_contest(condition, then).filter(|_| otherwise.is_empty()) {
                    Some(contest) => self.contest(&contest),
                    None => self.branch(condition, |machine| machine.statements(then), otherwise),
                }
            }
            Statement::Loop(repeated) => self.run_loop(repeated),
            Statement::Labelled(label, block) => {
                let fork = self.fork();
                self.statements(block);
                self.gather(fork, Exit::Break(*label));
            }
            Statement::Synchronized(block) => {
                let outer = std::mem::replace(&mut self.is_synchronized, true);
                self.statements(block);
                self.is_synchronized = outer;
            }
            Statement::Jump(jump, site) => self.jump(jump, *site),
            Statement::Effect(effect, site) => self.effect(effect, *site),
            Statement::Relocate(place) => {
                let moved = self.locate(place).location;
                self.relocate(moved);
            }
            Statement::Landing(site) => {
                self.note(
                    NoteKind::Opaque("has a label that goto or catch can reach".into()),
                    *site,
                );
                self.forget_everything();
            }
        }
    }

    fn assign(&mut self, target: &'a Access, value: &'a Expr, statement: Site) {
        let address = self.locate(&target.place);
        let update = as_update(target, value)
            .map(|(op, read)| (read, Update { op, statement, sets_flag: false }));
        if let Some((_, Update { op: ReductionOp::And | ReductionOp::Or, .. })) = update
            && may_trap(value)
        {
            let condition = format!(
                "the operands of {} are safe to compute after its value is settled",
                target.text
            );
            self.note(NoteKind::Assumes(condition.into()), statement);
        }
        self.updating = update.or_else(|| {
            as_flag(target, value).map(|op| (target, Update { op, statement, sets_flag: true }))
        });
        let from = self.tape.len();
        let value = self.evaluate(value);
        let taped = self.taped(&address.location);
        self.tape_access(from, taped, target, Use::Write, value.as_int().cloned());
        self.write_at(address, target, Some(value));
        self.updating = None;
    }

    fn accumulate(
        &mut self,
        target: &'a Access,
        read: &'a Access,
        op: ReductionOp,
        value: &'a Expr,
        statement: Site,
    ) {
        let from = self.tape.len();
        let value = self.evaluate(value);
        self.escape(&value);
        let address = self.locate(&target.place);
        self.updating = Some((read, Update { op, statement, sets_flag: false }));
        self.read(read);
        self.tape(from, Act::Combine(&target.ty));
        let how = if op == ReductionOp::Append { Use::Append } else { Use::Write };
        self.tape_access(from, self.taped(&address.location), target, how, None);
        self.write_at(address, target, None);
        self.updating = None;
    }

    fn contest(&mut self, contest: &Contest<'a>) {
        let Statement::Assign { target, site, .. } = contest.assignment else { return };
        let update = |machine: &mut Self| {
            machine.accumulate(target, contest.read, contest.op, contest.candidate, *site)
        };
        match contest.guard {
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
        let fork = self.fork();
        let mut other = self.state.clone();
        let guards = holds.iter().flatten().filter_map(Fact::constraint);
        let on_data = guards.into_iter().any(|guard| self.turns_on_data(guard.poly()));
        self.tape_alone(Act::Fork { on_data });
        self.take(holds);
        then(self);
        self.tape_side(fork.pending);
        let pending = self.pending.len();
        std::mem::swap(&mut self.state, &mut other);
        self.take(fails);
        self.statements(otherwise);
        self.tape_side(pending);
        self.join_with(fork, vec![other]);
    }

    fn take(&mut self, side: Option<Vec<Fact>>) {
        self.state.is_reachable = side.is_some();
        side.into_iter().flatten().for_each(|fact| self.assume(fact));
    }

    pub(super) fn fork(&self) -> Fork {
        Fork { scope: self.state.scope, slots: self.state.slots.len(), pending: self.pending.len() }
    }

    fn join_with(&mut self, fork: Fork, mut paths: Vec<State>) {
        paths.push(std::mem::take(&mut self.state));
        self.join(paths, fork.scope, fork.slots, self.pending.len() == fork.pending);
    }

    /// Joins the current path with those that took `exit` since the fork, and gives their results.
    pub(super) fn gather(&mut self, fork: Fork, exit: Exit) -> Vec<Value> {
        let arrived = self.pending.extract_if(fork.pending.., |pending| pending.exit == exit);
        let (paths, results) = arrived.map(|pending| (pending.state, pending.result)).unzip();
        self.join_with(fork, paths);
        results
    }

    fn jump(&mut self, jump: &'a Jump, site: Site) {
        let (exit, result) = match jump {
            Jump::Break(label) => (Some(Exit::Break(*label)), None),
            Jump::Continue(label) => (Some(Exit::Continue(*label)), None),
            Jump::Return(result) => (Some(Exit::Return), result.as_ref()),
            Jump::Escape(how) => {
                self.note(NoteKind::Leaves(how.clone()), site);
                (None, None)
            }
            Jump::Abort => (None, None),
        };
        let from = self.tape.len();
        let result = result.map_or(Value::Untracked, |result| self.evaluate(result));
        self.tape(from, Act::Set(RESULT, None));
        if let Some(exit) = exit {
            self.pending.push(Pending {
                exit,
                state: self.state.clone(),
                result,
                place: self.place(site),
            });
        }
        self.state.is_reachable = false;
    }

    fn effect(&mut self, effect: &'a Effect, site: Site) {
        let kind = match effect {
            Effect::Opaque(what, named) => {
                for id in named {
                    let var = self.var(*id);
                    self.escape(&Value::pointer_to(Location::whole(self.state.object(var))));
                }
                self.forget_reachable();
                self.tape_alone(Act::Unseen(what.clone()));
                NoteKind::Opaque(what.clone())
            }
            Effect::Draw { function, generator } => {
                self.tape_alone(Act::Draw);
                let next_event = generator.as_ref().map(|generator| {
                    let address = self.locate(&generator.place);
                    self.read_at(address.clone(), generator);
                    let next_event = self.events.len();
                    self.write_at(address, generator, None);
                    next_event
                });
                // A generator that lives and dies within the iteration leaves no event, and carries nothing.
                if next_event == Some(self.events.len()) {
                    return;
                }
                NoteKind::Draw(function.clone(), next_event)
            }
            Effect::Unordered(what) => NoteKind::Unordered(what.clone()),
            Effect::InputOutput(function) => {
                self.tape_alone(Act::InputOutput);
                NoteKind::InputOutput(function.clone())
            }
            Effect::Message(message) => {
                self.tape_alone(Act::InputOutput);
                return self.message(message, site);
            }
            Effect::HiddenState(function) => NoteKind::HiddenState(function.clone()),
            Effect::Assumes(condition) => NoteKind::Assumes(condition.clone()),
            Effect::ShortCircuit(label) => NoteKind::ShortCircuit(*label),
            Effect::MayPanic(what) => NoteKind::MayPanic(what.clone()),
            Effect::Region => NoteKind::Region,
            Effect::Exchanged(_) | Effect::Copied(_) => return,
            Effect::Observe(..) if self.via.is_some() => return,
            Effect::Observe(role, integer) => {
                let (recorded, taped) = (self.events.len(), self.tape.len());
                let value = self.index(integer);
                self.events.truncate(recorded);
                self.tape.truncate(taped);
                NoteKind::Value(*role, value, self.state.scope)
            }
        };
        self.note(kind, site);
    }
}
