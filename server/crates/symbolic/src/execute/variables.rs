//! Brings locals to life, and gives and takes the values of those that are registers.

use std::rc::Rc;

use looplens_ir::{Storage, ValueType, VariableId};

use super::{Executor, Mode};
use crate::program::Var;
use crate::record::Slot;
use crate::value::{Location, Meaning, Poly, Root, Sym, Symbols, Value};

/// A value of the type, around the symbol that `symbol` makes for the type's range.
fn value_of(ty: &ValueType, symbol: impl FnOnce((i128, i128)) -> Sym) -> Value {
    match ty {
        ValueType::Int(int) => Value::Int(symbol(int.range()).into()),
        ValueType::Bool => Value::Int(symbol((0, 1)).into()),
        ValueType::Pointer(_) => {
            Value::pointer_to(Location::first(Root::Target(symbol(Symbols::UNBOUNDED))))
        }
        ValueType::Float { .. } | ValueType::Whole => Value::Untracked,
    }
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(crate) fn var(&self, id: VariableId) -> Var {
        self.cx.program.var(self.current().unit, id)
    }

    pub(super) fn type_of(&self, var: Var) -> ValueType {
        self.cx.program.variable(var).ty.clone()
    }

    pub(super) fn unknown(&mut self, ty: &ValueType) -> Value {
        value_of(ty, |range| self.cx.symbols.unknown(range))
    }

    pub(super) fn unknown_index(&mut self) -> Poly {
        self.cx.symbols.unknown(Symbols::UNBOUNDED).into()
    }

    pub(super) fn declare_parameters(&mut self) {
        for id in &self.cx.program.function(self.current()).parameters {
            let var = self.var(*id);
            let ty = self.type_of(var);
            let value = value_of(&ty, |range| self.cx.symbols.intern(Meaning::Entry(var), range));
            self.declare(var, Some(value));
        }
    }

    /// Brings a local to life, with its value if it has one yet.
    pub(crate) fn declare(&mut self, var: Var, value: Option<Value>) {
        let program = self.cx.program;
        if matches!(program.variable(var).storage, Storage::Static(_)) {
            return;
        }
        let (declared, ty) = (self.cx.symbols.tick(), &program.variable(var).ty);
        if program.is_register(var) {
            let value = value.unwrap_or_else(|| match ty {
                // A pointer that was never set is never followed.
                ValueType::Pointer(_) => Value::pointer_to(Location::whole(Root::Null)),
                _ => Value::Untracked,
            });
            self.state.slots.push(Slot { var, declared, value: Some(Rc::new(value)) });
            return;
        }
        self.state.slots.push(Slot { var, declared, value: None });
        if program.usage().is_captured(var) || program.usage().has_landings(self.current()) {
            self.cx.escapes.add([declared]);
        }
        if value.is_some() {
            self.store(Location::whole(Root::Object(var, declared)), ty, value);
        }
    }

    /// A variable's value, without the record of an access.
    pub(crate) fn peek(&mut self, var: Var) -> Value {
        match self.state.slot(var).and_then(|slot| self.state.value(slot)) {
            Some(value) => value.clone(),
            None => self.load(&Location::whole(self.state.object(var)), &self.type_of(var)),
        }
    }

    /// Sets a variable, without the record of an access.
    pub(super) fn poke(&mut self, var: Var, value: Value) {
        match self.state.register(var) {
            Some(slot) => self.state.set(slot, value),
            None => {
                self.store(Location::whole(self.state.object(var)), &self.type_of(var), Some(value))
            }
        }
    }

    pub(super) fn forget_register(&mut self, slot: usize) {
        if let Some(old) = self.state.slots[slot].value.take() {
            self.escape(&old);
            let unknown = self.unknown(&self.type_of(self.state.slots[slot].var));
            self.state.set(slot, unknown);
        }
    }

    /// Control may have come from anywhere.
    pub(crate) fn forget_everything(&mut self) {
        self.cx.escapes.add(self.state.slots.iter().map(|slot| slot.declared));
        (0..self.state.slots.len()).for_each(|slot| self.forget_register(slot));
        self.forget_reachable();
        self.state.is_reachable = true;
    }
}
