//! Reading values, converting them, and folding constants.

use looplens_ir::{BinaryOp, Comparison, Effect, Expr, IntType, Place, ValueType};
use tree_sitter::Node;

use super::emit::{Choice, Repr, Val};
use super::types::{Kind, LONG, Type};
use super::{Lower, Lowerer, unsupported};

fn wrapped(value: i128, ty: IntType) -> Option<i128> {
    (ty.bits <= 64).then(|| (value - ty.range().0).rem_euclid(1 << ty.bits) + ty.range().0)
}

pub(super) fn constant(expr: &Expr) -> Option<i128> {
    match expr {
        Expr::Int(value) => Some(*value),
        Expr::Convert(_, ValueType::Int(ty), operand) => wrapped(constant(operand)?, *ty),
        Expr::Convert(_, ValueType::Bool, operand) => Some((constant(operand)? != 0).into()),
        Expr::Not(operand) => Some((constant(operand)? == 0).into()),
        Expr::Select(condition, then, otherwise) => {
            constant(if constant(condition)? != 0 { then } else { otherwise })
        }
        Expr::Compare(comparison, ValueType::Int(_), left, right) => {
            let order = constant(left)?.cmp(&constant(right)?);
            let holds = match comparison {
                Comparison::Less => order.is_lt(),
                Comparison::LessOrEqual => order.is_le(),
                Comparison::Greater => order.is_gt(),
                Comparison::GreaterOrEqual => order.is_ge(),
                Comparison::Equal => order.is_eq(),
                Comparison::NotEqual => order.is_ne(),
            };
            Some(holds.into())
        }
        Expr::Binary(op, ValueType::Int(ty), left, right) => {
            let (a, b) = (constant(left)?, constant(right)?);
            let shift = || u32::try_from(b).ok().filter(|bits| *bits < 63);
            let value = match op {
                BinaryOp::Add => a.checked_add(b),
                BinaryOp::Subtract => a.checked_sub(b),
                BinaryOp::Multiply => {
                    a.checked_mul(b).filter(|product| product.unsigned_abs() < 1 << 126)
                }
                BinaryOp::Divide => a.checked_div(b),
                BinaryOp::Remainder => a.checked_rem(b),
                BinaryOp::ShiftLeft => a.checked_shl(shift()?),
                BinaryOp::ShiftRight => a.checked_shr(shift()?),
                BinaryOp::BitAnd => Some(a & b),
                BinaryOp::BitOr => Some(a | b),
                BinaryOp::BitXor => Some(a ^ b),
                BinaryOp::Min => Some(a.min(b)),
                BinaryOp::Max => Some(a.max(b)),
                BinaryOp::And | BinaryOp::Or => None,
            };
            wrapped(value?, *ty)
        }
        _ => None,
    }
}

/// The expression as a number, if its operands are.
pub(super) fn folded(expr: Expr) -> Expr {
    let is_shallow = match &expr {
        Expr::Binary(_, _, left, right) | Expr::Compare(_, _, left, right) => {
            matches!((&**left, &**right), (Expr::Int(_), Expr::Int(_)))
        }
        Expr::Convert(_, _, operand) | Expr::Not(operand) | Expr::Select(operand, ..) => {
            matches!(**operand, Expr::Int(_))
        }
        _ => false,
    };
    is_shallow.then(|| constant(&expr)).flatten().map_or(expr, Expr::Int)
}

impl<'t> Lowerer<'t> {
    pub(super) fn rvalue(&mut self, node: Node<'t>) -> Lower<(Expr, Type)> {
        let value = self.expression(node)?;
        self.read(value)
    }

    /// Notes an access whose order matters whatever it touches.
    pub(super) fn touch(&mut self, value: &Val) {
        if value.ty.is_volatile {
            self.effect(
                Effect::Unordered(format!("uses the volatile or atomic {}", value.at.text).into()),
                &value.at,
            );
        }
    }

    /// A scalar's value; an array or a function decays to a pointer.
    pub(super) fn read(&mut self, value: Val) -> Lower<(Expr, Type)> {
        let ty = value.ty.decayed();
        let expr = match (&value.repr, &value.ty.kind) {
            (Repr::Value(expr), _) => expr.clone(),
            (Repr::Constant(_, constant), _) => Expr::Int(*constant),
            (Repr::Functions(decls), _) => {
                for decl in decls {
                    self.unit.functions[self.decls[decl.0].id.0 as usize].has_unknown_callers =
                        true;
                    self.want(*decl);
                }
                Expr::Literal(value.at.text.clone())
            }
            (Repr::Place(place), Kind::Array(..)) => {
                Expr::address_of(place.clone().element(Expr::Int(0)))
            }
            (Repr::Place(place), kind)
                if value.ty.is_scalar() || matches!(kind, Kind::Plain(_)) =>
            {
                self.touch(&value);
                Expr::load(value.at.access(place.clone(), self.value_type(&ty)))
            }
            _ => return unsupported(format!("uses {}, of type {}", value.at.text, self.key(&ty))),
        };
        Ok((expr, ty))
    }

