//! Sums of products of powers and logarithms: trip counts, complexities and fitted times.

mod parse;
mod show;

use std::collections::BTreeSet;
use std::ops::{Add, Mul};

pub use parse::FormulaError;

/// Of a variable or of its logarithm.
const MAX_POWER: f64 = 1000.0;

/// `name^power * log2(name)^logs`
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub struct Factor {
    pub name: String,
    pub power: f64,
    pub logs: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FormulaTerm {
    pub coefficient: f64,
    /// Sorted by name, with each name once.
    pub factors: Vec<Factor>,
}

/// The default is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Formula {
    /// The fastest growing first. No two have the same factors.
    terms: Vec<FormulaTerm>,
}

impl FormulaTerm {
    /// The power of a variable, and that of its logarithm.
    pub fn growth_in(&self, name: &str) -> (f64, i32) {
        let factor = self.factors.iter().find(|factor| factor.name == name);
        factor.map_or((0.0, 0), |factor| (factor.power, factor.logs))
    }

    /// The growth when all variables grow together.
    pub fn degree(&self) -> (f64, i32) {
        self.factors.iter().fold((0.0, 0), |sum, it| (sum.0 + it.power, sum.1 + it.logs))
    }

    pub fn without(&self, name: &str) -> FormulaTerm {
        let factors = self.factors.iter().filter(|factor| factor.name != name).cloned();
        FormulaTerm { coefficient: self.coefficient, factors: factors.collect() }
    }

    fn times(&self, other: &FormulaTerm) -> FormulaTerm {
        let mut factors: Vec<Factor> = self.factors.iter().chain(&other.factors).cloned().collect();
        factors.sort_by(|a, b| a.name.cmp(&b.name));
        factors.dedup_by(|later, earlier| {
            let is_same = later.name == earlier.name;
            if is_same {
                earlier.power += later.power;
                earlier.logs += later.logs;
            }
            is_same
        });
        factors.retain(|factor| factor.power.abs() > 1e-9 || factor.logs != 0);
        FormulaTerm { coefficient: self.coefficient * other.coefficient, factors }
    }

    fn grows_as_fast_as(&self, other: &FormulaTerm) -> bool {
        let mut names = self.factors.iter().chain(&other.factors).map(|factor| &factor.name);
        names.all(|name| self.growth_in(name) >= other.growth_in(name))
    }
}

impl From<f64> for Formula {
    fn from(coefficient: f64) -> Self {
        FormulaTerm { coefficient, factors: Vec::new() }.into()
    }
}

impl From<FormulaTerm> for Formula {
    fn from(term: FormulaTerm) -> Self {
        Self::from_iter([term])
    }
}

impl FromIterator<FormulaTerm> for Formula {
    fn from_iter<I: IntoIterator<Item = FormulaTerm>>(all: I) -> Self {
        let mut terms: Vec<FormulaTerm> = Vec::new();
        for term in all {
            match terms.iter_mut().find(|known| known.factors == term.factors) {
                Some(known) if (known.coefficient / term.coefficient + 1.0).abs() < 1e-12 => {
                    known.coefficient = 0.0
                }
                Some(known) => known.coefficient += term.coefficient,
                None => terms.push(term),
            }
        }
        terms.retain(|term| term.coefficient != 0.0);
        terms.sort_by(|a, b| {
            let order = (b.degree(), &a.factors).partial_cmp(&(a.degree(), &b.factors));
            order.unwrap_or(std::cmp::Ordering::Equal)
        });
        Self { terms }
    }
}

impl Formula {
    pub fn variable(name: &str) -> Self {
        Self::factor(name, 1.0, 0)
    }

    pub fn factor(name: &str, power: f64, logs: i32) -> Self {
        let factor = Factor { name: name.to_owned(), power, logs };
        &Self::from(1.0) * &FormulaTerm { coefficient: 1.0, factors: vec![factor] }.into()
    }

