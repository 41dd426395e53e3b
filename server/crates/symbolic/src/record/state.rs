//! The state of one path: its variables, its memory and its facts.

use std::rc::Rc;

use crate::memory::MemoryVersion;
use crate::program::Var;
use crate::value::{Location, Root, ScopeId, Time, Value};

/// A local in scope.
#[derive(Clone)]
pub struct Slot {
    pub var: Var,
    pub declared: Time,
    /// `None` for a variable that lives in memory. The others are called registers.
    pub value: Option<Rc<Value>>,
}

#[derive(Clone)]
pub struct State {
    /// In the order of their declarations.
    pub(crate) slots: Vec<Slot>,
    pub memory: MemoryVersion,
    pub scope: ScopeId,
    pub(crate) is_reachable: bool,
}

impl Default for State {
    fn default() -> Self {
        let (slots, memory, scope) = Default::default();
        Self { slots, memory, scope, is_reachable: true }
    }
}

impl State {
    pub(crate) fn slot(&self, var: Var) -> Option<usize> {
        self.slots.iter().rposition(|slot| slot.var == var)
    }

    /// The variable's slot, if it is a register.
    pub(crate) fn register(&self, var: Var) -> Option<usize> {
        self.slot(var).filter(|slot| self.slots[*slot].value.is_some())
    }

    /// The slot that holds this location's value, if it is a register.
    pub(crate) fn register_at(&self, location: &Location) -> Option<usize> {
        self.register(location.as_variable()?)
    }

    pub(crate) fn value(&self, slot: usize) -> Option<&Value> {
        self.slots[slot].value.as_deref()
    }

    pub(crate) fn set(&mut self, slot: usize, value: Value) {
        self.slots[slot].value = Some(Rc::new(value));
    }

    /// What the registers point to.
    pub fn pointers(&self) -> impl Iterator<Item = &Location> {
        self.slots.iter().filter_map(|slot| slot.value.as_deref()?.target())
    }

    pub(crate) fn object(&self, var: Var) -> Root {
        Root::Object(var, self.slot(var).map_or(0, |slot| self.slots[slot].declared))
    }
}
