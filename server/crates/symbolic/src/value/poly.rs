//! Polynomials with integer coefficients over symbols.

use std::ops::{Add, Neg, Sub};

/// An unknown value. Its primed twin is the same thing in a second iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym(u32);

impl Sym {
    const NONE: Self = Self(u32::MAX);
    /// Stands for any index or pointer, and for another at each use.
    pub const ANY: Self = Self(0);

    pub(super) fn new(index: usize) -> Self {
        Self((index as u32) << 1)
    }

    pub(crate) fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn primed(self) -> Self {
        Self(self.0 | 1)
    }

    pub fn unprimed(self) -> Self {
        Self(self.0 & !1)
    }

    pub fn is_primed(self) -> bool {
        self.0 & 1 == 1
    }
}

const MAX_DEGREE: usize = 4;
const MAX_TERMS: usize = 32;
/// Far enough below `i128::MAX` that sums of products cannot overflow.
const MAX_COEFFICIENT: i128 = 1 << 100;

/// A product of symbols, sorted and padded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Monomial([Sym; MAX_DEGREE]);

impl Monomial {
    const ONE: Self = Self([Sym::NONE; MAX_DEGREE]);

    pub fn of(sym: Sym) -> Self {
        Self([sym, Sym::NONE, Sym::NONE, Sym::NONE])
    }

    pub fn factors(self) -> impl Iterator<Item = Sym> {
        self.0.into_iter().take_while(|sym| *sym != Sym::NONE)
    }

    pub fn degree(self) -> usize {
        self.factors().count()
    }

    fn times(self, other: Self) -> Option<Self> {
        let mut product = self.0;
        for (slot, factor) in (self.degree()..).zip(other.factors()) {
            *product.get_mut(slot)? = factor;
        }
        product.sort_unstable();
        Some(Self(product))
    }

