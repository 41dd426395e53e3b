//! How a value changes from one work-item to the next, and from one iteration to the next.

use std::collections::BTreeMap;

/// The first three are the dimensions of the launch, and the rest are loops.
pub type SlopeAxis = usize;
pub const DIMENSIONS: SlopeAxis = 3;

/// Ordered from the most regular.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slope {
    Fixed(i64),
    /// Even, by an amount that is known only at run time, such as the width of a row.
    Symbolic,
    Irregular,
    /// It depends on what was read from memory.
    Loaded,
}

/// How one value changes along each axis. A pointer's slopes are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gradient {
    pub constant: Option<i64>,
    /// None of them is zero.
    pub slopes: BTreeMap<SlopeAxis, Slope>,
    /// The variable that a pointer comes from.
    pub array: Option<usize>,
}

impl Gradient {
    pub fn of(constant: Option<i64>) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn along(axis: SlopeAxis, slope: Slope) -> Self {
        Self { slopes: [(axis, slope)].into(), ..Self::default() }
    }

    pub fn slope(&self, axis: SlopeAxis) -> Slope {
        self.slopes.get(&axis).copied().unwrap_or(Slope::Fixed(0))
    }

    pub fn plus(mut self, other: &Self) -> Self {
        for (axis, slope) in &other.slopes {
            let sum = match (self.slope(*axis), *slope) {
                (Slope::Fixed(a), Slope::Fixed(b)) => Slope::Fixed(a.saturating_add(b)),
                (a, b) => a.max(b),
            };
            self.slopes.insert(*axis, sum);
        }
        self.slopes.retain(|_, slope| *slope != Slope::Fixed(0));
        let constant = self.constant.zip(other.constant).and_then(|(a, b)| a.checked_add(b));
        Self { constant, array: self.array.or(other.array), ..self }
    }

    pub fn scaled(&self, factor: i64) -> Self {
        Self { array: self.array, ..self.times(&Self::of(Some(factor))) }
    }

    pub fn times(&self, other: &Self) -> Self {
        let part = |value: &Self, factor: &Self| {
            let slopes = value.slopes.iter().map(|(axis, slope)| {
                let product = match (*slope, factor.constant) {
                    (slope, _) if factor.slopes.contains_key(axis) => slope.max(Slope::Irregular),
                    (Slope::Fixed(slope), Some(factor)) => {
                        Slope::Fixed(slope.saturating_mul(factor))
                    }
                    (slope, _) => slope.max(Slope::Symbolic),
                };
                (*axis, product)
            });
            Self { slopes: slopes.collect(), ..Self::default() }
        };
        let constant = self.constant.zip(other.constant).and_then(|(a, b)| a.checked_mul(b));
        Self { constant, ..part(self, other).plus(&part(other, self)) }
    }

    /// A function of the values that is no better than `least` wherever one of them changes.
    pub fn mixed<'a>(values: impl IntoIterator<Item = &'a Self>, least: Slope) -> Self {
        let mut mixed = Self::default();
        for (axis, slope) in values.into_iter().flat_map(|value| &value.slopes) {
            mixed.slopes.insert(*axis, least.max(*slope).max(mixed.slope(*axis)));
        }
        mixed
    }

    /// One of the two. A bound that clamps an index at the edge leaves its slope as it is elsewhere.
    pub fn either(&self, other: &Self) -> Self {
        let mut either = if self.slopes.is_empty() { other.clone() } else { self.clone() };
        for (axis, slope) in &other.slopes {
            if either.slopes.get(axis).is_some_and(|own| own != slope) {
                either.slopes.insert(*axis, Slope::Irregular.max(*slope).max(either.slope(*axis)));
            }
            either.slopes.entry(*axis).or_insert(*slope);
        }
        Self { constant: self.constant.filter(|_| self.constant == other.constant), ..either }
    }
}
