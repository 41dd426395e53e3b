//! How paths part, jump and join again, and what a value is once they have.

use std::rc::Rc;

use looplens_ir::{Label, Site, ValueType};

use super::{Executor, Mode};
use crate::record::{Attribution, State};
use crate::value::{Address, Constraint, Fact, Poly, Root, ScopeId, Symbols, Value};

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Break(Label),
    Continue(Label),
    Return,
}

/// A path that has jumped, and waits for the end of its target.
pub(super) struct PendingJump {
    pub exit: Exit,
    pub state: State,
    pub result: Value,
    pub at: Attribution,
}

#[derive(Default)]
pub(super) struct Jumps(Vec<PendingJump>);

/// How many jumps were pending at some point.
#[derive(Clone, Copy)]
pub(super) struct JumpMark(usize);

impl Jumps {
    pub fn mark(&self) -> JumpMark {
        JumpMark(self.0.len())
    }

    pub fn since(&self, mark: JumpMark) -> &[PendingJump] {
        &self.0[mark.0..]
    }

    pub fn take_since(&mut self, mark: JumpMark) -> Vec<PendingJump> {
        self.0.split_off(mark.0)
    }

    pub fn put_back(&mut self, jumps: Vec<PendingJump>) {
        self.0.extend(jumps);
    }
}

/// Where paths parted, to be joined later.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    scope: ScopeId,
    slots: usize,
    jumps: JumpMark,
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn assume(&mut self, fact: Fact) {
        self.state.scope = self.cx.scopes.push(self.state.scope, fact);
    }

    /// States that only some of the paths that got to this scope go on.
    pub(super) fn assume_some_path(&mut self) {
        let chosen = Poly::from(self.cx.symbols.unknown((0, 1)));
        self.assume(Fact::Guard(Constraint::NonZero(chosen)));
    }

    /// Sets this path aside until the end of what it jumps out of.
    pub(super) fn jump_to(&mut self, exit: Exit, result: Value, site: Site) {
        let (state, at) = (self.state.clone(), self.attribution(site));
        self.jumps.0.push(PendingJump { exit, state, result, at });
    }

    /// The jumps whose targets lie outside all that has been run.
    pub(crate) fn pending_jumps(&self) -> impl Iterator<Item = (Exit, &Attribution)> {
        self.jumps.0.iter().map(|jump| (jump.exit, &jump.at))
    }

    pub(super) fn fork(&self) -> Fork {
        Fork { scope: self.state.scope, slots: self.state.slots.len(), jumps: self.jumps.mark() }
    }

    /// Joins the current path with those that took `exit` since the fork, and gives their results.
    pub(super) fn gather(&mut self, fork: Fork, exit: Exit) -> Vec<Value> {
        let arrived = self.jumps.0.extract_if(fork.jumps.0.., |jump| jump.exit == exit);
        let (paths, results) = arrived.map(|jump| (jump.state, jump.result)).unzip();
        self.join(fork, paths);
        results
    }

    /// Goes on from the current path and all of `paths`.
    pub(super) fn join(&mut self, fork: Fork, mut paths: Vec<State>) {
        paths.push(std::mem::take(&mut self.state));
        paths.iter_mut().for_each(|path| path.slots.truncate(fork.slots));
        let unreachable = paths.extract_if(.., |path| !path.is_reachable).last();
        let Some(first) = paths.pop() else {
            self.state = unreachable.expect("there is at least one path");
            return;
        };
        self.state = first;
        // Otherwise another path from the fork has jumped further out.
        let is_exhaustive = self.jumps.since(fork.jumps).is_empty();
        if paths.is_empty() && !is_exhaustive {
            return;
        }
        let mut own = std::mem::replace(&mut self.state.scope, fork.scope);
        if paths.is_empty() {
            let facts = self.cx.scopes.below(own, fork.scope);
            let facts: Vec<_> = facts.filter_map(|(_, fact)| fact.constraint().cloned()).collect();
            facts.into_iter().rev().for_each(|constraint| self.assume(Fact::Implied(constraint)));
        } else if !is_exhaustive {
            self.assume_some_path();
        }
        for path in paths {
            self.join_memory(path.memory);
            self.join_registers(path, own, fork.scope);
            own = fork.scope;
        }
    }

    /// `own` is the scope in which the current path gave the registers their values.
    fn join_registers(&mut self, other: State, own: ScopeId, outer: ScopeId) {
        for (index, slot) in other.slots.into_iter().enumerate() {
            if let (Some(mine), Some(theirs)) = (self.state.slots[index].value.clone(), slot.value)
                && !Rc::ptr_eq(&mine, &theirs)
            {
                let cases = [(&*mine, own), (&*theirs, other.scope)];
                let value = self.choice(outer, cases, &self.type_of(slot.var));
                self.state.set(index, value);
            }
        }
    }

    /// One of two values, each from a scope below `outer`.
    pub(super) fn choice(
        &mut self,
        outer: ScopeId,
        cases: [(&Value, ScopeId); 2],
        ty: &ValueType,
    ) -> Value {
        let value = self.either(cases[0].0, cases[1].0, ty);
        // In a narrow type that wraps, a polynomial is only congruent to the value.
        let is_exact = !matches!(ty, ValueType::Int(int) if int.wraps && int.bits < 64);
        let leaves_loop = |scope| self.cx.scopes.loops(scope, outer).next().is_some();
        if let [(Value::Int(a), first), (Value::Int(b), second)] = cases
            && let Some(sym) = value.as_int().and_then(Poly::as_sym)
            && a != b
            && is_exact
            && !leaves_loop(first)
            && !leaves_loop(second)
        {
            self.cx.symbols.set_choices(sym, [(a.clone(), first), (b.clone(), second)]);
        }
        value
    }

    pub(super) fn any_of(&mut self, values: Vec<Value>, ty: &ValueType) -> Value {
        values.into_iter().reduce(|a, b| self.either(&a, &b, ty)).unwrap_or(Value::Untracked)
    }

    /// A value that may be `a` or `b`.
    fn either(&mut self, a: &Value, b: &Value, ty: &ValueType) -> Value {
        match (a, b) {
            (Value::Float(p), Value::Float(q)) => return Value::Float(p.or(*q)),
            _ if a == b => return a.clone(),
            (Value::Pointer(null), other) | (other, Value::Pointer(null))
                if null.location.root == Root::Null =>
            {
                return other.clone();
            }
            (Value::Pointer(p), Value::Pointer(q))
                if p.origin == q.origin && a.minus(b).is_some() =>
            {
                return a.plus(&self.unknown_index());
            }
            (Value::Pointer(p), Value::Pointer(q))
                if p.origin == q.origin
                    && let Some(location) = p.location.either_field(&q.location) =>
            {
                return Value::Pointer(Address { location, origin: p.origin });
            }
            (Value::Int(p), Value::Int(q)) => {
                let (p, q) = (self.cx.symbols.interval(p), self.cx.symbols.interval(q));
                let limits =
                    if let ValueType::Int(int) = ty { int.range() } else { Symbols::UNBOUNDED };
                let range = (p.0.min(q.0), p.1.max(q.1));
                let is_within = limits.0 <= range.0 && range.1 <= limits.1;
                return Value::Int(
                    self.cx.symbols.unknown(if is_within { range } else { limits }).into(),
                );
            }
            _ => {}
        }
        self.escape(a);
        self.escape(b);
        match (a, b) {
            (Value::Pointer(p), Value::Pointer(q)) => self.either_address(p, q),
            _ => self.unknown(ty),
        }
    }
}
