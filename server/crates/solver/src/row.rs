//! A linear expression, with arithmetic that gives up rather than overflow.

use crate::budget::GaveUp;

/// `coefficients · x + constant`. Missing coefficients are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub coefficients: Vec<i128>,
    pub constant: i128,
}

impl Row {
    pub fn constant(constant: i128) -> Self {
        Self { coefficients: Vec::new(), constant }
    }

    pub fn set(&mut self, variable: usize, coefficient: i128) {
        if self.coefficients.len() <= variable {
            self.coefficients.resize(variable + 1, 0);
        }
        self.coefficients[variable] = coefficient;
    }

    pub(crate) fn get(&self, variable: usize) -> i128 {
        self.coefficients.get(variable).copied().unwrap_or(0)
    }

    /// `a * left + b * right`
    pub(crate) fn combine(a: i128, left: &Row, b: i128, right: &Row) -> Result<Row, GaveUp> {
        let mix = |l: i128, r: i128| {
            let sum = a.checked_mul(l).zip(b.checked_mul(r)).and_then(|(l, r)| l.checked_add(r));
            sum.filter(|sum| *sum != i128::MIN).ok_or(GaveUp)
        };
        let width = left.coefficients.len().max(right.coefficients.len());
        let coefficients =
            (0..width).map(|v| mix(left.get(v), right.get(v))).collect::<Result<_, _>>()?;
        Ok(Row { coefficients, constant: mix(left.constant, right.constant)? })
    }

    pub(crate) fn value_at(&self, point: &[i128]) -> Result<i128, GaveUp> {
        let mut terms = self.coefficients.iter().zip(point);
        terms
            .try_fold(self.constant, |sum, (c, x)| sum.checked_add(c.checked_mul(*x)?))
            .ok_or(GaveUp)
    }

    /// The greatest common divisor of the coefficients: zero if they all are.
    pub(crate) fn divisor(&self) -> i128 {
        self.coefficients.iter().fold(0, |mut a, b| {
            let mut b = b.abs();
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        })
    }

    /// Divides through, rounding the constant down: `2x - 1 >= 0` becomes `x - 1 >= 0`.
    pub(crate) fn divide(&mut self, divisor: i128) {
        if divisor > 1 {
            self.coefficients.iter_mut().for_each(|c| *c /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        while self.coefficients.last() == Some(&0) {
            self.coefficients.pop();
        }
    }
}
