//! Fits a form's constant in each region of the memory hierarchy, and predicts from them.

use super::{FittedFormula, Measurement, Sizes};

/// The least relative error of a time: what a machine drifts by from minute to minute.
const DRIFT: f64 = 0.03;
/// What the constant may change by, unseen, each time the work grows tenfold.
const DRIFT_PER_DECADE: f64 = 0.05;
/// Conflicts and other programs make data take more room than their size, and reuse less.
const CROWDINGS: [f64; 3] = [2.0, 0.5, 4.0];
/// The misfit that moving the bounds must take away.
const PLAIN_GAIN: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct RegionFit {
    pub form: FittedFormula,
    /// Those that a run reached, the innermost first.
    pub regions: Vec<MemoryRegion>,
    /// The typical relative distance of the points from the fit, beyond their own errors.
    pub misfit: f64,
    /// How many times their size the data seem to take up in a cache.
    pub crowding: f64,
}

#[derive(Clone, Debug)]
pub struct MemoryRegion {
    /// The first and the last level of the hierarchy that it covers.
    pub levels: (usize, usize),
    /// The seconds for one unit of the form.
    pub constant: f64,
    /// Relative.
    pub error: f64,
    /// The sizes of its run with the most work.
    pub largest: Sizes,
}

/// Seconds, with the range that they should lie in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub seconds: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub fn within(seconds: f64, factor: f64) -> Self {
        Self { seconds, low: seconds / factor, high: seconds * factor }
    }

    pub fn scaled(self, by: f64) -> Self {
        Self { seconds: self.seconds * by, low: self.low * by, high: self.high * by }
    }
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            seconds: a.seconds + b.seconds,
            low: a.low + b.low,
            high: a.high + b.high,
        })
    }
}

/// An observation as seconds for each unit of the form.
struct UnitCost<'a> {
    sizes: &'a Sizes,
    units: f64,
    constant: f64,
    variance: f64,
    level: usize,
}

impl RegionFit {
    /// `level_of` gives the level that holds so many times the data of some sizes. The bounds of the
    /// regions are moved where the times plainly say so.
    pub fn new(
        form: FittedFormula,
        times: &[Measurement],
        level_of: impl Fn(&Sizes, f64) -> usize,
    ) -> Self {
        let fit = |crowding| Self {
            crowding,
            ..Self::with_levels(form.clone(), times, |sizes| level_of(sizes, crowding))
        };
        let moved = CROWDINGS.into_iter().map(fit);
        moved.fold(
            fit(1.0),
            |best, other| if other.misfit + PLAIN_GAIN < best.misfit { other } else { best },
        )
    }

    /// With one constant for all sizes.
    pub fn single(form: FittedFormula, times: &[Measurement]) -> Self {
        Self::with_levels(form, times, |_| 0)
    }

    fn with_levels(
        form: FittedFormula,
        times: &[Measurement],
        level_of: impl Fn(&Sizes) -> usize,
    ) -> Self {
        let points = times.iter().filter_map(|Measurement { sizes, value, error }| {
            let units = Some(form.formula.at(sizes)).filter(|units| *units > 0.0)?;
            let variance = (error.powi(2) + (DRIFT * value).powi(2)) / units.powi(2);
            Some(UnitCost {
                sizes,
                units,
                constant: value / units,
                variance,
                level: level_of(sizes),
            })
        });
        let mut points: Vec<UnitCost> = points.collect();
        points.sort_by_key(|point| point.level);
        let mut groups: Vec<Vec<&UnitCost>> = Vec::new();
        for group in points.chunk_by(|a, b| a.level == b.level) {
            let group: Vec<&UnitCost> = group.iter().collect();
            // Levels whose constants cannot be told apart share one.
            match groups.last_mut().filter(|last| are_alike(last, &group)) {
                Some(last) => last.extend(group),
                None => groups.push(group),
            }
        }
        let regions: Vec<MemoryRegion> = groups.iter().map(|group| region(group)).collect();
        Self { form, misfit: misfit(&groups, &regions), regions, crowding: 1.0 }
    }

    /// The region that covers a level, or else the nearest, and whether it covers it.
    pub fn region_for(&self, level: usize) -> Option<(&MemoryRegion, bool)> {
        let region =
            self.regions.iter().rfind(|it| it.levels.0 <= level).or(self.regions.first())?;
        Some((region, (region.levels.0..=region.levels.1).contains(&level)))
    }