    pub(super) fn read_as(&mut self, value: Val, ty: &Type) -> Lower<Expr> {
        let (expr, from) = self.read(value)?;
        Ok(self.convert(expr, &from, ty))
    }

    pub(super) fn convert(&self, value: Expr, from: &Type, to: &Type) -> Expr {
        let (source, target) = (self.value_type(from), self.value_type(to));
        let keeps_view = match (from.target().map(|ty| &ty.kind), to.target().map(|ty| &ty.kind)) {
            (Some(_), Some(Kind::Void)) => true,
            (Some(Kind::Class(a)), Some(Kind::Class(b))) => {
                self.derives(*a, *b) || self.derives(*b, *a)
            }
            (_, Some(_)) => matches!(value, Expr::Allocate(_) | Expr::Int(0)),
            _ => false,
        };
        if source == target || keeps_view {
            value
        } else {
            folded(Expr::Convert(source, target, Box::new(value)))
        }
    }

    /// A subscript or an offset, as a signed number.
    pub(super) fn index(&mut self, value: Val) -> Lower<Expr> {
        let (expr, ty) = self.read(value)?;
        Ok(if ty.is_integer() { expr } else { self.convert(expr, &ty, &LONG.into()) })
    }

    /// Something that is zero exactly when the value is false.
    pub(super) fn truth(&mut self, value: Val) -> Lower<Expr> {
        match &value.ty.kind {
            Kind::Stream => Ok(Expr::Unknown(ValueType::Bool, Vec::new())),
            Kind::Smart(_) => {
                let pointer = self.smart_pointer(&value)?;
                self.truth(pointer)
            }
            _ => self.read_as(value, &Kind::Bool.into()),
        }
    }

    pub(super) fn condition(&mut self, node: Node<'t>) -> Lower<Expr> {
        let value = self.expression(node)?;
        self.truth(value)
    }

    /// The value's place, which is a new temporary if it has none.
    fn materialize(&mut self, value: Val) -> Lower<Place> {
        if let Ok(place) = value.place() {
            return Ok(place);
        }
        let at = value.at.clone();
        let (expr, ty) = self.read(value)?;
        let place = Place::Variable(self.temporary(&ty, &at));
        self.store(place.clone(), self.value_type(&ty), expr, &at);
        Ok(place)
    }

    /// The address of the value's own object, or else of a copy.
    pub(super) fn address(&mut self, value: Val) -> Lower<Expr> {
        match &value.choice {
            None => self.materialize(value).map(Expr::address_of),
            Some(Choice::Computed) => {
                unsupported(format!("binds a reference to {}", value.at.text))
            }
            Some(Choice::Between(operands)) => {
                let [a, b] =
                    operands.each_ref().map(|it| self.bind_reference(&value.ty, it.clone()));
                let which = Expr::Unknown(ValueType::Bool, vec![self.read(value)?.0]);
                Ok(Expr::Select(Box::new(which), Box::new(a?), Box::new(b?)))
            }
        }
    }

    /// The address that a reference to `target` gets from the value.
    pub(super) fn bind_reference(&mut self, target: &Type, value: Val) -> Lower<Expr> {
        let is_direct = match (&target.kind, &value.ty.kind) {
            (Kind::Class(base), Kind::Class(class)) => self.derives(*class, *base),
            (Kind::Pointer(_), Kind::Pointer(_)) | (Kind::Array(..), Kind::Array(..)) => {
                self.key(target) == self.key(&value.ty)
            }
            (a, b) => a == b,
        };
        if matches!(target.kind, Kind::Closure(_) | Kind::Stream) {
            return Ok(Expr::Literal(value.at.text));
        }
        if is_direct {
            return self.address(value);
        }
        // A copy constructor fits a value of unknown type, and would ask for this conversion again.
        if matches!((&target.kind, &value.ty.kind), (Kind::Class(_), Kind::Unknown(_))) {
            return unsupported(format!("makes a {} of {}", self.key(target), value.at.text));
        }
        let copy = self.temporary_object(target, &value.at);
        self.deeper(|lowerer| lowerer.initialize_from(&copy, value))?;
        Ok(Expr::address_of(copy.place()?))
    }
}
