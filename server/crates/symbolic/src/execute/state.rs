//! The state of one path: its variables, its memory and its facts, and how paths join.

use std::rc::Rc;

use looplens_ir::{Loop, Node, Place, Storage, ValueType, VariableId};
use rustc_hash::FxHashSet;

use super::Machine;
use super::memory::LogId;
use super::record::Named;
use crate::program::Var;
use crate::values::{
    Address, Constraint, Fact, Location, Poly, Root, ScopeId, Symbols, Time, Value,
};

#[derive(Clone)]
pub(super) struct Slot {
    pub var: Var,
    pub declared: Time,
    /// `None` for a variable that lives in memory.
    pub value: Option<Rc<Value>>,
}

#[derive(Clone)]
pub struct State {
    /// The locals in scope, in the order of their declarations.
    pub(super) slots: Vec<Slot>,
    pub memory: LogId,
    pub scope: ScopeId,
    pub(super) is_reachable: bool,
}

impl Default for State {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            memory: LogId::default(),
            scope: ScopeId::default(),
            is_reachable: true,
        }
    }
}

impl State {
    pub(super) fn slot(&self, var: Var) -> Option<usize> {
        self.slots.iter().rposition(|slot| slot.var == var)
    }

    /// What the registers point to.
    pub fn pointers(&self) -> impl Iterator<Item = &Location> {
        self.slots.iter().filter_map(|slot| slot.value.as_deref()?.target())
    }

    pub(super) fn object(&self, var: Var) -> Root {
        Root::Object(var, self.slot(var).map_or(0, |slot| self.slots[slot].declared))
    }
}

