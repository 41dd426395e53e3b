//! Recognises the statements that combine a value into a place: the raw material of reductions.

use looplens_ir::{
    Access, BinaryOp, Comparison, Expr, Node, ReductionOp, Site, Statement, ValueType,
};

/// The read of `target` in `target = target op ...`, with the operation.
pub(super) fn as_update<'a>(target: &Access, value: &'a Expr) -> Option<(ReductionOp, &'a Access)> {
    use ReductionOp::*;
    let found =
        [Sum, Product, BitAnd, BitOr, BitXor, And, Or, Min, Max].into_iter().find_map(|op| {
            let read = accumulator(target, value, op)?;
            // A plain copy fits every operation.
            (!matches!(value.unconverted(), Expr::Load(_))).then_some((op, read))
        });
    match (&target.ty, found?) {
        (ValueType::Int(_) | ValueType::Float { .. }, found) => Some(found),
        (ValueType::Bool, (And | BitAnd, read)) => Some((And, read)),
        (ValueType::Bool, (Or | BitOr, read)) => Some((Or, read)),
        // As an integer, the other operand could be negative, which is both the lesser and true.
        (ValueType::Bool, (op @ (Min | Max), read)) if !matches!(value, Expr::Convert(..)) => {
            Some((if op == Min { And } else { Or }, read))
        }
        _ => None,
    }
}

/// The load of `target` that `value` reaches through `op` alone.
fn accumulator<'a>(target: &Access, value: &'a Expr, op: ReductionOp) -> Option<&'a Access> {
    let either =
        |left, right| accumulator(target, left, op).or_else(|| accumulator(target, right, op));
    if let Some((extremum, _, left, right)) = as_extremum(value) {
        return (extremum.reduction() == Some(op)).then(|| either(left, right))?;
    }
    match value {
        Expr::Load(access) => (**access == *target).then_some(access),
        Expr::Convert(from, to, operand) => {
            let is_harmless = commutes(from, to, &target.ty, op) || was_promoted(operand, to);
            is_harmless.then(|| accumulator(target, operand, op))?
        }
        Expr::Binary(BinaryOp::Subtract, _, left, _) if op == ReductionOp::Sum => {
            accumulator(target, left, op)
        }
        Expr::Binary(found, _, left, right) if found.reduction() == Some(op) => either(left, right),
        _ => None,
    }
}

/// Converting each partial result gives what converting the total would.
fn commutes(from: &ValueType, to: &ValueType, target: &ValueType, op: ReductionOp) -> bool {
    let orders = matches!(op, ReductionOp::Min | ReductionOp::Max);
    let is_logical = matches!(op, ReductionOp::And | ReductionOp::Or);
    match (from, to, target) {
        (ValueType::Float { .. }, ValueType::Float { bits }, ValueType::Float { bits: own }) => {
            !orders || bits >= own
        }
        (ValueType::Int(from), ValueType::Int(to), _) if orders => {
            to.range().0 <= from.range().0 && from.range().1 <= to.range().1
        }
        (ValueType::Int(_), ValueType::Int(to), ValueType::Int(target)) => to.bits >= target.bits,
        (ValueType::Bool, ValueType::Int(_), _) | (ValueType::Int(_), ValueType::Bool, _) => {
            is_logical || *target == ValueType::Bool
        }
        _ => false,
    }
}

/// The value is one of some integers of the type, which were widened to be compared.
fn was_promoted(value: &Expr, ty: &ValueType) -> bool {
    match (as_extremum(value), value) {
        (Some((_, _, left, right)), _) => was_promoted(left, ty) && was_promoted(right, ty),
        (_, Expr::Convert(from, to, _)) => from == ty && commutes(from, to, ty, ReductionOp::Max),
        _ => false,
    }
}

/// Two expressions that are sure to have one value.
pub(super) fn is_same(a: &Expr, b: &Expr) -> bool {
    let mut is_repeatable = a == b;
    Node::Expr(a).walk(&mut |node| {
        is_repeatable &= !matches!(node, Node::Expr(Expr::Unknown(..) | Expr::Allocate(_)))
    });
    is_repeatable
}

