//! Decides whether a loop's counter can be trusted to reach its bound, and what that tells.
//!
//! For `for (int i = 1; i < n; i += 2)`, the counter is `1 + 2 * i0`. A signed `int` may not
//! overflow, so the body knows `1 + 2 * i0 < n`, and the last iteration is `(n - 2) / 2`, rounded
//! down. An `unsigned char` could wrap round before it got to `n`, so then nothing is known.

use looplens_ir::{Comparison, Counter, IntType, Jump, Loop, Node, Statement, ValueType};

use crate::context::Context;
use crate::execute::{Executor, Mode};
use crate::record::{AffineCounter, LoopBounds};
use crate::value::{Constraint, Fact, Poly, ScopeId, Value};

/// A counter on its way to its bound.
struct Approach {
    /// `<`, `<=`, `>` or `>=`.
    comparison: Comparison,
    /// The text has `!=`, so a counter that begins beyond its bound does not stop there.
    is_inequality: bool,
    rises: bool,
    /// The step, towards the bound.
    stride: Poly,
    /// The counter's first value, less the bound.
    first_excess: Poly,
    /// A loop that has no other way out must reach its bound, or it would run away.
    must_arrive: bool,
    scope: ScopeId,
}

impl Approach {
    fn begins_inside(&self, cx: &Context) -> bool {
        let room = if self.rises { -&self.first_excess } else { self.first_excess.clone() };
        cx.is_non_negative(self.scope, &room)
    }

    fn advances(&self, cx: &Context) -> bool {
        match self.stride.as_constant() {
            Some(stride) => stride > 0,
            None => self.must_arrive || cx.is_non_negative(self.scope, &self.stride.plus(-1)),
        }
    }

    /// With a bound below zero, the first value may have wrapped round to reach it.
    fn is_exact(&self, cx: &Context, compared: IntType, first: &Poly, bound: &Poly) -> bool {
        compared.signed
            || !compared.wraps
            || cx.is_non_negative(self.scope, first)
                && (self.rises || cx.is_non_negative(self.scope, bound))
    }

    /// For a counter whose own type, or that of its comparison, can wrap round.
    fn stays_in_type(&self, cx: &Context, own: IntType, compared: IntType, bound: &Poly) -> bool {
        // On its way down to zero, an unsigned counter has nowhere to begin but inside.
        let ends_at_zero = !self.rises
            && !own.signed
            && own.range() == compared.range()
            && matches!(bound.as_constant(), Some(0 | -1));
        if self.is_inequality && !ends_at_zero && !self.begins_inside(cx) {
            return false;
        }
        let is_inclusive =
            matches!(self.comparison, Comparison::LessOrEqual | Comparison::GreaterOrEqual);
        let overshoot = self.stride.plus(i128::from(is_inclusive) - 1);
        let beyond = if self.rises { bound + &overshoot } else { bound - &overshoot };
        self.must_arrive && own.bits >= 32
            || (own.signed && compared.signed || cx.is_non_negative(self.scope, bound))
                && cx.fits(self.scope, &beyond, own.range())
    }
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// Assumes that the counter is within its bound. False if it cannot be trusted to count that way.
    pub(super) fn bound_by(
        &mut self,
        repeated: &Loop,
        counter: &Counter,
        count: &AffineCounter,
        value: &Value,
        bound: &Value,
        bounds: &mut LoopBounds,
    ) -> bool {
        let Some(comparison) = as_ordering(repeated, counter, &count.step) else { return false };
        let rises = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
        let stride = if rises { count.step.clone() } else { -&count.step };
        let (Some(excess), Some(first_excess)) = (value.minus(bound), count.first.minus(bound))
        else {
            // A pointer that runs up to one of another array counts evenly, but to no known bound.
            return stride.as_constant().is_none_or(|stride| stride > 0)
                && value.target().is_some();
        };
        let approach = Approach {
            comparison,
            is_inequality: counter.comparison == Comparison::NotEqual,
            rises,
            stride,
            first_excess,
            must_arrive: !has_exits(repeated),
            scope: self.state.scope,
        };
        let (cx, integers) = (&*self.cx, count.first.as_int().zip(bound.as_int()));
        let advances = approach.advances(cx);
        let (is_exact, stays_in_type) = match (&counter.variable.ty, &counter.compared_as, integers)
        {
            (&ValueType::Int(own), &ValueType::Int(compared), Some((first, bound)))
                if own.wraps || own.bits < 32 || compared.wraps =>
            {
                (
                    approach.is_exact(cx, compared, first, bound),
                    approach.stays_in_type(cx, own, compared, bound),
                )
            }
            _ => (
                true,
                !approach.is_inequality || approach.must_arrive || approach.begins_inside(cx),
            ),
        };
        if !advances || !stays_in_type {
            return false;
        }
        let Approach { stride, first_excess, .. } = approach;
        if stride.as_constant().is_none() {
            self.assume(Fact::Implied(Constraint::NonNegative(stride.plus(-1))));
        }
        self.assume(Fact::Bound(Constraint::compare(comparison, excess.clone())));
        excess.syms().for_each(|sym| self.assume_rounds_down(sym));
        let room = Constraint::compare(comparison, first_excess).poly().clone();
        let last = self.floor(room, stride);
        bounds.is_complete = is_exact && self.cx.symbols.poly_born(&last) < bounds.start;
        bounds.last = Some(last);
        true
    }
}

/// The counter's test as `<`, `<=`, `>` or `>=`, if it comes to one of those.
fn as_ordering(repeated: &Loop, counter: &Counter, step: &Poly) -> Option<Comparison> {
    match counter.comparison {
        Comparison::Equal => None,
        Comparison::NotEqual => {
            let step = step.as_constant()?;
            // Stepping over the bound would end in an overflow.
            let must_meet_bound = || {
                matches!(counter.variable.ty, ValueType::Int(ty) if !ty.wraps && ty.bits >= 32)
                    && !has_exits(repeated)
            };
            let ordering = if step > 0 { Comparison::Less } else { Comparison::Greater };
            (step.abs() == 1 || must_meet_bound()).then_some(ordering)
        }
        ordering => Some(ordering),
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