    fn over(self, divisor: Self) -> Option<Self> {
        let mut rest = self.0;
        for factor in divisor.factors() {
            *rest.iter_mut().find(|sym| **sym == factor)? = Sym::NONE;
        }
        rest.sort_unstable();
        Some(Self(rest))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly {
    terms: Vec<(Monomial, i128)>,
    constant: i128,
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Sym> for Poly {
    fn from(sym: Sym) -> Self {
        Self { terms: vec![(Monomial::of(sym), 1)], constant: 0 }
    }
}

impl Poly {
    fn collect(terms: impl Iterator<Item = (Monomial, i128)>) -> Self {
        let mut terms: Vec<_> = terms.collect();
        terms.sort_unstable_by_key(|(monomial, _)| *monomial);
        terms.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            earlier.1 += if same { later.1 } else { 0 };
            same
        });
        let constant =
            terms.pop_if(|(monomial, _)| *monomial == Monomial::ONE).map_or(0, |(_, value)| value);
        terms.retain(|(_, coefficient)| *coefficient != 0);
        Self { terms, constant }
    }

    fn with_constant(&self) -> impl Iterator<Item = (Monomial, i128)> {
        self.terms
            .iter()
            .copied()
            .chain((self.constant != 0).then_some((Monomial::ONE, self.constant)))
    }

    pub fn terms(&self) -> &[(Monomial, i128)] {
        &self.terms
    }

    pub fn constant_term(&self) -> i128 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_sym(&self) -> Option<Sym> {
        match self.terms[..] {
            [(monomial, 1)] if self.constant == 0 && monomial.degree() == 1 => {
                monomial.factors().next()
            }
            _ => None,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|(monomial, _)| monomial.degree() == 1)
    }

    /// Small enough to go on computing with.
    pub(crate) fn is_tame(&self) -> bool {
        self.terms.len() <= MAX_TERMS
            && self.with_constant().all(|(_, c)| c.unsigned_abs() <= MAX_COEFFICIENT as u128)
    }

    pub fn syms(&self) -> impl Iterator<Item = Sym> {
        self.terms.iter().flat_map(|(monomial, _)| monomial.factors())
    }

    pub fn mentions(&self, sym: Sym) -> bool {
        self.syms().any(|other| other == sym)
    }

    /// `self - other`, if that is a constant.
    pub fn gap(&self, other: &Poly) -> Option<i128> {
        (self.terms == other.terms).then(|| self.constant - other.constant)
    }

    /// The `(a, b)` of `b - a` in which no coefficient is negative.
    pub fn by_sign(&self) -> (Poly, Poly) {
        let positive =
            Self::collect(self.with_constant().filter(|(_, coefficient)| *coefficient > 0));
        (&positive - self, positive)
    }

    pub fn plus(&self, constant: i128) -> Poly {
        Poly { terms: self.terms.clone(), constant: self.constant + constant }
    }

    pub fn times(&self, other: &Poly) -> Option<Poly> {
        let mut products = Vec::new();
        for (left, a) in self.with_constant() {
            for (right, b) in other.with_constant() {
                let coefficient =
                    a.checked_mul(b).filter(|c| c.unsigned_abs() <= MAX_COEFFICIENT as u128)?;
                products.push((left.times(right)?, coefficient));
            }
        }
        Some(Self::collect(products.into_iter())).filter(Poly::is_tame)
    }

    pub fn rename(&self, rename: impl Fn(Sym) -> Sym) -> Poly {
        Self::collect(self.with_constant().map(|(monomial, coefficient)| {
            let mut factors =
                monomial.0.map(|sym| if sym == Sym::NONE { sym } else { rename(sym) });
            factors.sort_unstable();
            (Monomial(factors), coefficient)
        }))
    }

    /// Replaces each symbol for which `value` has a polynomial. `None` if the result grows too large.
    pub fn substitute(&self, value: impl Fn(Sym) -> Option<Poly>) -> Option<Poly> {
        self.terms.iter().try_fold(Poly::from(self.constant), |sum, (monomial, coefficient)| {
            let mut factors =
                monomial.factors().map(|sym| value(sym).unwrap_or_else(|| sym.into()));
            Some(
                &sum + &factors
                    .try_fold(Poly::from(*coefficient), |product, factor| product.times(&factor))?,
            )
        })
    }

    /// The `(a, b)` of `a * sym + b`, if `sym` appears to the first power at most.
    pub fn in_terms_of(&self, sym: Sym) -> Option<(Poly, Poly)> {
        let (coefficient, rest) = self.divide(&sym.into())?;
        (!coefficient.mentions(sym)).then_some((coefficient, rest))
    }

    /// Some `(q, r)` with `self = q * divisor + r`, where the divisor's leading term divides no term of `r`.
    pub fn divide(&self, divisor: &Poly) -> Option<(Poly, Poly)> {
        let (lead, weight) =
            divisor.with_constant().max_by_key(|(monomial, _)| (monomial.degree(), *monomial))?;
        let (mut quotient, mut rest) = (Poly::default(), self.clone());
        for _ in 0..=MAX_DEGREE {
            let divisible =
                rest.with_constant().filter(|(_, coefficient)| coefficient % weight == 0);
            let part = Self::collect(
                divisible.filter_map(|(monomial, c)| Some((monomial.over(lead)?, c / weight))),
            );
            if part.is_zero() {
                break;
            }
            rest = &rest - &part.times(divisor)?;
            quotient = &quotient + &part;
        }
        Some((quotient, rest))
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        Poly::collect(self.with_constant().chain(other.with_constant()))
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        Poly::collect(
            self.with_constant().chain(other.with_constant().map(|(monomial, c)| (monomial, -c))),
        )
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        &Poly::default() - self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_recovers_the_row_and_the_column_of_a_padded_index() {
        let [i, j, n] = [1, 2, 3].map(|index| Poly::from(Sym::new(index)));
        let index = &i.times(&n.plus(2)).unwrap() + &j.plus(1);
        assert_eq!(index.divide(&n.plus(2)), Some((i, j.plus(1))));
    }

    #[test]
    fn like_terms_cancel() {
        let [i, n] = [1, 2].map(|index| Poly::from(Sym::new(index)));
        let product = (&i + &n).times(&(&i - &n)).unwrap();
        assert_eq!(product, &i.times(&i).unwrap() - &n.times(&n).unwrap());
        assert_eq!(i.plus(5).gap(&i.plus(2)), Some(3));
        assert_eq!(i.gap(&n), None);
    }

    #[test]
    fn a_product_of_too_high_a_degree_is_refused() {
        let i = Poly::from(Sym::new(1));
        let square = i.times(&i).unwrap();
        assert_eq!(square.times(&square).unwrap().times(&i), None);
    }
}