/// The operation that picks the left side when `left comparison right` holds.
fn picks_left(comparison: Comparison) -> Option<BinaryOp> {
    match comparison {
        Comparison::Less | Comparison::LessOrEqual => Some(BinaryOp::Min),
        Comparison::Greater | Comparison::GreaterOrEqual => Some(BinaryOp::Max),
        Comparison::Equal | Comparison::NotEqual => None,
    }
}

/// A minimum or a maximum, as an operation or as `a < b ? a : b`.
pub(super) fn as_extremum(expr: &Expr) -> Option<(BinaryOp, &ValueType, &Expr, &Expr)> {
    match expr {
        Expr::Binary(BinaryOp::Min | BinaryOp::Lesser, ty, left, right) => {
            Some((BinaryOp::Min, ty, left, right))
        }
        Expr::Binary(BinaryOp::Max | BinaryOp::Greater, ty, left, right) => {
            Some((BinaryOp::Max, ty, left, right))
        }
        Expr::Select(condition, then, otherwise) => {
            let Expr::Compare(
                comparison,
                ty @ (ValueType::Int(_) | ValueType::Float { .. }),
                left,
                right,
            ) = &**condition
            else {
                return None;
            };
            let comparison = if is_same(then, left) && is_same(otherwise, right) {
                *comparison
            } else {
                (is_same(then, right) && is_same(otherwise, left)).then(|| comparison.mirrored())?
            };
            Some((picks_left(comparison)?, ty, left, right))
        }
        _ => None,
    }
}

/// `if (guard && candidate > best) best = candidate;`
pub(super) struct ConditionalExtremum<'a> {
    pub op: ReductionOp,
    pub comparison: Comparison,
    pub compared_as: &'a ValueType,
    pub guard: Option<&'a Expr>,
    pub candidate: &'a Expr,
    pub read: &'a Access,
    pub target: &'a Access,
    pub site: Site,
}

pub(super) fn as_conditional_extremum<'a>(
    condition: &'a Expr,
    then: &'a [Statement],
) -> Option<ConditionalExtremum<'a>> {
    let [Statement::Assign { target, value, site }] = then else { return None };
    let (guard, test) = match condition {
        Expr::Binary(BinaryOp::And, _, guard, test) => (Some(&**guard), &**test),
        test => (None, test),
    };
    let Expr::Compare(
        comparison,
        compared_as @ (ValueType::Int(_) | ValueType::Float { .. }),
        left,
        right,
    ) = test
    else {
        return None;
    };
    let sides = [(*comparison, left, right), (comparison.mirrored(), right, left)];
    sides.into_iter().find_map(|(comparison, candidate, best)| {
        let op = picks_left(comparison)?.reduction()?;
        let is_load = matches!(best.unconverted(), Expr::Load(_));
        let read = accumulator(target, best, op).filter(|_| is_load)?;
        let converts = |outer: &Expr, plain| match outer {
            Expr::Convert(from, to, inner) => {
                commutes(from, to, &target.ty, op) && is_same(plain, inner)
            }
            _ => false,
        };
        let is_stored =
            is_same(candidate, value) || converts(value, candidate) || converts(candidate, value);
        is_stored.then_some(ConditionalExtremum {
            op,
            comparison,
            compared_as,
            guard,
            candidate,
            read,
            target,
            site: *site,
        })
    })
}

/// The operation that `flag = 1` or `flag = 0` amounts to.
pub(super) fn as_flag(target: &Access, value: &Expr) -> Option<ReductionOp> {
    match (&target.ty, value.unconverted()) {
        (ValueType::Int(_) | ValueType::Bool, Expr::Int(0)) => Some(ReductionOp::And),
        (ValueType::Int(_) | ValueType::Bool, Expr::Int(1)) => Some(ReductionOp::Or),
        _ => None,
    }
}
