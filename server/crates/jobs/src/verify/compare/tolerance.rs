//! How far a number may move under a fix that changes rounding.

/// Another grouping of a sum may move a number this many times as far as another rounding mode did.
const ROUNDING_MARGIN: f64 = 100.0;

/// Relative to the data. Nothing is small in the user's units.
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

    /// For what is left when large numbers cancel, such as a residual. Rounding alone must be seen
    /// to move it about as far, by `spread`, and it must be negligible beside the data's `scale`.
    pub fn admits_residual(self, gap: f64, spread: f64, scale: f64) -> bool {
        gap.is_finite() && gap <= ROUNDING_MARGIN * spread && gap <= self.0 * scale
    }

    /// The chance that a move within the tolerance changes a last printed digit that is worth
    /// `unit`. It is 0 where the digits are so many that the tolerance covers the last.
    pub fn chance_of_a_step(self, value: f64, unit: f64) -> f64 {
        Some(self.0 * value.abs() / unit).filter(|chance| *chance < 1.0).unwrap_or(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_the_units_makes_no_difference() {
        let tolerance = Tolerance(Tolerance::DEFAULT);
        for unit in [1e-30, 1.0, 1e30] {
            assert!(tolerance.admits(unit, unit * 1.00001));
            assert!(!tolerance.admits(unit, unit * 1.001));
            assert!(!tolerance.admits(unit, 0.0));
        }
        assert!(!tolerance.admits(1.0, f64::NAN) && !tolerance.admits(1.0, f64::INFINITY));
    }

    #[test]
    fn a_residual_must_be_both_unstable_and_negligible() {
        let tolerance = Tolerance(Tolerance::DEFAULT);
        assert!(tolerance.admits_residual(1e-15, 1e-15, 1.0));
        assert!(!tolerance.admits_residual(1e-15, 1e-25, 1.0));
        assert!(!tolerance.admits_residual(0.3, 0.3, 1.0));
    }
}
