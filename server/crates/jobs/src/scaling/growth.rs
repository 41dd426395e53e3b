//! Fits formulas to the measurements, for each hot loop and function and for the whole program.
//!
//! Counts are exact and times are noisy, so the counts choose a formula's form and the times only
//! its constant. Take the innermost loop of a matrix product:
//!
//! ```text
//! n             100      200      400
//! iterations    1e6      8e6    6.4e7      the form is n^3
//! its own time  2 ms    16 ms   128 ms     the constant is 2e-9 s
//! ```
//!
//! That is one [`Component`]. It has a constant for each level of memory that held the loop's data
//! in some run, and the machine's parameters stand in for a level that no run reached. The formula
//! of a function, or of the program, is the sum of the components beneath it, without the terms that
//! are too small to matter. If the data stay in one level, n=1000 is predicted to take 2 s here.

use std::collections::BTreeSet;
use std::path::Path;

use looplens_model::{Estimate, FittedFormula, Formula, Machine, Measurement, Sizes};

use super::component::Component;
use super::error::ScaleError;
use super::fitter::Fitter;
use super::measured::Measurements;
use super::result::{
    Fit, FitBasis, Footprint, Growth, MeasuredPoint, ScaledItem, ScaledPlace, Scaling,
};

/// A loop or function is hot if it has this share of the time, in the longest run or as predicted.
const HOT: f64 = 0.02;
const MAX_ITEMS: usize = 40;
/// A term with less of the time is left out of the formula.
const SMALL_TERM: f64 = 0.03;
/// A poor component spoils the whole if it has this share of the time.
const SPOILING: f64 = 0.2;
/// So little data is not worth a word.
const FEW_BYTES: f64 = 1024.0;