    /// `memory` gives the seconds that the machine's parameters charge a unit for its traffic.
    /// Beyond the runs, and in a region that none reached, the constant moves as that charge does.
    pub fn predict(&self, sizes: &Sizes, level: usize, memory: impl Fn(&Sizes) -> f64) -> Estimate {
        let Some((region, is_reached)) = self.region_for(level) else { return Estimate::default() };
        let units = self.form.formula.at(sizes);
        let decades = (units / self.form.formula.at(&region.largest)).log10().max(0.0);
        let error =
            region.error.hypot(self.form.error * (1.0 + decades)).hypot(DRIFT_PER_DECADE * decades);
        let fitted = Estimate::within(region.constant * units, (2.0 * error.min(1.0)).exp());
        let is_among_runs = sizes.iter().all(|(name, size)| *size <= region.largest[name]);
        if is_reached && is_among_runs || region.constant <= 0.0 {
            return fitted;
        }
        let (there, here) = (memory(sizes), memory(&region.largest));
        // A loop that beats the parameters where it was measured will beat them further out too.
        let trust = (region.constant / here).min(1.0);
        let growth = |caution: f64| {
            let added = (trust * caution).powi(2) * (there.powi(2) - here.powi(2));
            (1.0 + added / region.constant.powi(2)).max(0.1).sqrt()
        };
        let (less, more) = (growth(0.4), growth(1.7));
        Estimate {
            seconds: fitted.seconds * growth(1.0),
            low: fitted.low * less.min(more),
            high: fitted.high * more.max(less),
        }
    }
}

/// The root mean square of each point's distance from its region's constant, beyond its own error.
fn misfit(groups: &[Vec<&UnitCost>], regions: &[MemoryRegion]) -> f64 {
    let (mut weight, mut sum) = (0.0, 0.0);
    for (group, region) in groups.iter().zip(regions) {
        for point in group {
            let excess = (point.constant - region.constant).abs() - point.variance.sqrt();
            let distance = excess.max(0.0) / region.constant;
            weight += point.units.sqrt();
            sum += point.units.sqrt() * distance * distance;
        }
    }
    if sum > 0.0 { (sum / weight).sqrt() } else { 0.0 }
}

fn are_alike(a: &[&UnitCost], b: &[&UnitCost]) -> bool {
    let (a, b) = (region(a), region(b));
    (a.constant - b.constant).abs() <= (a.constant * a.error).hypot(b.constant * b.error) * 1.5
}

/// Weighted least squares, in which the larger runs count for more: predictions lie beyond them.
fn region(points: &[&UnitCost]) -> MemoryRegion {
    let weights: Vec<f64> = points.iter().map(|it| it.units).collect();
    let total: f64 = weights.iter().sum();
    let mean = |of: &dyn Fn(&UnitCost) -> f64| {
        points.iter().zip(&weights).map(|(it, weight)| of(it) * weight).sum::<f64>() / total
    };
    let constant = mean(&|it| it.constant);
    let variance = mean(&|it| it.variance * it.units / total)
        + mean(&|it| ((it.constant - constant).powi(2) - it.variance).max(0.0));
    let largest = points.iter().max_by(|a, b| a.units.total_cmp(&b.units));
    MemoryRegion {
        levels: (points[0].level, points[points.len() - 1].level),
        constant,
        error: if constant > 0.0 { variance.sqrt() / constant } else { 0.0 },
        largest: largest.map(|it| it.sizes.clone()).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Formula;

    fn sizes(n: f64) -> Sizes {
        Sizes::from([("n".to_owned(), n)])
    }

    /// A linear loop whose data leave level 0 past 100 elements.
    fn fit(times: &[(f64, f64)]) -> RegionFit {
        let times: Vec<_> = times
            .iter()
            .map(|(n, value)| Measurement { sizes: sizes(*n), value: *value, error: 0.0 })
            .collect();
        RegionFit::new(
            FittedFormula { formula: Formula::variable("n"), error: 0.0 },
            &times,
            |it, crowding| usize::from(it["n"] * crowding > 100.0),
        )
    }

    #[test]
    fn each_region_has_its_own_constant_unless_they_agree() {
        let stepped = fit(&[(40.0, 40.0), (80.0, 80.0), (160.0, 480.0)]);
        assert_eq!(
            [0, 1].map(|level| stepped.predict(&sizes(50.0), level, |_| 0.0).seconds),
            [50.0, 150.0]
        );
        assert_eq!(fit(&[(40.0, 40.0), (80.0, 80.0), (160.0, 163.0)]).regions.len(), 1);
    }

    #[test]
    fn a_region_that_no_run_reached_takes_the_machines_parameters() {
        let cached = fit(&[(20.0, 60.0), (40.0, 120.0), (80.0, 240.0)]);
        let beyond =
            cached.predict(&sizes(1000.0), 1, |it| if it["n"] > 100.0 { 4.0 } else { 0.0 });
        assert!(!cached.region_for(1).unwrap().1);
        assert!(
            (beyond.seconds - 5000.0).abs() < 1.0 && beyond.low < 3500.0 && beyond.high > 7000.0,
            "{beyond:?}"
        );
    }

    #[test]
    fn a_bound_moves_to_where_the_times_step() {
        let early = fit(&[(20.0, 20.0), (40.0, 40.0), (80.0, 400.0), (160.0, 800.0)]);
        assert_eq!((early.crowding, early.regions.len(), early.misfit), (2.0, 2, 0.0));
    }

    #[test]
    fn times_that_ignore_the_form_are_a_misfit() {
        assert!(fit(&[(20.0, 90.0), (22.0, 10.0), (24.0, 70.0)]).misfit > 0.5);
    }
}
