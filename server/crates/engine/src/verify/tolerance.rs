//! How far a number may move under a fix that changes rounding.

/// A residual that is nearly zero is all rounding, whatever its relative change.
const NEGLIGIBLE: f64 = 1e-10;

/// Relative to the number's size.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance(pub f64);

impl Tolerance {
    pub const DEFAULT: f64 = 1e-4;

    pub fn words(self) -> String {
        format!("floating-point numbers within a relative {:e}, and all else exactly", self.0)
    }

    pub fn admits(self, a: f64, b: f64) -> bool {
        let gap = (a - b).abs();
        gap.is_finite() && gap <= self.0 * a.abs().max(b.abs())
    }

    /// Printing rounds too, so the last digit may also be off by one. Whole numbers must be equal.
    pub fn admits_printed(self, a: &str, b: &str) -> bool {
        let (Ok(first), Ok(second)) = (a.parse::<f64>(), b.parse::<f64>()) else { return false };
        let Some(unit) = [a, b].into_iter().filter_map(last_digit).reduce(f64::min) else {
            return false;
        };
        self.admits(first, second) || (first - second).abs() <= NEGLIGIBLE.max(1.5 * unit)
    }
}

/// The worth of the last digit, unless the number is written as a whole one.
fn last_digit(number: &str) -> Option<f64> {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let decimals = digits.split_once('.').map(|(_, fraction)| fraction.len() as i32);
    let decimals = decimals.or((digits.len() < number.len()).then_some(0))?;
    // With one or two digits, a step in the last is a large change.
    let is_precise = digits.trim_start_matches(['-', '+', '0', '.']).len() > 2;
    Some(if is_precise {
        10.0_f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(decimals))
    } else {
        0.0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_admitted_and_a_changed_result_is_not() {
        let admits = |a, b| Tolerance(Tolerance::DEFAULT).admits_printed(a, b);
        for (a, b) in [
            ("3.14159265", "3.14159270"),
            ("1.2e-15", "-3.0e-14"),
            ("2.50", "2.49"),
            ("3", "2.9999999"),
        ] {
            assert!(admits(a, b), "{a} {b}");
        }
        for (a, b) in [
            ("1000000", "1000001"),
            ("3.14", "3.16"),
            ("0.1", "0.2"),
            ("1.0", "nan"),
            ("1.0", "inf"),
        ] {
            assert!(!admits(a, b), "{a} {b}");
        }
    }
}