impl Machine<'_, '_, '_> {
    pub(super) fn var(&self, id: VariableId) -> Var {
        self.cx.program.var(self.current.unit, id)
    }

    pub(super) fn type_of(&self, var: Var) -> ValueType {
        self.cx.program.variable(var).ty.clone()
    }

    pub(super) fn unknown(&mut self, ty: &ValueType) -> Value {
        match ty {
            ValueType::Int(int) => Value::Int(self.cx.symbols.unknown(int.range()).into()),
            ValueType::Bool => Value::Int(self.cx.symbols.unknown((0, 1)).into()),
            ValueType::Pointer(_) => Value::pointer_to(Location::first(Root::Target(
                self.cx.symbols.unknown(Symbols::UNBOUNDED),
            ))),
            ValueType::Float { .. } | ValueType::Whole => Value::Untracked,
        }
    }

    pub(super) fn unknown_index(&mut self) -> Poly {
        self.cx.symbols.unknown(Symbols::UNBOUNDED).into()
    }

    /// Brings a local to life, with its value if it has one yet.
    pub(super) fn declare(&mut self, var: Var, value: Option<Value>) {
        if matches!(self.cx.program.variable(var).storage, Storage::Static(_)) {
            return;
        }
        let declared = self.cx.symbols.tick();
        let ty = self.type_of(var);
        if self.cx.usage.is_register(self.cx.program, var) {
            // A pointer that was never set is never followed.
            let unset = if matches!(ty, ValueType::Pointer(_)) {
                Value::pointer_to(Location::whole(Root::Null))
            } else {
                Value::Untracked
            };
            self.state.slots.push(Slot {
                var,
                declared,
                value: Some(Rc::new(value.unwrap_or(unset))),
            });
            return;
        }
        self.state.slots.push(Slot { var, declared, value: None });
        if self.cx.usage.is_captured(var) || self.cx.usage.has_landings(self.current) {
            self.cx.escaped.insert(declared);
        }
        if let Some(value) = value {
            self.store(Location::whole(Root::Object(var, declared)), &ty, Some(value));
        }
    }

    /// From now on an unknown pointer may reach what this value points to.
    pub(super) fn escape(&mut self, value: &Value) {
        if let Some(root) = value.target().map(|target| target.root.base()) {
            self.cx.escaped.extend(root.made());
            self.escapes.push(root.clone());
        }
    }

    pub(super) fn forget_register(&mut self, slot: usize) {
        if let Some(old) = self.state.slots[slot].value.take() {
            self.escape(&old);
            let unknown = self.unknown(&self.type_of(self.state.slots[slot].var));
            self.state.slots[slot].value = Some(Rc::new(unknown));
        }
    }

    pub(super) fn assume(&mut self, fact: Fact) {
        self.state.scope = self.cx.scopes.push(self.state.scope, fact);
    }

    /// States that only some of the paths that got to this scope go on.
    pub(super) fn assume_some_path(&mut self) {
        let chosen = Poly::from(self.cx.symbols.unknown((0, 1)));
        self.assume(Fact::Guard(Constraint::NonZero(chosen)));
    }

    /// Goes on from all of `paths`, which parted at `scope` with `slots` locals. They are
    /// `exhaustive` unless another path from there has jumped further out.
    pub(super) fn join(
        &mut self,
        mut paths: Vec<State>,
        scope: ScopeId,
        slots: usize,
        exhaustive: bool,
    ) {
        paths.iter_mut().for_each(|path| path.slots.truncate(slots));
        let unreachable = paths.extract_if(.., |path| !path.is_reachable).last();
        let Some(first) = paths.pop() else {
            self.state = unreachable.expect("there is at least one path");
            return;
        };
        self.state = first;
        if paths.is_empty() && !exhaustive {
            return;
        }
        let mut own = std::mem::replace(&mut self.state.scope, scope);
        if paths.is_empty() {
            let facts: Vec<_> = self
                .cx
                .scopes
                .below(own, scope)
                .filter_map(|(_, fact)| fact.constraint().cloned())
                .collect();
            facts.into_iter().rev().for_each(|constraint| self.assume(Fact::Implied(constraint)));
        } else if !exhaustive {
            self.assume_some_path();
        }
        for path in paths {
            self.join_memory(path.memory);
            for (slot, other) in path.slots.into_iter().enumerate() {
                if let (Some(mine), Some(theirs)) =
                    (self.state.slots[slot].value.clone(), other.value)
                    && !Rc::ptr_eq(&mine, &theirs)
                {
                    let cases = [(&*mine, own), (&*theirs, path.scope)];
                    let value = self.choice(scope, cases, &self.type_of(other.var));
                    self.state.slots[slot].value = Some(Rc::new(value));
                }
            }
            own = scope;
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
            self.cx.choices.insert(sym, [(a.clone(), first), (b.clone(), second)]);
        }
        value
    }

    /// A value that may be `a` or `b`.
    pub(super) fn either(&mut self, a: &Value, b: &Value, ty: &ValueType) -> Value {
        match (a, b) {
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

    /// Starts at a loop that the walk did not reach, knowing nothing.
    pub(super) fn enter_blind(&mut self, subject: &Loop) {
        let mut locals: Vec<Var> = subject.visible.iter().map(|id| self.var(*id)).collect();
        let mut used = |node| {
            if let Node::Place(Place::Variable(id)) = node {
                locals.push(self.var(*id));
            }
        };
        Node::walk_block(&subject.setup, &mut used);
        Node::walk_iteration(subject, &mut used);
        locals.sort_unstable();
        locals.dedup();
        locals.into_iter().for_each(|var| self.declare(var, None));
        self.forget_everything();
    }

    /// The values of the variables that code just before the loop can name, those that it uses first.
    pub(super) fn name_values(&mut self, subject: &Loop) -> Vec<Named> {
        let unit = self.cx.program.unit(self.current.unit);
        let mut used = FxHashSet::default();
        let mut ids = Vec::new();
        let mut visit = |node| {
            if let Node::Place(Place::Variable(id)) = node
                && used.insert(*id)
            {
                ids.push(*id);
            }
        };
        Node::walk_iteration(subject, &mut visit);
        Node::walk_block(&subject.setup, &mut visit);
        ids.retain(|id| {
            let variable = unit.variable(*id);
            let is_inside = variable.site.file == subject.site.file
                && subject.site.span.encloses(variable.site.span);
            let is_shadowed =
                || subject.visible.iter().any(|local| unit.variable(*local).name == variable.name);
            subject.visible.contains(id)
                || matches!(variable.storage, Storage::Static(_)) && !is_inside && !is_shadowed()
        });
        ids.extend(subject.visible.iter().filter(|id| !used.contains(id)));
        let name = |id| {
            let var = self.var(id);
            let object = self.state.object(var);
            let declared = self.cx.symbols.root_born(&object);
            Named {
                id,
                var,
                object,
                value: self.peek(var),
                declared,
                is_used_in_loop: used.contains(&id),
            }
        };
        ids.into_iter().map(name).collect()
    }
}
