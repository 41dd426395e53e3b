//! Integer arithmetic on expressions, with constants folded.

use looplens_ir::{BinaryOp, Comparison, Expr, IntType, ValueType};

fn wrapped(value: i128, ty: IntType) -> Option<i128> {
    (ty.bits <= 64).then(|| (value - ty.range().0).rem_euclid(1 << ty.bits) + ty.range().0)
}

pub fn constant(expr: &Expr) -> Option<i128> {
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
                BinaryOp::Min | BinaryOp::Lesser => Some(a.min(b)),
                BinaryOp::Max | BinaryOp::Greater => Some(a.max(b)),
                BinaryOp::And | BinaryOp::Or => None,
            };
            wrapped(value?, *ty)
        }
        _ => None,
    }
}

/// The size of so many elements.
pub fn bytes_of(count: Expr, size: Expr) -> Expr {
    Expr::binary(BinaryOp::Multiply, ValueType::Int(IntType::INDEX), count, size)
}

/// The expression as a number, if its operands are.
pub fn folded(expr: Expr) -> Expr {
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

/// An index or a length moved by a constant, without wrapping round.
pub fn plus(value: Expr, amount: i128) -> Expr {
    Expr::binary(BinaryOp::Add, ValueType::Int(IntType::INDEX), value, Expr::Int(amount))
}

pub fn negative(offset: Expr) -> Expr {
    folded(Expr::binary(BinaryOp::Subtract, ValueType::Int(IntType::INDEX), Expr::Int(0), offset))
}

pub fn comparison(operator: &str) -> Option<Comparison> {
    Some(match operator {
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        "==" => Comparison::Equal,
        "!=" | "not_eq" => Comparison::NotEqual,
        _ => return None,
    })
}

pub fn arithmetic(operator: &str) -> Option<BinaryOp> {
    Some(match operator {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" => BinaryOp::Divide,
        "%" => BinaryOp::Remainder,
        "<<" => BinaryOp::ShiftLeft,
        ">>" => BinaryOp::ShiftRight,
        "&" | "bitand" => BinaryOp::BitAnd,
        "|" | "bitor" => BinaryOp::BitOr,
        "^" | "xor" => BinaryOp::BitXor,
        _ => return None,
    })
}
