//! Chooses a formula's terms among powers and logarithms, by cross-validation.
//!
//! A few points fit many formulas, so the error of each is multiplied by a penalty for how unusual
//! it is: `n^2.5` must predict several times better than `n^2` to be chosen.

use std::collections::BTreeSet;

use super::regression::{Design, selections};
use super::{Measurement, Sizes};
use crate::formula::Formula;

const POWERS: [f64; 14] =
    [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.5, 1.5, 2.5, 1. / 3., 2. / 3., 4. / 3., 5. / 3.];

#[derive(Clone, Debug, Default)]
pub struct FittedFormula {
    pub formula: Formula,
    /// The typical relative error with which it predicts a point that it was not fitted to.
    pub error: f64,
}

/// What sets a search among counts apart from one among times.
#[derive(Clone, Copy)]
struct Rules {
    /// Errors below this are alike.
    floor: f64,
    /// A lesser term may be negative, as in `n^2 - 2n`, and need not be a constant.
    is_exact: bool,
}

const COUNTS: Rules = Rules { floor: 0.001, is_exact: true };
const TIMES: Rules = Rules { floor: 0.02, is_exact: false };

impl FittedFormula {
    /// Of exact counts.
    pub fn of_counts(observations: &[Measurement]) -> Self {
        let counts = observations.iter().map(|it| Measurement { error: 0.02, ..it.clone() });
        Self::search(&counts.collect::<Vec<_>>(), COUNTS)
    }

    /// Of times, where nothing was counted.
    pub fn of_times(observations: &[Measurement]) -> Self {
        Self::search(observations, TIMES)
    }

    /// The one of these shapes that best fits the times, with a constant beside it if that helps.
    pub fn among(shapes: &[Formula], observations: &[Measurement]) -> Self {
        Self::best(&[shapes, &[1.0.into()]].concat(), 2, observations, TIMES)
    }

    /// The user's own terms, with a constant for each. One that would be negative is left out.
    pub fn with_terms(own: &Formula, observations: &[Measurement]) -> Self {
        let terms: Vec<Formula> =
            own.terms().iter().map(|it| Formula::from(it.clone()).order()).collect();
        let design = Design::new(&terms, observations);
        let fits = selections(terms.len(), 4).into_iter().filter_map(|chosen| {
            let (coefficients, error) =
                design.fit(&chosen).filter(|(all, _)| all.iter().all(|it| *it > 0.0))?;
            Some((
                chosen.contains(&0),
                Self { formula: design.formula(&chosen, &coefficients), error },
            ))
        });
        let best = fits.min_by(|a, b| b.0.cmp(&a.0).then(a.1.error.total_cmp(&b.1.error)));
        best.map_or(Self { error: f64::INFINITY, ..Self::default() }, |(_, form)| form)
    }

    fn search(observations: &[Measurement], rules: Rules) -> Self {
        let varied = varied(observations);
        let [name] = &varied[..] else {
            return Self::best(&products(observations, &varied, rules), 3, observations, rules);
        };
        let factors =
            POWERS.iter().flat_map(|power| (0..=2).map(|logs| Formula::factor(name, *power, logs)));
        Self::best(&factors.collect::<Vec<_>>(), 2, observations, rules)
    }

    fn best(terms: &[Formula], most: usize, observations: &[Measurement], rules: Rules) -> Self {
        let Some(largest) = observations
            .iter()
            .filter(|it| it.value > 0.0)
            .max_by(|a, b| a.value.total_cmp(&b.value))
        else {
            return Self::default();
        };
        let design = Design::new(terms, observations);
        let penalties: Vec<f64> = terms.iter().map(penalty).collect();
        // With one point to spare, a second term fits by chance much more often.
        let for_a_term: f64 = if observations.len() > 3 { 3.0 } else { 5.0 };
        let mut best = (f64::INFINITY, Self { error: f64::INFINITY, ..Self::default() });
        for chosen in selections(terms.len(), most) {
            let penalty: f64 = chosen.iter().map(|term| penalties[*term] * for_a_term).product();
            let fit = (penalty * rules.floor < best.0).then(|| design.fit(&chosen)).flatten();
            let Some((coefficients, error)) = fit else { continue };
            let score = (error + rules.floor) * penalty;
            if score < best.0 {
                let formula = design.formula(&chosen, &coefficients);
                if is_plausible(&formula, &largest.sizes, rules) {
                    best = (score, Self { formula, error });
                }
            }
        }
        best.1
    }
}

/// The parameters that take more than one value.
fn varied(observations: &[Measurement]) -> Vec<&str> {
    let names = observations.iter().take(1).flat_map(|first| &first.sizes);
    let varied =
        names.filter(|(name, value)| observations.iter().any(|it| it.sizes[*name] != **value));
    varied.map(|(name, _)| &**name).collect()
}

