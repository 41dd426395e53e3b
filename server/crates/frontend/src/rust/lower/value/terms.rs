//! Short ways to build and test pieces of the IR.

use looplens_ir::{BinaryOp, Comparison, Effect, Expr, IntType, Statement, ValueType};

pub const INDEX: ValueType = ValueType::Int(IntType::INDEX);

/// An operation on integers, worked out where both are constants.
pub fn const_fold(op: BinaryOp, ty: ValueType, left: Expr, right: Expr) -> Expr {
    let folded = match (op, &left, &right) {
        (BinaryOp::Add, Expr::Int(0), _) | (BinaryOp::Multiply, Expr::Int(1), _) => return right,
        (BinaryOp::Add | BinaryOp::Subtract, _, Expr::Int(0)) => return left,
        (_, &Expr::Int(a), &Expr::Int(b)) => match op {
            BinaryOp::Add => a.checked_add(b),
            BinaryOp::Subtract => a.checked_sub(b),
            BinaryOp::Multiply => a.checked_mul(b),
            BinaryOp::Divide => a.checked_div(b),
            BinaryOp::Min => Some(a.min(b)),
            BinaryOp::Max => Some(a.max(b)),
            BinaryOp::ShiftLeft if (0..64).contains(&b) => a.checked_mul(1 << b),
            BinaryOp::ShiftRight if (0..64).contains(&b) => Some(a >> b),
            _ => None,
        },
        _ => None,
    };
    let ValueType::Int(int) = ty else { return Expr::binary(op, ty, left, right) };
    let fits = |value: &i128| (int.range().0..=int.range().1).contains(value);
    folded.filter(fits).map_or_else(|| Expr::binary(op, ty, left, right), Expr::Int)
}

pub fn add(left: Expr, right: Expr) -> Expr {
    const_fold(BinaryOp::Add, INDEX, left, right)
}

pub fn subtract(left: Expr, right: Expr) -> Expr {
    const_fold(BinaryOp::Subtract, INDEX, left, right)
}

pub fn less(left: Expr, right: Expr) -> Expr {
    Expr::compare(Comparison::Less, INDEX, left, right)
}

pub fn both(left: Expr, right: Expr) -> Expr {
    match (left, right) {
        (Expr::Int(1), other) | (other, Expr::Int(1)) => other,
        (left, right) => Expr::binary(BinaryOp::And, ValueType::Bool, left, right),
    }
}

/// A condition about which nothing is known but what it reads.
pub fn maybe(operands: Vec<Expr>) -> Expr {
    Expr::Unknown(ValueType::Bool, operands)
}

/// A value that is no number, and is made of the operands.
pub fn aggregate(operands: Vec<Expr>) -> Expr {
    Expr::Unknown(ValueType::Whole, operands)
}

pub fn is_panic(statement: &Statement) -> bool {
    matches!(statement, Statement::Effect(Effect::MayPanic(_), _))
}

/// A statement that is as true when it is made outside the branch that it belongs to.
pub fn is_remark(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Effect(Effect::MayPanic(_) | Effect::Observe(..) | Effect::Holds(..), _)
    )
}
