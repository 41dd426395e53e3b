//! Says how the result of an update could depend on the grouping of its values.
//!
//! The way from the read of the target up to the stored value is a list of links, each with one
//! other operand. In `m = std::max(x, m)` the one link has the operand `x`, and the target on its
//! right. `std::max` gives its left side when it cannot compare the two, so a NaN takes the place of `m`.

use looplens_ir::{Access, BinaryOp, Comparison, Expr, Node, ReductionOp, ValueType};

use super::updates::{ConditionalExtremum, as_extremum, is_same};
use super::{Executor, Mode};
use crate::record::{Combining, Pick};
use crate::value::Value;

/// An operation on the way from the target's read to the stored value.
struct Link<'a> {
    expr: &'a Expr,
    operand: &'a Expr,
    has_target_on_left: bool,
}

impl<'a> Link<'a> {
    /// The outermost comes first.
    fn all(mut value: &'a Expr, read: &Access) -> Vec<Self> {
        let mut links = Vec::new();
        loop {
            let expr = value.unconverted();
            let (left, right) = match (as_extremum(expr), expr) {
                (Some((_, _, left, right)), _) => (left, right),
                (_, Expr::Binary(_, _, left, right)) => (&**left, &**right),
                _ => return links,
            };
            let has_target_on_left =
                contains(left, |it| matches!(it, Expr::Load(it) if std::ptr::eq(&**it, read)));
            let (inner, operand) = if has_target_on_left { (left, right) } else { (right, left) };
            links.push(Self { expr, operand, has_target_on_left });
            value = inner;
        }
    }

    fn pick(&self) -> Pick {
        match self.expr {
            Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..) => Pick::Number,
            Expr::Binary(..) if self.has_target_on_left => Pick::First,
            Expr::Select(test, then, _) if let Expr::Compare(comparison, ..) = **test => {
                match pick_when(comparison) {
                    pick if is_same(then, self.operand) => pick,
                    // The target stays only if the comparison holds.
                    pick => Pick::Restarts { keeps_last: Some(pick == Pick::First) },
                }
            }
            _ => Pick::Restarts { keeps_last: Some(true) },
        }
    }
}

/// For a value that is taken only if the comparison holds.
fn pick_when(comparison: Comparison) -> Pick {
    if matches!(comparison, Comparison::Less | Comparison::Greater) {
        Pick::First
    } else {
        Pick::Last
    }
}

fn contains(expr: &Expr, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    Node::Expr(expr).walk(&mut |node| found |= matches!(node, Node::Expr(it) if is_wanted(it)));
    found
}

