//! Follows the fits as one parameter grows: the curves of a plot, the regions, and the hotspots.

use looplens_model::{Estimate, Sizes};

use super::component::Component;
use super::fitter::Fitter;
use super::request::Parameter;
use super::result::{Curve, HotspotBySize, SizeRegion};

const STEPS: usize = 24;
const MAX_CURVES: usize = 10;
/// A new hotspot is looked for up to this many times the largest size that was run.
const LOOKAHEAD: f64 = 16.0;
/// It must come to take this many times as long as the old one, or the two are only alike.
const OVERTAKING: f64 = 1.3;

/// A range of one parameter, with the others fixed.
struct SizeRange<'a> {
    name: &'a str,
    others: &'a Sizes,
    from: f64,
    to: f64,
}

impl<'a> SizeRange<'a> {
    /// Over the runs and the prediction, and on to so many times the largest run.
    fn new(parameter: &'a Parameter, at: &'a Sizes, beyond: f64) -> Self {
        let (name, values) = (&parameter.name, &parameter.values);
        Self {
            name,
            others: at,
            from: values[0].0.min(at[name]),
            to: (values[values.len() - 1].0 * beyond).max(at[name]),
        }
    }

    fn sizes(&self, size: f64) -> Sizes {
        let mut sizes = self.others.clone();
        sizes.insert(self.name.to_owned(), size);
        sizes
    }

    fn steps(&self) -> impl Iterator<Item = f64> {
        (0..=STEPS).map(|step| self.from * (self.to / self.from).powf(step as f64 / STEPS as f64))
    }

    /// Each stretch over which `of` gives one answer: where it begins, and the answer.
    fn stretches<T: PartialEq>(&self, of: impl Fn(&Sizes) -> T) -> Vec<(f64, T)> {
        let (mut stretches, mut before) =
            (vec![(self.from, of(&self.sizes(self.from)))], self.from);
        for size in self.steps() {
            let (answer, known) = (of(&self.sizes(size)), &stretches[stretches.len() - 1].1);
            if answer != *known {
                let (_, first) = (0..8).fold((before, size), |(low, high), _| {
                    let middle = (low * high).sqrt();
                    if of(&self.sizes(middle)) == *known { (middle, high) } else { (low, middle) }
                });
                stretches.push((first, answer));
            }
            before = size;
        }
        stretches
    }
}

impl Fitter<'_> {
    fn first_axis(&self) -> SizeRange<'_> {
        SizeRange::new(
            self.plan.varied().next().expect("a plan varies a parameter"),
            self.at(),
            1.0,
        )
    }

    pub fn curves(&self, components: &[Component]) -> Vec<Curve> {
        let axis = self.first_axis();
        let mut curves: Vec<Curve> = Vec::new();
        for sizes in [self.at()]
            .into_iter()
            .chain(self.measured.points.iter().rev().map(|(sizes, _)| *sizes))
        {
            let is_other =
                |name: &str| name != axis.name && self.plan.varied().any(|it| it.name == name);
            let others: Sizes =
                sizes.clone().into_iter().filter(|(name, _)| is_other(name)).collect();
            if curves.len() < MAX_CURVES && curves.iter().all(|curve| curve.others != others) {
                let along = SizeRange { others: sizes, ..axis };
                let point = |size| {
                    let Estimate { seconds, low, high } = components
                        .iter()
                        .map(|component| component.predict(self.measured, &along.sizes(size)))
                        .sum();
                    [size, seconds, low, high]
                };
                curves.push(Curve { others, points: axis.steps().map(point).collect() });
            }
        }
        curves
    }

    /// Where the data of the `main` component lie, on the machine of the runs.
    pub fn regions(&self, main: &Component, components: &[Component]) -> Vec<SizeRegion> {
        let (axis, measured) = (self.first_axis(), self.measured);
        let stretches = axis.stretches(|sizes| main.level(measured, sizes, measured.machine));
        let ends = stretches.iter().skip(1).map(|(from, _)| *from).chain([axis.to]);
        let region = |(&(from, level), to): (&(f64, usize), f64)| SizeRegion {
            level: measured.machine.levels[level].name.clone(),
            from,
            to,
            formula: self
                .formula(
                    components,
                    &axis.sizes(if to == axis.to { to } else { (from * to).sqrt() }),
                    measured.machine,
                )
                .to_string(),
            measured: main.fit.region_for(level).is_some_and(|(_, is_reached)| is_reached),
        };
        stretches.iter().zip(ends).map(region).collect()
    }

    pub fn hotspots(&self, whole: &[Component]) -> Vec<HotspotBySize> {
        let owned: Vec<(usize, &Component)> = whole
            .iter()
            .filter(|component| component.fault().is_none())
            .filter_map(|component| Some((component.owner?, component)))
            .collect();
        let seconds = |index: usize, sizes: &Sizes| {
            owned[index].1.predict_on(self.measured, sizes, self.machine).seconds
        };
        let hottest = |sizes: &Sizes| {
            (0..owned.len())
                .map(|index| (seconds(index, sizes), index))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|it| it.1)
        };
        let mut hotspots = Vec::new();
        for parameter in self.plan.varied() {
            let axis = SizeRange::new(parameter, self.at(), LOOKAHEAD);
            let (mut holder, stretches) = (None, axis.stretches(hottest));
            let ends = stretches.iter().skip(1).map(|(from, _)| *from).chain([axis.to]);
            for (&(from, index), to) in stretches.iter().zip(ends) {
                let Some(index) = index else { continue };
                let overtakes = |old: usize| {
                    [to, (from * to).sqrt()]
                        .map(|size| axis.sizes(size))
                        .iter()
                        .any(|it| seconds(index, it) > OVERTAKING * seconds(old, it))
                };
                if holder.is_none_or(overtakes) {
                    holder = Some(index);
                    hotspots.push(HotspotBySize {
                        place: self.measured.place(owned[index].0),
                        parameter: parameter.name.clone(),
                        from,
                    });
                }
            }
        }
        hotspots
    }
}