    pub fn terms(&self) -> &[FormulaTerm] {
        &self.terms
    }

    pub fn as_constant(&self) -> Option<f64> {
        self.evaluate(&|_| None)
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.terms.iter().flat_map(|term| &term.factors).map(|factor| &*factor.name).collect()
    }

    pub fn scaled(&self, by: f64) -> Self {
        self * &by.into()
    }

    /// `None` where that is no sum of terms: a sum to a power that is negative or not whole.
    pub fn raised(&self, power: f64) -> Option<Self> {
        if power.fract() == 0.0 && (0.0..=8.0).contains(&power) {
            return Some((0..power as u32).fold(1.0.into(), |product, _| &product * self));
        }
        let [term] = &self.terms[..] else { return None };
        let factors = term.factors.iter().map(|factor| {
            let logs = f64::from(factor.logs) * power;
            let raised =
                Factor { power: factor.power * power, logs: logs as i32, ..factor.clone() };
            (logs.fract() == 0.0 && logs.abs() <= MAX_POWER && raised.power.abs() <= MAX_POWER)
                .then_some(raised)
        });
        let coefficient = Some(term.coefficient.powf(power)).filter(|it| it.is_finite())?;
        Some(FormulaTerm { coefficient, factors: factors.collect::<Option<_>>()? }.into())
    }

    /// The fastest growing term alone.
    pub fn leading(&self) -> Self {
        self.terms.iter().take(1).cloned().collect()
    }

    /// The logarithm to base 2 of the leading term's powers.
    pub fn logarithm(&self) -> Self {
        let Some(FormulaTerm { coefficient, factors }) = self.terms.first() else {
            return Self::default();
        };
        let logs =
            factors.iter().map(|factor| Self::factor(&factor.name, 0.0, 1).scaled(factor.power));
        logs.fold(coefficient.abs().log2().into(), |sum, log| &sum + &log)
    }

    /// The terms that no other outgrows, without their coefficients: what stands in `O(...)`.
    pub fn order(&self) -> Self {
        let positive = || self.terms.iter().filter(|term| term.coefficient > 0.0);
        let is_outgrown = |term: &FormulaTerm| {
            positive().any(|other| other.factors != term.factors && other.grows_as_fast_as(term))
        };
        let kept = positive().filter(|term| !is_outgrown(term));
        let order: Self =
            kept.map(|term| FormulaTerm { coefficient: 1.0, ..term.clone() }).collect();
        if order.terms.is_empty() { 1.0.into() } else { order }
    }

    /// `None` if a variable has no value. Logarithms are held to 1 or more.
    pub fn evaluate(&self, value: &impl Fn(&str) -> Option<f64>) -> Option<f64> {
        let term = |term: &FormulaTerm| {
            term.factors.iter().try_fold(term.coefficient, |product, factor| {
                let x = value(&factor.name)?;
                Some(product * x.powf(factor.power) * x.log2().max(1.0).powi(factor.logs))
            })
        };
        self.terms.iter().try_fold(0.0, |sum, it| Some(sum + term(it)?))
    }

    /// Replaces each power of a variable, and of its logarithm, by what `with` gives for them.
    pub fn replace(&self, name: &str, with: impl Fn(f64, i32) -> Formula) -> Self {
        let replaced = self.terms.iter().flat_map(|term| {
            let (power, logs) = term.growth_in(name);
            (&with(power, logs) * &term.without(name).into()).terms
        });
        replaced.collect()
    }
}

impl Add for &Formula {
    type Output = Formula;

    fn add(self, other: &Formula) -> Formula {
        self.terms.iter().chain(&other.terms).cloned().collect()
    }
}

impl Mul for &Formula {
    type Output = Formula;

    fn mul(self, other: &Formula) -> Formula {
        self.terms.iter().flat_map(|a| other.terms.iter().map(|b| a.times(b))).collect()
    }
}
