//! The least and the greatest value of an expression over a whole loop, in terms that do not vary.

use super::Judge;
use crate::symbolic::{Meaning, Poly, Sym, Symbols};

/// A type's own range serves as a bound only up to this size.
const MAX_RANGE: i128 = 1 << 16;
const MAX_ELIMINATIONS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Low,
    High,
}

impl Side {
    fn opposite(self) -> Self {
        if self == Self::Low { Self::High } else { Self::Low }
    }
}

impl Judge<'_, '_, '_> {
    /// Replaces each varying symbol by its bound, the innermost first. A multiplier of unknown sign is
    /// added to `signs`, if that is given, as something that must not be negative.
    pub(super) fn extreme(
        &mut self,
        poly: &Poly,
        side: Side,
        mut signs: Option<&mut Vec<Poly>>,
    ) -> Option<Poly> {
        let mut poly = poly.clone();
        for _ in 0..MAX_ELIMINATIONS {
            if let Some(simpler) = self.without_rounding(&poly, side) {
                poly = simpler;
                continue;
            }
            let symbols = &self.cx.symbols;
            let Some(sym) = poly
                .syms()
                .filter(|sym| symbols.born(*sym) >= self.start)
                .max_by_key(|sym| (symbols.born(*sym), *sym))
            else {
                return Some(poly);
            };
            let (scale, rest) = poly.in_terms_of(sym)?;
            let scope = self.trace.pass.inner;
            let rises = if self.cx.is_non_negative(scope, &scale) {
                true
            } else if self.cx.is_non_negative(scope, &-&scale) {
                false
            } else {
                let rises = scale.terms().first()?.1 > 0;
                signs.as_mut().filter(|_| !self.varies(&scale))?.push(if rises {
                    scale.clone()
                } else {
                    -&scale
                });
                rises
            };
            let bound =
                self.bound_of(sym.unprimed(), if rises { side } else { side.opposite() })?;
            poly = &rest + &scale.times(&self.as_seen_by(sym, &bound))?;
        }
        None
    }

    /// A polynomial about the symbol's iteration, in primed symbols if it is primed.
    fn as_seen_by(&self, sym: Sym, poly: &Poly) -> Poly {
        if sym.is_primed() { self.cx.symbols.prime(poly, self.start) } else { poly.clone() }
    }

    /// Uses `p - q < q * floor(p / q) <= p`, which bounds a strided counter and a remainder.
    fn without_rounding(&self, poly: &Poly, side: Side) -> Option<Poly> {
        poly.syms().find_map(|sym| {
            let Meaning::Floor(dividend, divisor) = self.cx.symbols.meaning(sym) else {
                return None;
            };
            let (dividend, divisor) =
                (self.as_seen_by(sym, dividend), self.as_seen_by(sym, divisor));
            let (scale, rest) = poly.in_terms_of(sym)?;
            let times =
                scale.divide(&divisor).filter(|(_, left)| left.is_zero())?.0.as_constant()?;
            let multiple = if (times > 0) == (side == Side::High) {
                dividend
            } else {
                (&dividend - &divisor).plus(1)
            };
            Some(&rest + &multiple.times(&times.into())?)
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
