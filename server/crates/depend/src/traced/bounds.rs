//! The least and the greatest value of an expression over a whole loop, in terms that do not vary.
//!
//! With `0 <= i < n` and `0 <= j <= i`, the greatest `i + j` is `2i`, and that is at most `2n - 2`.

use looplens_symbolic::{Constraint, Meaning, Poly, Sym, Symbols};

use super::TracedLoop;

/// A type's own range serves as a bound only up to this size.
const MAX_RANGE: i128 = 1 << 16;
const MAX_ELIMINATIONS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Low,
    High,
}

impl Side {
    fn opposite(self) -> Self {
        if self == Self::Low { Self::High } else { Self::Low }
    }
}

impl TracedLoop<'_, '_, '_> {
    /// Replaces each varying symbol by its bound, the innermost first. A multiplier of unknown sign is
    /// added to `signs`, if that is given, as something that must not be negative.
    pub fn extreme(
        &mut self,
        poly: &Poly,
        side: Side,
        signs: Option<&mut Vec<Poly>>,
    ) -> Option<Poly> {
        self.extreme_given(poly, side, signs, &[])
    }

    /// The same where `tests` hold, which take the place of a loop's own bounds where they can.
    pub(super) fn extreme_given(
        &mut self,
        poly: &Poly,
        side: Side,
        mut signs: Option<&mut Vec<Poly>>,
        tests: &[Constraint],
    ) -> Option<Poly> {
        let mut poly = poly.clone();
        for _ in 0..MAX_ELIMINATIONS {
            if let Some(simpler) = self.without_rounding(&poly, side, &mut signs) {
                poly = simpler;
                continue;
            }
            let symbols = &self.cx.symbols;
            let Some(sym) = poly
                .syms()
                .filter(|sym| self.sym_varies(*sym))
                .max_by_key(|sym| (symbols.born(*sym), *sym))
            else {
                return Some(poly);
            };
            let (scale, rest) = poly.in_terms_of(sym)?;
            let rises = self.is_positive(&scale, &mut signs)?;
            let side = if rises { side } else { side.opposite() };
            let bound = self.bound_of(sym.unprimed(), side)?;
            let tested = tests.iter().find_map(|test| self.bound_by(test, sym, side, &bound));
            let bound = tested.unwrap_or(bound);
            poly = &rest + &scale.times(&self.as_seen_by(sym, &bound))?;
        }
        None
    }

    /// Whether a multiplier is never negative, or else never positive.
    fn is_positive(&self, scale: &Poly, signs: &mut Option<&mut Vec<Poly>>) -> Option<bool> {
        let scope = self.trace.pass.inner;
        if self.cx.is_non_negative(scope, scale) {
            return Some(true);
        } else if self.cx.is_non_negative(scope, &-scale) {
            return Some(false);
        }
        let is_positive = scale.terms().first()?.1 > 0;
        let signs = signs.as_mut().filter(|_| !self.varies(scale))?;
        signs.push(if is_positive { scale.clone() } else { -scale });
        Some(is_positive)
    }

    /// What a test such as `i + d >= 0` or `i != 0` makes of a bound, in terms of older symbols.
    fn bound_by(&self, test: &Constraint, sym: Sym, side: Side, bound: &Poly) -> Option<Poly> {
        let (scale, rest) = test.poly().in_terms_of(sym)?;
        let scale = scale.as_constant().filter(|scale| scale.abs() == 1)?;
        let age = |sym| (self.cx.symbols.born(sym), sym);
        rest.syms().all(|other| age(other) < age(sym)).then_some(())?;
        let edge = if scale > 0 { -&rest } else { rest };
        let inward = if side == Side::Low { 1 } else { -1 };
        match test {
            Constraint::Zero(_) => Some(edge),
            Constraint::NonZero(_) => (edge == *bound).then(|| edge.plus(inward)),
            Constraint::NonNegative(_) => (scale == inward).then_some(edge),
        }
    }

    /// A polynomial about the symbol's iteration, in primed symbols if it is primed.
    pub fn as_seen_by(&self, sym: Sym, poly: &Poly) -> Poly {
        if sym.is_primed() { self.primed(poly) } else { poly.clone() }
    }

    /// Uses `p - q < q * floor(p / q) <= p`, which bounds a strided counter and a remainder.
    fn without_rounding(
        &self,
        poly: &Poly,
        side: Side,
        signs: &mut Option<&mut Vec<Poly>>,
    ) -> Option<Poly> {
        poly.syms().find_map(|sym| {
            let Meaning::Floor(dividend, divisor) = self.cx.symbols.meaning(sym) else {
                return None;
            };
            let (dividend, divisor) =
                (self.as_seen_by(sym, dividend), self.as_seen_by(sym, divisor));
            let (scale, rest) = poly.in_terms_of(sym)?;
            let times = scale.divide(&divisor).filter(|(_, left)| left.is_zero())?.0;
            let multiple = if self.is_positive(&times, signs)? == (side == Side::High) {
                dividend
            } else {
                (&dividend - &divisor).plus(1)
            };
            Some(&rest + &multiple.times(&times)?)
        })
    }

    fn bound_of(&mut self, sym: Sym, side: Side) -> Option<Poly> {
        let (low, high) = self.cx.symbols.range(sym);
        let by_type = Some(if side == Side::Low { low } else { high })
            .filter(|bound| bound.abs() <= MAX_RANGE)
            .map(Poly::from);
        match (self.cx.symbols.meaning(sym).clone(), side) {
            (Meaning::Iteration, Side::High) => self.cx.loops.get(&sym)?.last.clone(),
            (Meaning::Min(a, b), Side::High) | (Meaning::Max(a, b), Side::Low) => {
                Some(if self.varies(&a) { b } else { a })
            }
            (Meaning::Min(a, b), Side::Low) | (Meaning::Max(a, b), Side::High) => {
                let (a, b) = (self.extreme(&a, side, None)?, self.extreme(&b, side, None)?);
                let meaning =
                    if side == Side::Low { Meaning::Min(a, b) } else { Meaning::Max(a, b) };
                Some(self.cx.symbols.intern(meaning, Symbols::UNBOUNDED).into())
            }
            (Meaning::Floor(dividend, divisor), Side::High) if !self.varies(&divisor) => {
                let Some(dividend) = self.extreme(&dividend, side, None) else { return by_type };
                if let Some((a, b)) = dividend.as_constant().zip(divisor.as_constant()) {
                    return Some(a.div_euclid(b).into());
                }
                Some(
                    self.cx
                        .symbols
                        .intern(Meaning::Floor(dividend, divisor), Symbols::UNBOUNDED)
                        .into(),
                )
            }
            (Meaning::Wrapped(inner, ty), Side::High)
                if ty.bits >= 32 && self.cx.symbols.interval(&inner).0 >= 0 =>
            {
                Some(inner)
            }
            _ => by_type,
        }
    }
}
