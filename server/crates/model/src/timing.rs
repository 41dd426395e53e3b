//! A measured speed-up, from runs of two programs in turn.

use schemars::JsonSchema;
use serde::Serialize;

/// A smaller gain is not worth a change to the code.
const SMALLEST_GAIN: f64 = 1.02;

/// The wall times of the runs before and after a change, in pairs that ran back to back.
#[derive(Clone, Debug, Default)]
pub struct Pairs(pub Vec<(f64, f64)>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Measured {
    /// The median of the pairs' ratios.
    pub speedup: f64,
    /// An interval that holds the true median about nine times in ten.
    pub low: f64,
    pub high: f64,
    pub runs: usize,
    pub seconds_before: f64,
    pub seconds_after: f64,
}

impl Pairs {
    pub fn measured(&self) -> Option<Measured> {
        let sorted = |of: fn(&(f64, f64)) -> f64| {
            let mut values: Vec<f64> = self.0.iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let (ratios, runs) = (sorted(|(before, after)| before / after), self.0.len());
        let last = runs.checked_sub(1)?;
        let median = |values: &[f64]| (values[last / 2] + values[runs / 2]) / 2.0;
        // The sign test's interval, which one disturbed run cannot move far.
        let outside = ((runs as f64 - 1.5 * (runs as f64).sqrt() - 1.0) / 2.0).max(0.0) as usize;
        Some(Measured {
            speedup: median(&ratios),
            low: ratios[outside],
            high: ratios[last - outside],
            runs,
            seconds_before: median(&sorted(|pair| pair.0)),
            seconds_after: median(&sorted(|pair| pair.1)),
        })
    }
}

impl Measured {
    pub fn is_faster(&self) -> bool {
        self.runs > 1 && self.low > 1.0 && self.is_promising()
    }

    /// The gain would be worth having, if it is not noise.
    pub fn is_promising(&self) -> bool {
        self.speedup >= SMALLEST_GAIN
    }

    /// More runs would hardly change the answer. A few runs settle only a large difference.
    pub fn is_settled(&self) -> bool {
        let margin = match self.runs {
            0..=2 => return self.high < 0.4,
            3 | 4 => 0.08,
            _ => 0.0,
        };
        self.is_faster() && self.low > 1.0 + margin || self.high < SMALLEST_GAIN - margin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(ratios: &[f64]) -> Measured {
        Pairs(ratios.iter().map(|ratio| (*ratio, 1.0)).collect()).measured().unwrap()
    }

    #[test]
    fn a_clear_gain_is_settled_by_three_pairs() {
        let clear = measured(&[1.9, 1.7, 1.8]);
        assert!(clear.is_faster() && clear.is_settled());
        assert_eq!((clear.low, clear.speedup, clear.high), (1.7, 1.8, 1.9));
    }

    #[test]
    fn noise_is_no_gain() {
        let noise = measured(&[1.1, 0.9, 1.05, 1.04, 0.97]);
        assert!(!noise.is_faster() && !noise.is_settled());
        assert!(!measured(&[1.01; 9]).is_faster());
    }

    #[test]
    fn one_disturbed_pair_does_not_hide_a_small_gain() {
        assert!(measured(&[1.05, 1.06, 0.6, 1.04, 1.05, 1.07, 1.05, 1.04]).is_faster());
    }
}
