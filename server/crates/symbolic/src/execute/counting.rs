//! Decides whether a loop's counter can be trusted to reach its bound, and what that tells.

use looplens_ir::{Comparison, Counter, Jump, Loop, Node, Statement, ValueType};

use super::conditions::compare;
use super::loops::Count;
use super::{LoopRecord, Machine};
use crate::values::{Constraint, Fact, Value};

impl Machine<'_, '_, '_> {
    /// Assumes that the counter is within its bound. False if it cannot be trusted to count that way.
    pub(super) fn bound_by(
        &mut self,
        repeated: &Loop,
        counter: &Counter,
        count: &Count,
        value: &Value,
        bound: &Value,
        record: &mut LoopRecord,
    ) -> bool {
        let comparison = match (counter.comparison, count.step.as_constant()) {
            (Comparison::NotEqual, Some(1)) => Comparison::Less,
            (Comparison::NotEqual, Some(-1)) => Comparison::Greater,
            // Stepping over the bound would end in an overflow.
            (Comparison::NotEqual, Some(step))
                if matches!(counter.variable.ty, ValueType::Int(ty) if !ty.wraps && ty.bits >= 32)
                    && !has_exits(repeated) =>
            {
                if step > 0 {
                    Comparison::Less
                } else {
                    Comparison::Greater
                }
            }
            (Comparison::NotEqual | Comparison::Equal, _) => return false,
            (comparison, _) => comparison,
        };
        let rises = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
        let stride = if rises { count.step.clone() } else { -&count.step };
        let (Some(excess), Some(first_excess)) = (value.minus(bound), count.first.minus(bound))
        else {
            return stride.as_constant().is_none_or(|stride| stride > 0)
                && value.target().is_some();
        };
        // A loop that has no other way out must reach its bound, or it would run away.
        let scope = self.state.scope;
        let reaches_bound = !has_exits(repeated);
        let begins_inside = || {
            self.cx
                .is_non_negative(scope, &if rises { -&first_excess } else { first_excess.clone() })
        };
        let advances = stride.as_constant().map_or_else(
            || reaches_bound || self.cx.is_non_negative(scope, &stride.plus(-1)),
            |stride| stride > 0,
        );
        let mut is_exact = true;
        let stays_in_type = match (
            &counter.variable.ty,
            &counter.compared_as,
            count.first.as_int().zip(bound.as_int()),
        ) {
            (ValueType::Int(own), ValueType::Int(compared), Some((first, bound)))
                if own.wraps || own.bits < 32 || compared.wraps =>
            {
                let inclusive = i128::from(matches!(
                    comparison,
                    Comparison::LessOrEqual | Comparison::GreaterOrEqual
                ));
                let beyond = if rises {
                    (bound + &stride).plus(inclusive - 1)
                } else {
                    (bound - &stride).plus(1 - inclusive)
                };
                // With a bound below zero, the first value may have wrapped round to reach it.
                is_exact = compared.signed
                    || !compared.wraps
                    || self.cx.is_non_negative(scope, first)
                        && (rises || self.cx.is_non_negative(scope, bound));
                // On its way down to zero, an unsigned counter has nowhere to begin but inside.
                let ends_at_zero = !rises
                    && !own.signed
                    && own.range() == compared.range()
                    && matches!(bound.as_constant(), Some(0 | -1));
                let may_lap =
                    counter.comparison == Comparison::NotEqual && !ends_at_zero && !begins_inside();
                !may_lap
                    && (reaches_bound && own.bits >= 32
                        || (own.signed && compared.signed || self.cx.is_non_negative(scope, bound))
                            && self.cx.fits(scope, &beyond, own.range()))
            }
            _ => counter.comparison != Comparison::NotEqual || reaches_bound || begins_inside(),
        };
        if !advances || !stays_in_type {
            return false;
        }
        if stride.as_constant().is_none() {
            self.assume(Fact::Implied(Constraint::NonNegative(stride.plus(-1))));
        }
        self.assume(Fact::Bound(compare(comparison, excess.clone())));
        excess.syms().for_each(|sym| self.assume_rounds_down(sym));
        let room = compare(comparison, first_excess).poly().clone();
        let last = self.floor(room, stride);
        record.is_complete = is_exact && self.cx.symbols.poly_born(&last) < record.start;
        record.last = Some(last);
        true
    }
}

/// Something in the loop jumps out of it.
pub(super) fn has_exits(repeated: &Loop) -> bool {
    let (mut inner, mut found) = (Vec::new(), false);
    Node::walk_iteration(repeated, &mut |node| match node {
        Node::Statement(Statement::Loop(nested)) => inner.push(nested.id),
        Node::Statement(Statement::Labelled(label, _)) => inner.push(*label),
        Node::Statement(Statement::Jump(jump, _)) => {
            found |= match jump {
                Jump::Continue(label) => *label != repeated.id && !inner.contains(label),
                Jump::Break(label) => !inner.contains(label),
                Jump::Return(_) | Jump::Escape(_) => true,
                Jump::Abort => false,
            }
        }
        _ => {}
    });
    found
}
