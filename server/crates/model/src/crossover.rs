//! The size at which one growing time overtakes another.

/// A ratio that grows more slowly than this power of the size is taken to be level.
const LEAST_SLOPE: f64 = 0.15;
/// The trend is that of the last few sizes.
const TREND_POINTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crossover {
    /// It is ahead from the smallest size on.
    Always,
    /// Between two sizes that were measured.
    At(f64),
    /// Past the largest, if the trend holds.
    Beyond(f64),
    Never,
}

/// Each point is a size, with the time that may overtake and the other. Sizes rise.
pub fn crossover(points: &[[f64; 3]]) -> Crossover {
    let ratio = |[size, own, other]: &[f64; 3]| (size.ln(), (own.max(1e-9) / other.max(1e-9)).ln());
    let ratios: Vec<(f64, f64)> = points.iter().map(ratio).collect();
    let Some(behind) = ratios.iter().rposition(|(_, ratio)| *ratio < 0.0) else {
        return Crossover::Always;
    };
    let slope = |(x0, y0): (f64, f64), (x1, y1): (f64, f64)| (y1 - y0) / (x1 - x0);
    let (size, ratio) = ratios[behind];
    let level_at = |slope: f64| (size - ratio / slope).exp();
    if let Some(ahead) = ratios.get(behind + 1) {
        return Crossover::At(level_at(slope(ratios[behind], *ahead)));
    }
    let recent = ratios[ratios.len().saturating_sub(TREND_POINTS)..].windows(2);
    match recent.map(|pair| slope(pair[0], pair[1])).reduce(f64::min) {
        Some(slowest) if slowest >= LEAST_SLOPE => Crossover::Beyond(level_at(slowest)),
        _ => Crossover::Never,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(own: fn(f64) -> f64, other: fn(f64) -> f64) -> String {
        match crossover(&[10.0, 100.0, 1000.0].map(|n| [n, own(n), other(n)])) {
            Crossover::At(size) => format!("at {size:.0}"),
            Crossover::Beyond(size) => format!("beyond, at {size:.0}"),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn the_size_is_found_between_the_runs_or_past_them() {
        assert_eq!(of(|n| n * n, |n| 300.0 * n), "at 300");
        assert_eq!(of(|n| n * n, |n| 5000.0 * n), "beyond, at 5000");
        assert_eq!(of(|n| 2.0 * n, |n| n), "Always");
    }

    #[test]
    fn a_ratio_that_levels_off_never_gets_there() {
        assert_eq!(of(|n| n, |n| 50.0 + 2.0 * n), "Never");
        assert_eq!(of(|n| 50.0 + n, |n| 2.0 * n), "Never");
    }
}
