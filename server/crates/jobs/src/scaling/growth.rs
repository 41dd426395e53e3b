//! Adds up the parts of each hot loop and function, and of the program, into formulas and predictions.

use std::collections::BTreeSet;
use std::path::Path;

use looplens_model::{Estimate, Form, Formula, Machine, Observation, Sizes};

use super::component::Component;
use super::error::ScaleError;
use super::measured::Measurements;
use super::request::SizePlan;
use super::result::{
    Basis, Fit, Footprint, Growth, MeasuredPoint, ScaledItem, ScaledPlace, Scaling,
};

/// A loop or function is hot if it has this share of the time, in the longest run or as predicted.
const HOT: f64 = 0.02;
const MAX_ITEMS: usize = 40;
/// A term with less of the time is left out of the formula.
const SMALL_TERM: f64 = 0.03;
/// A poor part spoils the whole if it has this share of the time.
const SPOILING: f64 = 0.2;
/// So little data is not worth a word.
const FEW_BYTES: f64 = 1024.0;

pub(super) struct Fitter<'a> {
    pub measured: &'a Measurements<'a>,
    pub plan: &'a SizePlan,
    /// The machine to predict for.
    pub machine: &'a Machine,
    pub threads: &'a [u32],
}

impl Fitter<'_> {
    pub fn fit(&self, command: String) -> Result<Scaling, ScaleError> {
        let (measured, whole) = (self.measured, self.measured.parts(None));
        let mut sites = self.hot_sites(&whole);
        for place in self.plan.formulas.iter().filter_map(|(place, _)| place.as_ref()) {
            let sampled = measured
                .stacks()
                .flat_map(|stack| &stack.sites)
                .find(|site| measured.is_named(**site, place));
            sites.insert(*sampled.ok_or_else(|| ScaleError::NoSuchPlace(place.clone()))?);
        }
        let parts: Vec<(usize, Vec<Component>)> =
            sites.into_iter().map(|site| (site, measured.parts(Some(site)))).collect();
        let gains = self.gains(&parts);
        let item = |(site, parts): &(usize, Vec<Component>)| ScaledItem {
            place: measured.place(*site),
            scaling: self.growth(Some(*site), parts, &gains),
        };
        let mut items: Vec<ScaledItem> = parts.iter().map(item).collect();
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

    pub fn at(&self) -> &Sizes {
        &self.plan.at.sizes
    }

    /// The owners of the large parts, and all the sites that lead to them.
    fn hot_sites(&self, whole: &[Component]) -> BTreeSet<usize> {
        let (measured, mut hot) = (self.measured, BTreeSet::new());
        for sizes in [measured.largest(), self.at()] {
            let seconds: Vec<f64> = whole.iter().map(|part| self.weight(part, sizes)).collect();
            let least = HOT * seconds.iter().sum::<f64>();
            let owners = whole
                .iter()
                .zip(seconds)
                .filter(|(_, seconds)| *seconds >= least)
                .filter_map(|(part, _)| part.owner);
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

    /// A part's time: as measured if those sizes were, since it may have no fit.
    fn weight(&self, part: &Component, sizes: &Sizes) -> f64 {
        let timed = part.times.iter().find(|it| it.sizes == *sizes).map(|it| it.value);
        timed.unwrap_or_else(|| part.predict(self.measured, sizes).seconds)
    }

    fn growth(
        &self,
        site: Option<usize>,
        parts: &[Component],
        gains: &super::threads::Gains,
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
        let modelled_seconds = self.modelled(site, parts);
        let own = self.own_formula(site, parts, times).map(|part| [part]);
        let parts = own.as_ref().map_or(parts, |own| own);
        match self.fault(parts) {
            Some(why) => Growth { fit: None, no_formula: Some(why), points },
            None => {
                let fit = self.summed(parts);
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
        parts: &[Component],
        times: Vec<Observation>,
    ) -> Option<Component> {
        let is_meant = |place: &Option<String>| match (place, site) {
            (Some(place), Some(site)) => self.measured.is_named(site, place),
            (place, site) => place.is_none() && site.is_none(),
        };
        let (_, terms) = self.plan.formulas.iter().rfind(|(place, _)| is_meant(place))?;
        let (form, owner) =
            (Form::with_terms(terms, &times), self.main_part(parts).and_then(Component::placed));
        Some(self.measured.part(owner, times, form, Basis::User))
    }

    fn fault(&self, parts: &[Component]) -> Option<String> {
        [self.measured.largest(), self.at()].into_iter().find_map(|sizes| {
            let weight = |part: &&Component| self.weight(part, sizes);
            let poor = || parts.iter().filter(|part| part.fault().is_some());
            let is_spoilt = poor().map(|it| weight(&it)).sum::<f64>()
                >= SPOILING * parts.iter().map(|it| weight(&it)).sum::<f64>();
            poor().max_by(|a, b| weight(a).total_cmp(&weight(b))).filter(|_| is_spoilt)?.fault()
        })
    }

    /// The one with the most time at the predicted size.
    pub fn main_part<'p>(&self, parts: &'p [Component]) -> Option<&'p Component> {
        let weights = parts.iter().map(|part| (self.weight(part, self.at()), part));
        weights.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, part)| part)
    }

    fn summed(&self, parts: &[Component]) -> Fit {
        let (measured, at, main) = (self.measured, self.at(), self.main_part(parts));
        let Estimate { seconds, low, high } =
            parts.iter().map(|part| part.predict_on(measured, at, self.machine)).sum();
        let formula = self.formula(parts, at, self.machine);
        let placed = main.filter(|part| {
            part.placed().is_some_and(|site| measured.working_set(site, at) > FEW_BYTES)
        });
        Fit {
            formula: formula.to_string(),
            order: formula.big_o(),
            basis: main.map_or(Basis::Times, |part| part.basis),
            seconds_at: seconds,
            low,
            high,
            modelled_seconds: None,
            footprint: placed.and_then(|part| self.footprint(part)),
            regions: placed.map(|part| self.regions(part, parts)).unwrap_or_default(),
            parallel: Vec::new(),
            curves: self.curves(parts),
        }
    }

    /// With the constants that hold at some sizes. A small term stays only if it is counted to grow fastest.
    pub fn formula(&self, parts: &[Component], sizes: &Sizes, machine: &Machine) -> Formula {
        let (mut sum, mut counted) = (Formula::default(), Formula::default());
        for part in parts {
            let form = &part.fit.form.formula;
            let own = form.scaled(
                part.predict_on(self.measured, sizes, machine).seconds
                    / form.at(sizes).max(f64::MIN_POSITIVE),
            );
            sum = &sum + &own;
            if part.basis == Basis::Counts && part.fault().is_none() {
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

    fn footprint(&self, part: &Component) -> Option<Footprint> {
        let (measured, site) = (self.measured, part.placed()?);
        let observe = |sizes: &Sizes| Observation {
            sizes: sizes.clone(),
            value: measured.working_set(site, sizes),
            error: 0.0,
        };
        let bytes = Form::of_counts(
            &measured.points.iter().map(|(sizes, _)| observe(sizes)).collect::<Vec<_>>(),
        )
        .formula;
        let order = bytes.order();
        let leading = bytes
            .terms()
            .iter()
            .filter(|term| order.terms().iter().any(|it| it.factors == term.factors));
        let level = part.level(measured, self.at(), measured.machine);
        Some(Footprint {
            formula: leading.cloned().collect::<Formula>().to_string(),
            bytes_at: measured.working_set(site, self.at()),
            level: self.machine.levels[part.level(measured, self.at(), self.machine)].name.clone(),
            measured: self.machine == measured.machine && part.fit.region_for(level)?.1,
        })
    }

    /// `None` where much of the time is in code that was not counted.
    fn modelled(&self, site: Option<usize>, parts: &[Component]) -> Option<f64> {
        let (measured, at) = (self.measured, self.at());
        let own = |part: &Component| {
            measured.modelled(part.owner.filter(|_| part.is_modelled)?, at, self.machine)
        };
        let weight = |is_counted: bool| {
            let kind = parts
                .iter()
                .filter(|part| part.owner.is_some() && own(part).is_some() == is_counted);
            kind.map(|part| self.weight(part, measured.largest())).sum::<f64>()
        };
        (weight(false) < SPOILING * weight(true)).then(|| match site {
            Some(_) => parts.iter().filter_map(|part| Some(own(part)? * part.share)).sum(),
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
        let longest = |times: Vec<Observation>| {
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
