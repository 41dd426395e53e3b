//! Evaluates expressions, which read memory and change nothing.

mod alternatives;
mod arithmetic;
mod checks;
mod conditions;

use looplens_ir::{BinaryOp, Expr, Name, ValueType};

use super::updates::{as_extremum, is_same};
use super::{Executor, Mode};
use crate::record::State;
use crate::value::{Address, FloatFacts, Location, Meaning, Poly, Root, Value};
pub(super) use alternatives::Alternatives;
pub(super) use conditions::{Branches, StoredConditions};

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(crate) fn evaluate(&mut self, expr: &'a Expr) -> Value {
        let from = self.flow_mark();
        let value = self.compute(expr);
        self.flow_operation(from, expr, &value);
        value
    }

    /// Whether each expression is known to have the value that it had in an earlier state.
    pub fn had_same_values(&mut self, earlier: &State, exprs: &[&'a Expr]) -> bool {
        let checkpoint = self.checkpoint();
        let values: Vec<Value> = exprs.iter().map(|expr| self.evaluate(expr)).collect();
        let now = std::mem::replace(&mut self.state, earlier.clone());
        let mut pairs = exprs.iter().zip(values);
        let is_one = |value: &Value| match value {
            Value::Float(facts) => facts.constant.is_some(),
            other => *other != Value::Untracked,
        };
        let is_same = pairs.all(|(expr, value)| is_one(&value) && self.evaluate(expr) == value);
        self.state = now;
        self.roll_back(checkpoint);
        is_same
    }

    fn compute(&mut self, expr: &'a Expr) -> Value {
        match expr {
            Expr::Int(value) => self.tame(Some((*value).into())),
            Expr::Literal(text) => match FloatFacts::of_literal(text) {
                Some(number) => Value::Float(number),
                None => Value::pointer_to(Location::first(Root::Constant)),
            },
            Expr::Unknown(ty, operands) => {
                self.operands(operands);
                self.unknown(ty)
            }
            Expr::Pure(name, ValueType::Float { .. }, operands) => {
                let facts = Vec::from_iter(self.used_up(operands).iter().map(|value| {
                    let whole = value.as_int().and_then(Poly::as_constant);
                    whole.map_or(value.as_float(), |it| FloatFacts::exactly(it as f64))
                }));
                Value::Float(FloatFacts::of_function(name, &facts))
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
                if let Some(open) = index.as_sym().filter(|_| **elements == Expr::any_index()) {
                    self.mode.open_index(open);
                }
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
                let (a, b) = (self.evaluate(left), self.evaluate(right));
                match (op, ty) {
                    (BinaryOp::Multiply, ValueType::Float { .. }) if is_same(left, right) => {
                        Value::Float(FloatFacts::square())
                    }
                    _ => self.binary(*op, ty, &a, &b),
                }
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
            Expr::Checked(check) => self.checked(check),
            Expr::Allocate(sizes) => {
                let (sizes, block) = (self.operands(sizes), self.allocate());
                if let Some([bytes]) = sizes.as_deref() {
                    self.cx.block_bytes.insert(block.root.clone(), bytes.clone());
                }
                Value::pointer_to(block)
            }
        }
    }

    pub(super) fn allocate(&mut self) -> Location {
        let made = self.cx.symbols.tick();
        if self.cx.program.usage().has_landings(self.current()) {
            self.cx.escapes.add([made]);
        }
        Location::first(Root::Heap(made))
    }

    /// Evaluates operands whose use is not followed.
    fn used_up(&mut self, operands: &'a [Expr]) -> Vec<Value> {
        let values: Vec<Value> = operands.iter().map(|operand| self.evaluate(operand)).collect();
        values.iter().for_each(|value| self.escape(value));
        values
    }

    /// The same, and gives them if all are integers.
    fn operands(&mut self, operands: &'a [Expr]) -> Option<Vec<Poly>> {
        self.used_up(operands).iter().map(|value| value.as_int().cloned()).collect()
    }

    fn pure(&mut self, name: Name, ty: &ValueType, operands: Option<Vec<Poly>>) -> Value {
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

    pub(super) fn pointer(&mut self, expr: &'a Expr) -> Address {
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

    /// The value as one that a variable of the type can hold.
    pub(super) fn as_type(&mut self, value: Value, ty: &ValueType) -> Value {
        match (&value, ty) {
            (Value::Int(_), ValueType::Int(_) | ValueType::Bool)
            | (Value::Float(_), ValueType::Float { .. })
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
