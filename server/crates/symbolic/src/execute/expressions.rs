//! Evaluates places and expressions, and reads and writes through them.

use std::rc::Rc;

use looplens_ir::{Access, BinaryOp, Expr, Name, Place, Storage, ValueType};

use super::tape::Use;
use super::updates::as_extremum;
use super::{Machine, Phase};
use crate::program::Var;
use crate::values::{Address, Location, Meaning, Poly, Root, Step, Time, Value};

impl<'a> Machine<'_, '_, 'a> {
    pub(super) fn evaluate(&mut self, expr: &'a Expr) -> Value {
        let from = self.tape.len();
        let value = self.compute(expr);
        self.tape_operation(from, expr, &value);
        value
    }

    fn compute(&mut self, expr: &'a Expr) -> Value {
        match expr {
            Expr::Int(value) => self.tame(Some((*value).into())),
            Expr::Literal(_) => Value::pointer_to(Location::first(Root::Constant)),
            Expr::Unknown(ty, operands) => {
                self.operands(operands);
                self.unknown(ty)
            }
            Expr::Pure(name, ty, operands) => {
                let operands = self.operands(operands);
                self.pure(name.clone(), ty, operands)
            }
            Expr::Load(access) => self.read(access),
            Expr::AddressOf(place) => Value::Pointer(self.locate(place)),
            Expr::Offset(pointer, elements) => {
                let pointer = self.pointer(pointer);
                let index = self.index(elements);
                self.note_open_index(elements, &index);
                Value::Pointer(pointer).plus(&index)
            }
            Expr::Distance(to, from) => {
                let distance = self.evaluate(to).minus(&self.evaluate(from));
                self.tame(distance)
            }
            Expr::Binary(BinaryOp::And | BinaryOp::Or, ..) | Expr::Compare(..) | Expr::Not(_) => {
                self.truth(expr)
            }
            Expr::Binary(op, ty, left, right) => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.binary(*op, ty, &left, &right)
            }
            Expr::Select(condition, then, otherwise) => match as_extremum(expr) {
                Some((op, ty, left, right)) => {
                    let (left, right) = (self.evaluate(left), self.evaluate(right));
                    self.binary(op, ty, &left, &right)
                }
                None => self.select(condition, then, otherwise),
            },
            Expr::Convert(from, to, operand) => {
                let value = self.evaluate(operand);
                self.convert(value, from, to)
            }
            Expr::Allocate(sizes) => {
                self.operands(sizes);
                Value::pointer_to(self.allocate())
            }
        }
    }

    pub(super) fn allocate(&mut self) -> Location {
        let made = self.cx.symbols.tick();
        if self.cx.usage.has_landings(self.current) {
            self.cx.escaped.insert(made);
        }
        Location::first(Root::Heap(made))
    }

    /// Evaluates operands whose use is not followed. The result holds them if all are integers.
    pub(super) fn operands(&mut self, operands: &'a [Expr]) -> Option<Vec<Poly>> {
        let values: Vec<Value> = operands.iter().map(|operand| self.evaluate(operand)).collect();
        values.iter().for_each(|value| self.escape(value));
        values.iter().map(|value| value.as_int().cloned()).collect()
    }

    pub(super) fn pure(
        &mut self,
        name: Name,
        ty: &ValueType,
        operands: Option<Vec<Poly>>,
    ) -> Value {
        match (ty, operands) {
            (ValueType::Int(int), Some(operands)) => Value::Int(
                self.cx.symbols.intern(Meaning::Pure(name, operands), int.range()).into(),
            ),
            _ => self.unknown(ty),
        }
    }

    pub(super) fn index(&mut self, expr: &'a Expr) -> Poly {
        match self.evaluate(expr) {
            Value::Int(index) => index,
            _ => self.unknown_index(),
        }
    }

    fn pointer(&mut self, expr: &'a Expr) -> Address {
        let value = self.evaluate(expr);
        self.as_address(value)
    }

    pub(super) fn as_address(&mut self, value: Value) -> Address {
        match value {
            Value::Pointer(address) => address,
            _ => {
                let unknown = self.unknown(&ValueType::POINTER);
                self.as_address(unknown)
            }
        }
    }

    /// The variable, if the traced loop's own text is naming one from outside it.
    fn origin(&self, var: Var, declared: Time) -> Option<Var> {
        let focus = self.focus.as_ref().filter(|_| self.phase != Phase::Setup)?;
        let site = self.cx.program.function(self.current).site;
        let is_nested = self.current.unit == self.home.unit
            && site.file == focus.subject.site.file
            && focus.subject.site.span.encloses(site.span);
        let is_named = self.cx.program.variable(var).storage != Storage::Temporary;
        (declared < focus.start && is_named && (self.via.is_none() || is_nested)).then_some(var)
    }

    pub(super) fn locate(&mut self, place: &'a Place) -> Address {
        let (base, step) = match place {
            Place::Variable(id) => {
                let var = self.var(*id);
                let root = self.state.object(var);
                let origin = self.origin(var, self.cx.symbols.root_born(&root));
                return Address { location: Location::whole(root), origin };
            }
            Place::Deref(pointer) => return self.pointer(pointer),
            Place::Field(base, field) => (base, Step::Field(field.clone())),
            Place::Element(base, index) => (base, Step::Index(self.index(index))),
            Place::Owned(base, element) => (base, Step::Owned(element.clone())),
            Place::Part(base, why) => (base, Step::Part(why.clone())),
        };
        let mut address = self.locate(base);
        address.location.push(step);
        address
    }

    /// The slot that holds this location's value, if it is a register.
    pub(super) fn register(&self, location: &Location) -> Option<usize> {
        let (Root::Object(var, _), []) = (&location.root, &location.steps[..]) else { return None };
        self.state.slot(*var).filter(|slot| self.state.slots[*slot].value.is_some())
    }

    /// Registers matter only to a trace, and only those that outlive an iteration.
    fn is_recorded(&self, location: &Location, register: Option<usize>) -> bool {
        let made = location.root.made();
        match &self.focus {
            Some(focus) => made.is_none_or(|made| made < focus.start),
            None if self.timeline.is_some() => register.is_none(),
            None => register.is_none() && made.is_none_or(|made| made == 0),
        }
    }

    pub(super) fn read(&mut self, access: &'a Access) -> Value {
        let from = self.tape.len();
        let address = self.locate(&access.place);
        let taped = self.taped(&address.location);
        let value = self.read_at(address, access);
        self.tape_access(from, taped, access, Use::Read, value.as_int().cloned());
        value
    }

    pub(super) fn read_at(&mut self, address: Address, access: &Access) -> Value {
        match self.alternatives_of(&address) {
            Some(addresses) => self.read_any(addresses, access),
            None => self.read_one(address, access, true),
        }
    }

    pub(super) fn read_one(
        &mut self,
        address: Address,
        access: &Access,
        is_certain: bool,
    ) -> Value {
        let register = self.register(&address.location);
        let mut value = match register.and_then(|slot| self.state.slots[slot].value.as_deref()) {
            Some(value) => value.clone(),
            None => self.load(&address.location, &access.ty),
        };
        if let (Value::Pointer(pointer), Place::Variable(_)) = (&mut value, &access.place) {
            pointer.origin = pointer.origin.or(address.origin);
        }
        if self.is_recorded(&address.location, register) {
            self.record(address, access, false, is_certain);
        }
        value
    }

    /// Writes `value`, or with `None` perhaps writes something.
    pub(super) fn write_at(&mut self, address: Address, access: &Access, value: Option<Value>) {
        let register = self.register(&address.location);
        let location = address.location.clone();
        if self.is_recorded(&location, register) {
            self.record(address, access, true, value.is_some());
            let aimed = register.zip(value.as_ref().and_then(Value::target));
            let aimed =
                aimed.map(|(slot, to)| (self.state.slots[slot].var, to.root.base().clone()));
            self.aimed.extend(aimed);
        }
        let value = value.map(|value| self.as_type(value, &access.ty));
        match (register, value) {
            (Some(slot), Some(value)) => self.state.slots[slot].value = Some(Rc::new(value)),
            (Some(slot), None) => self.forget_register(slot),
            (None, value) => self.store(location, &access.ty, value),
        }
    }

    /// The value as one that a variable of the type can hold.
    pub(super) fn as_type(&mut self, value: Value, ty: &ValueType) -> Value {
        match (&value, ty) {
            (Value::Int(_), ValueType::Int(_) | ValueType::Bool)
            | (Value::Pointer(_), ValueType::Pointer(_)) => value,
            (Value::Int(zero), ValueType::Pointer(_)) if zero.is_zero() => {
                Value::pointer_to(Location::whole(Root::Null))
            }
            _ => {
                self.escape(&value);
                self.unknown(ty)
            }
        }
    }
}
