//! What may be stated about a polynomial: that it is zero, is not, or is not negative.

use looplens_ir::Comparison;

use super::Poly;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Zero(Poly),
    NonZero(Poly),
    NonNegative(Poly),
}

impl Constraint {
    pub fn at_most(a: &Poly, b: &Poly) -> Self {
        Self::NonNegative(b - a)
    }

    pub fn below(a: &Poly, b: &Poly) -> Self {
        Self::NonNegative((b - a).plus(-1))
    }

    /// `difference comparison 0`
    pub(crate) fn compare(comparison: Comparison, difference: Poly) -> Self {
        let zero = Poly::default();
        match comparison {
            Comparison::Less => Self::below(&difference, &zero),
            Comparison::LessOrEqual => Self::at_most(&difference, &zero),
            Comparison::Greater => Self::below(&zero, &difference),
            Comparison::GreaterOrEqual => Self::NonNegative(difference),
            Comparison::Equal => Self::Zero(difference),
            Comparison::NotEqual => Self::NonZero(difference),
        }
    }

    pub fn poly(&self) -> &Poly {
        let (Self::Zero(poly) | Self::NonZero(poly) | Self::NonNegative(poly)) = self;
        poly
    }

    pub fn with(&self, poly: Poly) -> Self {
        match self {
            Self::Zero(_) => Self::Zero(poly),
            Self::NonZero(_) => Self::NonZero(poly),
            Self::NonNegative(_) => Self::NonNegative(poly),
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Zero(poly) => Self::NonZero(poly.clone()),
            Self::NonZero(poly) => Self::Zero(poly.clone()),
            Self::NonNegative(poly) => Self::NonNegative((-poly).plus(-1)),
        }
    }

    /// Its truth, if it has no symbols.
    pub fn decided(&self) -> Option<bool> {
        self.poly().as_constant().map(|value| match self {
            Self::Zero(_) => value == 0,
            Self::NonZero(_) => value != 0,
            Self::NonNegative(_) => value >= 0,
        })
    }
}