fn may_divide_by_zero(expr: &Expr) -> bool {
    contains(expr, |it| match it {
        Expr::Binary(BinaryOp::Divide | BinaryOp::Remainder, ValueType::Int(_), _, divisor) => {
            !matches!(**divisor, Expr::Int(..-1 | 1..))
        }
        _ => false,
    })
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// For `target = value`, in which `read` is the target's.
    pub(super) fn combining(
        &mut self,
        op: ReductionOp,
        read: &Access,
        value: &'a Expr,
    ) -> Combining {
        let links = || Link::all(value, read);
        match (op, &read.ty) {
            (ReductionOp::Min | ReductionOp::Max, &ValueType::Float { bits }) => {
                let links = links();
                let nested = |a: Pick, b: Pick| match a.or(b) {
                    Pick::Restarts { .. } => Pick::Erratic,
                    pick => pick,
                };
                let pick = links.iter().map(Link::pick).reduce(nested).unwrap_or(Pick::Erratic);
                let rounds = matches!(value, Expr::Convert(..)).then_some(bits);
                self.picking(pick, links.iter().map(|it| it.operand), rounds)
            }
            (ReductionOp::Sum | ReductionOp::Product, ValueType::Int(_))
                if self.checks_overflow() =>
            {
                let links = links();
                let wraps = |it: &Link| matches!(it.expr, Expr::Binary(_, ValueType::Int(int), ..) if int.wraps);
                if links.iter().all(wraps) {
                    return Combining::Wraps;
                }
                let only_grows = links.iter().all(|link| match link.expr {
                    Expr::Binary(BinaryOp::Subtract, ..) => false,
                    Expr::Binary(_, ty, ..) => !wraps(link) && self.grows(op, ty, link.operand),
                    _ => false,
                });
                Combining::MayOverflow { only_grows, starts_empty: false }
            }
            (ReductionOp::And | ReductionOp::Or, _) => {
                let is_lazy = |it: &Link| {
                    it.has_target_on_left
                        && matches!(it.expr, Expr::Binary(BinaryOp::And | BinaryOp::Or, ..))
                };
                let skipped = Vec::from_iter(links().into_iter().filter(is_lazy));
                let divides = skipped.iter().any(|link| may_divide_by_zero(link.operand));
                if skipped.is_empty() { Combining::Freely } else { Combining::Skips { divides } }
            }
            _ => Combining::Freely,
        }
    }

    /// For an operation that is associative by definition, on a result of the library's own.
    pub(super) fn accumulating(
        &mut self,
        op: ReductionOp,
        ty: &ValueType,
        value: &'a Expr,
    ) -> Combining {
        let is_arithmetic = matches!(op, ReductionOp::Sum | ReductionOp::Product);
        match ty {
            ValueType::Int(_) if is_arithmetic && self.checks_overflow() => {
                Combining::MayOverflow { only_grows: self.grows(op, ty, value), starts_empty: true }
            }
            _ => Combining::Freely,
        }
    }

    pub(super) fn picking_by_test(&mut self, extremum: &ConditionalExtremum<'a>) -> Combining {
        let ValueType::Float { bits } = extremum.target.ty else { return Combining::Freely };
        let rounds = (*extremum.compared_as != extremum.target.ty).then_some(bits);
        self.picking(pick_when(extremum.comparison), [extremum.candidate].into_iter(), rounds)
    }

    /// With `rounds`, the winner is rounded to so many bits, which can make one zero beat the other.
    fn picking(
        &mut self,
        pick: Pick,
        operands: impl Iterator<Item = &'a Expr>,
        rounds: Option<u8>,
    ) -> Combining {
        let facts = operands.map(|operand| self.preview(operand).as_float());
        let candidates = facts.reduce(|a, b| a.or(b)).unwrap_or_default();
        match (pick, rounds) {
            (_, None) => Combining::Picks { pick, candidates },
            (Pick::First | Pick::Last | Pick::Restarts { .. }, Some(bits))
                if !candidates.has_no_sign =>
            {
                Combining::Picks {
                    pick: pick.or(Pick::Mixed),
                    candidates: candidates.rounded(bits),
                }
            }
            (_, Some(bits)) => Combining::Picks { pick, candidates: candidates.rounded(bits) },
        }
    }

    fn checks_overflow(&self) -> bool {
        !self.cx.program.unit(self.current().unit).overflow_is_silent
    }

    /// The operand is at least the identity of the sum or the product.
    fn grows(&mut self, op: ReductionOp, ty: &ValueType, operand: &'a Expr) -> bool {
        let is_unsigned = matches!(ty, ValueType::Int(int) if !int.signed);
        let is_square = matches!(operand, Expr::Binary(BinaryOp::Multiply, ValueType::Int(int), a, b)
            if !int.wraps && is_same(a, b));
        let least = i128::from(op == ReductionOp::Product);
        least == 0 && (is_unsigned || is_square)
            || (self.preview(operand).as_int())
                .is_some_and(|value| self.cx.is_non_negative(self.state.scope, &value.plus(-least)))
    }

    /// The value of an expression, without the record of its accesses.
    fn preview(&mut self, expr: &'a Expr) -> Value {
        let checkpoint = self.checkpoint();
        let value = self.evaluate(expr);
        self.roll_back(checkpoint);
        value
    }
}
