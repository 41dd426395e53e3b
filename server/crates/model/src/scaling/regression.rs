//! Linear regression on a formula's terms, and its cross-validation. Errors count relatively, so
//! that the largest size does not drown the others.

use super::Measurement;
use crate::formula::Formula;

/// What a measurement is trusted to at best, as a share of its value.
const LEAST_ERROR: f64 = 0.02;

/// The values of some terms at each observation, ready to be fitted in any selection.
pub(super) struct Design<'a> {
    pub terms: &'a [Formula],
    /// For each term, its values. Each is divided by its observation's scale.
    columns: Vec<Vec<f64>>,
    /// The observed values, divided likewise.
    targets: Vec<f64>,
}

impl<'a> Design<'a> {
    pub fn new(terms: &'a [Formula], observations: &[Measurement]) -> Self {
        let scale =
            |it: &Measurement| it.value.max(it.error / LEAST_ERROR).max(f64::MIN_POSITIVE.sqrt());
        let column =
            |term: &Formula| observations.iter().map(|it| term.at(&it.sizes) / scale(it)).collect();
        let targets = observations.iter().map(|it| it.value / scale(it)).collect();
        Self { terms, columns: terms.iter().map(column).collect(), targets }
    }

    /// The coefficients of the chosen terms, and the root mean square of the error with which each
    /// observation is predicted from the others. `None` if the data cannot tell the terms apart.
    pub fn fit(&self, chosen: &[usize]) -> Option<(Vec<f64>, f64)> {
        let QrFactors { basis, weights } =
            QrFactors::of(chosen.iter().map(|term| &self.columns[*term][..]))?;
        let projections: Vec<f64> = basis.iter().map(|unit| dot(unit, &self.targets)).collect();
        let mut coefficients = projections.clone();
        for term in (0..chosen.len()).rev() {
            coefficients[term] /= weights[term][term];
            for before in 0..term {
                coefficients[before] -= weights[term][before] * coefficients[term];
            }
        }
        // The error with a point left out is its residual over one less its leverage.
        let left_out = self.targets.iter().enumerate().map(|(row, target)| {
            let fitted: f64 = basis.iter().zip(&projections).map(|(unit, it)| unit[row] * it).sum();
            let leverage: f64 = basis.iter().map(|unit| unit[row].powi(2)).sum();
            ((target - fitted) / (1.0 - leverage).max(1e-9)).powi(2)
        });
        let error = (left_out.sum::<f64>() / self.targets.len() as f64).sqrt();
        (chosen.len() < self.targets.len() && error.is_finite()).then_some((coefficients, error))
    }

    pub fn formula(&self, chosen: &[usize], coefficients: &[f64]) -> Formula {
        let parts = chosen.iter().zip(coefficients).map(|(term, it)| self.terms[*term].scaled(*it));
        parts.fold(Formula::default(), |sum, part| &sum + &part)
    }
}

/// A QR factorisation: some columns are the orthonormal `basis` times the upper triangle `weights`.
#[derive(Default)]
struct QrFactors {
    basis: Vec<Vec<f64>>,
    weights: Vec<Vec<f64>>,
}

impl QrFactors {
    /// By Gram-Schmidt. `None` if a column depends on those before it.
    fn of<'c>(columns: impl Iterator<Item = &'c [f64]>) -> Option<Self> {
        let mut factors = Self::default();
        for column in columns {
            let (mut rest, mut own) = (column.to_vec(), Vec::new());
            for unit in &factors.basis {
                let weight = dot(&rest, unit);
                rest.iter_mut().zip(unit).for_each(|(rest, unit)| *rest -= weight * unit);
                own.push(weight);
            }
            let least = 1e-9 * dot(column, column).sqrt();
            let length = Some(dot(&rest, &rest).sqrt()).filter(|it| *it > least)?;
            own.push(length);
            factors.basis.push(rest.iter().map(|it| it / length).collect());
            factors.weights.push(own);
        }
        Some(factors)
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Every selection of at least one and at most `most` of so many terms.
pub(super) fn selections(terms: usize, most: usize) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    for term in 0..terms {
        let longer = all.iter().filter(|it| it.len() < most).map(|it| [&it[..], &[term]].concat());
        all.extend(longer.collect::<Vec<_>>());
    }
    all.split_off(1)
}