/// The products of the factors that each parameter shows when it alone changes.
fn products(observations: &[Measurement], names: &[&str], rules: Rules) -> Vec<Formula> {
    let mut products = vec![Formula::from(1.0)];
    let Some(corner) = observations.iter().max_by(|a, b| a.value.total_cmp(&b.value)) else {
        return products;
    };
    for name in names {
        let is_on_line = |it: &&Measurement| {
            it.sizes.iter().all(|(other, size)| other == name || corner.sizes[other] == *size)
        };
        let line: Vec<Measurement> = observations.iter().filter(is_on_line).cloned().collect();
        let shown = FittedFormula::search(&line, rules).formula;
        let growths = shown.terms().iter().map(|term| term.growth_in(name)).chain([(1.0, 0)]);
        let mut seen = BTreeSet::from([(0, 0)]);
        let factors = growths.filter(|(power, logs)| seen.insert((power.to_bits(), *logs)));
        let factors: Vec<Formula> =
            factors.map(|(power, logs)| Formula::factor(name, power, logs)).take(2).collect();
        let longer =
            products.iter().flat_map(|product| factors.iter().map(move |factor| product * factor));
        products.extend(longer.collect::<Vec<_>>());
    }
    products
}

fn penalty(term: &Formula) -> f64 {
    let factors = term.terms().iter().take(1).flat_map(|term| &term.factors);
    let of_factor = factors.map(|factor| {
        let for_power = match factor.power.fract() {
            0.0 => 1.0 + factor.power / 20.0,
            0.5 => 2.5,
            _ => 5.0,
        };
        for_power * [1.0, 1.5, 6.0][factor.logs.clamp(0, 2) as usize]
    });
    of_factor.product()
}

/// No term is there to cancel much of another.
fn is_plausible(formula: &Formula, largest: &Sizes, rules: Rules) -> bool {
    let terms = formula.terms();
    let part = |sign: f64| {
        let signed = terms.iter().filter(|term| term.coefficient * sign > 0.0);
        signed.cloned().collect::<Formula>().scaled(sign).at(largest)
    };
    let has_two_terms_of_one_size =
        formula.names().len() == 1 && terms.iter().filter(|it| !it.factors.is_empty()).count() > 1;
    match rules.is_exact {
        true => {
            terms.first().is_some_and(|first| first.coefficient > 0.0)
                && part(-1.0) <= 0.4 * part(1.0)
        }
        false => part(-1.0) == 0.0 && !has_two_terms_of_one_size,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observe(sizes: &[f64], others: &[f64], value: impl Fn(f64, f64) -> f64) -> Vec<Measurement> {
        let pairs = sizes.iter().flat_map(|n| others.iter().map(|m| (*n, *m)));
        let observation = |(n, m)| {
            let sizes = Sizes::from([("n".to_owned(), n), ("m".to_owned(), m)]);
            Measurement { sizes, value: value(n, m), error: 0.0 }
        };
        pairs.map(observation).collect()
    }

    #[test]
    fn three_exact_counts_settle_the_order() {
        let order = |count: fn(f64, f64) -> f64| {
            FittedFormula::of_counts(&observe(&[100.0, 200.0, 400.0], &[1.0], count))
                .formula
                .big_o()
        };
        assert_eq!(order(|_, _| 7.0), "O(1)");
        assert_eq!(order(|n, _| n + 50.0), "O(n)");
        assert_eq!(order(|n, _| n * n.log2() - n + 1.0), "O(n·log n)");
        assert_eq!(order(|n, _| (n * n.sqrt()).floor()), "O(n·√n)");
        assert_eq!(order(|n, _| (n - 2.0).powi(2)), "O(n²)");
        assert_eq!(order(|n, _| n * (n - 1.0) * (n - 2.0) / 6.0), "O(n³)");
        assert_eq!(order(|n, _| n * n * (1.0 + 0.01 * n.sin())), "O(n²)");
    }

    #[test]
    fn two_parameters_multiply_or_add() {
        let form = |count: fn(f64, f64) -> f64| {
            FittedFormula::of_counts(&observe(&[100.0, 200.0, 400.0], &[10.0, 30.0, 90.0], count))
                .formula
                .to_string()
        };
        assert_eq!(form(|n, m| 3.0 * n * n * m), "3 * m * n^2");
        assert_eq!(form(|n, m| n * n.log2() + 20.0 * m * m), "20 * m^2 + n * log(n)");
    }

    #[test]
    fn growth_that_is_no_polynomial_has_a_large_error() {
        let doubling = observe(&[10.0, 15.0, 20.0, 25.0], &[1.0], |n, _| n.exp2());
        assert!(FittedFormula::of_counts(&doubling).error > 0.3);
    }

    #[test]
    fn a_users_terms_get_their_constants() {
        let times = observe(&[10.0, 20.0, 40.0, 80.0], &[1.0], |n, _| 2e-6 * n * n + 1e-4 * n);
        let form = FittedFormula::with_terms(&"n^2 + n".parse().unwrap(), &times);
        assert_eq!(form.formula.to_string(), "2e-6 * n^2 + 1e-4 * n");
    }
}