impl Fitter<'_> {
    pub fn fit(&self, command: String) -> Result<Scaling, ScaleError> {
        let (measured, whole) = (self.measured, self.measured.components(None));
        let mut sites = self.hot_sites(&whole);
        for place in self.plan.formulas.iter().filter_map(|(place, _)| place.as_ref()) {
            let sampled = measured
                .stacks()
                .flat_map(|stack| &stack.sites)
                .find(|site| measured.is_named(**site, place));
            sites.insert(*sampled.ok_or_else(|| ScaleError::NoSuchPlace(place.clone()))?);
        }
        let components: Vec<(usize, Vec<Component>)> =
            sites.into_iter().map(|site| (site, measured.components(Some(site)))).collect();
        let gains = self.gains(&components);
        let item = |(site, components): &(usize, Vec<Component>)| ScaledItem {
            place: measured.place(*site),
            scaling: self.growth(Some(*site), components, &gains),
        };
        let mut items: Vec<ScaledItem> = components.iter().map(item).collect();
        let seconds = |it: &Growth| {
            it.fit.as_ref().map_or_else(
                || it.points.iter().map(|it| it.seconds).fold(0.0, f64::max),
                |fit| fit.seconds_at,
            )
        };
        items.sort_by(|a, b| {
            seconds(&b.scaling)
                .total_cmp(&seconds(&a.scaling))
                .then(a.place.line.cmp(&b.place.line))
        });
        items.truncate(MAX_ITEMS);
        let program = self.growth(None, &whole, &gains);
        Ok(Scaling {
            command,
            parameters: self.plan.varied().map(|it| it.name.clone()).collect(),
            at: self.at().clone(),
            at_label: self.plan.at.label(),
            machine: None,
            mpi: None,
            hotspots: if program.fit.is_some() { self.hotspots(&whole) } else { Vec::new() },
            notes: self.notes(),
            program,
            items,
        })
    }

    /// The owners of the large components, and all the sites that lead to them.
    fn hot_sites(&self, whole: &[Component]) -> BTreeSet<usize> {
        let (measured, mut hot) = (self.measured, BTreeSet::new());
        for sizes in [measured.largest(), self.at()] {
            let seconds: Vec<f64> =
                whole.iter().map(|component| self.weight(component, sizes)).collect();
            let least = HOT * seconds.iter().sum::<f64>();
            let owners = whole
                .iter()
                .zip(seconds)
                .filter(|(_, seconds)| *seconds >= least)
                .filter_map(|(component, _)| component.owner);
            for owner in owners {
                hot.insert(owner);
                hot.extend(
                    measured
                        .stacks()
                        .filter(|stack| measured.owner(stack) == Some(owner))
                        .flat_map(|stack| &stack.sites),
                );
            }
        }
        hot
    }

    /// A component's time: as measured if those sizes were, since it may have no fit.
    fn weight(&self, component: &Component, sizes: &Sizes) -> f64 {
        let timed = component.times.iter().find(|it| it.sizes == *sizes).map(|it| it.value);
        timed.unwrap_or_else(|| component.predict(self.measured, sizes).seconds)
    }

    fn growth(
        &self,
        site: Option<usize>,
        components: &[Component],
        gains: &super::threads::ThreadGains,
    ) -> Growth {
        let measured = self.measured;
        let times = match site {
            Some(site) => measured.sampled(|stack| stack.sites.contains(&site)),
            None => measured.times(|timing| timing.cpu_seconds),
        };
        let points = times.iter().zip(&measured.points).map(|(it, (_, run))| MeasuredPoint {
            sizes: it.sizes.clone(),
            seconds: it.value,
            error: it.error,
            iterations: run
                .counts
                .iter()
                .find(|(counted, ..)| Some(*counted) == site)
                .map(|it| it.2),
        });
        let points = points.collect();
        let modelled_seconds = self.modelled(site, components);
        let own = self.own_formula(site, components, times).map(|component| [component]);
        let components = own.as_ref().map_or(components, |own| own);
        match self.fault(components) {
            Some(why) => Growth { fit: None, no_formula: Some(why), points },
            None => {
                let fit = self.summed(components);
                let parallel = gains.on(
                    site,
                    Estimate { seconds: fit.seconds_at, low: fit.low, high: fit.high },
                    measured,
                );
                Growth {
                    fit: Some(Fit { modelled_seconds, parallel, ..fit }),
                    no_formula: None,
                    points,
                }
            }
        }
    }

    fn own_formula(
        &self,
        site: Option<usize>,
        components: &[Component],
        times: Vec<Measurement>,
    ) -> Option<Component> {
        let is_meant = |place: &Option<String>| match (place, site) {
            (Some(place), Some(site)) => self.measured.is_named(site, place),
            (place, site) => place.is_none() && site.is_none(),
        };
        let (_, terms) = self.plan.formulas.iter().rfind(|(place, _)| is_meant(place))?;
        let (form, owner) = (
            FittedFormula::with_terms(terms, &times),
            self.main_component(components).and_then(Component::placed),
        );
        Some(self.measured.component(owner, times, form, FitBasis::User))
    }

    fn fault(&self, components: &[Component]) -> Option<String> {
        [self.measured.largest(), self.at()].into_iter().find_map(|sizes| {
            let weight = |component: &&Component| self.weight(component, sizes);
            let poor = || components.iter().filter(|component| component.fault().is_some());
            let is_spoilt = poor().map(|it| weight(&it)).sum::<f64>()
                >= SPOILING * components.iter().map(|it| weight(&it)).sum::<f64>();
            poor().max_by(|a, b| weight(a).total_cmp(&weight(b))).filter(|_| is_spoilt)?.fault()
        })
    }

    /// The one with the most time at the predicted size.
    fn main_component<'p>(&self, components: &'p [Component]) -> Option<&'p Component> {
        let weights =
            components.iter().map(|component| (self.weight(component, self.at()), component));
        weights.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, component)| component)
    }

    fn summed(&self, components: &[Component]) -> Fit {
        let (measured, at, main) = (self.measured, self.at(), self.main_component(components));
        let Estimate { seconds, low, high } = components
            .iter()
            .map(|component| component.predict_on(measured, at, self.machine))
            .sum();
        let formula = self.formula(components, at, self.machine);
        let placed = main.filter(|component| {
            component.placed().is_some_and(|site| measured.working_set(site, at) > FEW_BYTES)
        });
        Fit {
            formula: formula.to_string(),
            order: formula.big_o(),
            basis: main.map_or(FitBasis::Times, |component| component.basis),
            seconds_at: seconds,
            low,
            high,
            modelled_seconds: None,
            footprint: placed.and_then(|component| self.footprint(component)),
            regions: placed
                .map(|component| self.regions(component, components))
                .unwrap_or_default(),
            parallel: Vec::new(),
            curves: self.curves(components),
        }
    }

    /// With the constants that hold at some sizes. A small term stays only if it is counted to grow fastest.
    pub fn formula(&self, components: &[Component], sizes: &Sizes, machine: &Machine) -> Formula {
        let (mut sum, mut counted) = (Formula::default(), Formula::default());
        for component in components {
            let form = &component.fit.form.formula;
            let own = form.scaled(
                component.predict_on(self.measured, sizes, machine).seconds
                    / form.at(sizes).max(f64::MIN_POSITIVE),
            );
            sum = &sum + &own;
            if component.basis == FitBasis::Counts && component.fault().is_none() {
                counted = &counted + &own;
            }
        }
        let fastest = counted.order();
        let kept = sum.terms().iter().filter(|term| {
            let size = Formula::from((*term).clone()).scaled(term.coefficient.signum()).at(sizes);
            size >= SMALL_TERM * sum.at(sizes)
                || !term.factors.is_empty()
                    && fastest.terms().iter().any(|it| it.factors == term.factors)
        });
        let kept: Formula = kept.cloned().collect();
        kept.scaled(sum.at(sizes) / kept.at(sizes).max(f64::MIN_POSITIVE))
    }

    fn footprint(&self, component: &Component) -> Option<Footprint> {
        let (measured, site) = (self.measured, component.placed()?);
        let observe = |sizes: &Sizes| Measurement {
            sizes: sizes.clone(),
            value: measured.working_set(site, sizes),
            error: 0.0,
        };
        let bytes = FittedFormula::of_counts(
            &measured.points.iter().map(|(sizes, _)| observe(sizes)).collect::<Vec<_>>(),
        )
        .formula;
        let order = bytes.order();
        let leading = bytes
            .terms()
            .iter()
            .filter(|term| order.terms().iter().any(|it| it.factors == term.factors));
        let level = component.level(measured, self.at(), measured.machine);
        Some(Footprint {
            formula: leading.cloned().collect::<Formula>().to_string(),
            bytes_at: measured.working_set(site, self.at()),
            level: self.machine.levels[component.level(measured, self.at(), self.machine)]
                .name
                .clone(),
            measured: self.machine == measured.machine && component.fit.region_for(level)?.1,
        })
    }

    /// `None` where much of the time is in code that was not counted.
    fn modelled(&self, site: Option<usize>, components: &[Component]) -> Option<f64> {
        let (measured, at) = (self.measured, self.at());
        let own = |component: &Component| {
            measured.modelled(component.owner.filter(|_| component.is_modelled)?, at, self.machine)
        };
        let weight = |is_counted: bool| {
            let kind = components.iter().filter(|component| {
                component.owner.is_some() && own(component).is_some() == is_counted
            });
            kind.map(|component| self.weight(component, measured.largest())).sum::<f64>()
        };
        (weight(false) < SPOILING * weight(true)).then(|| match site {
            Some(_) => components
                .iter()
                .filter_map(|component| Some(own(component)? * component.share))
                .sum(),
            None => {
                let loops = measured
                    .loops
                    .keys()
                    .filter_map(|site| measured.modelled(*site, at, self.machine));
                loops.sum::<f64>() + measured.paging(at, self.machine)
            }
        })
    }

    fn notes(&self) -> Vec<String> {
        let longest = |times: Vec<Measurement>| {
            times.into_iter().find(|it| it.sizes == *self.measured.largest())
        };
        let cpu = longest(self.measured.times(|it| it.cpu_seconds));
        let Some((cpu, wall)) = cpu.zip(longest(self.measured.times(|it| it.wall_seconds))) else {
            return Vec::new();
        };
        let notes = [
            (cpu.value < 0.2).then(|| format!("The longest run took only {:.2} s, so the constants are rough. Add a larger size.", cpu.value)),
            (cpu.error > 0.05 * cpu.value && cpu.value >= 0.2).then(|| "The repeats differ widely. Run again on an idle machine, or with more repeats.".to_owned()),
            ((wall.value - cpu.value).abs() > 0.3 * cpu.value.max(0.5)).then(|| {
                format!("Times are CPU times, over all threads. The longest run took {:.2} s of that, in {:.2} s by the clock.", cpu.value, wall.value)
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}

impl Measurements<'_> {
    pub fn place(&self, site: usize) -> ScaledPlace {
        let it = &self.sites[site];
        let header = || self.loops.get(&site).map(|it| it.found.get().name(it.found.source()));
        let name = it.function.clone().or_else(header).unwrap_or_else(|| "loop".to_owned());
        ScaledPlace {
            name,
            is_loop: it.function.is_none(),
            file: it.file.clone(),
            line: it.line,
            column: it.column,
        }
    }

    /// `place` is a function's name, or `FILE:LINE`.
    fn is_named(&self, site: usize, place: &str) -> bool {
        let it = &self.sites[site];
        match place
            .rsplit_once(':')
            .and_then(|(file, line)| Some((Path::new(file), line.parse::<u32>().ok()?)))
        {
            Some((file, line)) => {
                it.line == line && it.file.ends_with(file.strip_prefix(".").unwrap_or(file))
            }
            None => it.function.as_deref() == Some(place),
        }
    }
}
