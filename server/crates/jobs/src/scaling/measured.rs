//! The measured program: each loop's counts as formulas, its nest, and the times by size.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use looplens_analysis::LoopRef;
use looplens_model::{
    CodeSite, FittedFormula, Formula, IterationCost, Machine, Measurement, SizedNest, Sizes, Work,
};
use rustc_hash::FxHashMap;

use super::runs::{CodeItem, SizeRuns, TimedStack, Timing};

/// A sample stands for this long, so a time is known no better.
pub(super) const SAMPLE_SECONDS: f64 = 1e-3;
/// A run that takes this much longer than the median was disturbed.
const DISTURBED: f64 = 1.2;

pub(super) struct Measurements<'a> {
    pub sites: &'a [CodeItem],
    /// The largest last.
    pub points: Vec<(&'a Sizes, &'a SizeRuns)>,
    /// The machine that the runs were on.
    pub machine: &'a Machine,
    /// The loops that ran, by their sites.
    pub loops: BTreeMap<usize, MeasuredLoop>,
    working_sets: RefCell<FxHashMap<(usize, Vec<u64>), f64>>,
}

pub(super) struct MeasuredLoop {
    pub found: LoopRef,
    pub counts: Option<CountForms>,
    /// The table of the outermost loop around it, with its own place there.
    pub table: (Arc<Work>, usize),
}

pub(super) struct CountForms {
    pub entries: FittedFormula,
    pub iterations: FittedFormula,
}

impl<'a> Measurements<'a> {
    pub fn new(
        sites: &'a [CodeItem],
        points: Vec<(&'a Sizes, &'a SizeRuns)>,
        loops: Vec<(usize, LoopRef)>,
        machine: &'a Machine,
    ) -> Self {
        let mut measured = Self {
            sites,
            points,
            machine,
            loops: BTreeMap::new(),
            working_sets: RefCell::default(),
        };
        for (site, found) in loops {
            let counts = measured.counts(site);
            let has_run = counts.as_ref().map_or_else(
                || measured.stacks().any(|stack| stack.sites.contains(&site)),
                |counts| {
                    !counts.iterations.formula.terms().is_empty() || counts.iterations.error > 0.0
                },
            );
            let table = (found.get().work.clone(), 0);
            measured.loops.extend(has_run.then_some((site, MeasuredLoop { found, counts, table })));
        }
        // Of two nests that run a loop, the busier stands for both.
        let mut tables: Vec<Arc<Work>> =
            measured.loops.values().map(|it| it.table.0.clone()).collect();
        tables.sort_by_cached_key(|work| {
            let iterations: f64 =
                work.iterations(&measured.nest(work, measured.largest()).trips).iter().sum();
            std::cmp::Reverse(iterations as u64)
        });
        let depth = |work: &Work, index| {
            std::iter::successors(Some(index), |at: &usize| work.loops[*at].parent).count()
        };
        for work in tables {
            for (index, inner) in work.loops.iter().enumerate().filter(|(_, it)| !it.is_hidden) {
                if let Some(it) = measured.loops.values_mut().find(|it| it.stands_at(&inner.place))
                    && depth(&work, index) > depth(&it.table.0, it.table.1)
                {
                    it.table = (work.clone(), index);
                }
            }
        }
        measured
    }

    fn counts(&self, site: usize) -> Option<CountForms> {
        let of_run =
            |run: &SizeRuns| run.counts.iter().find(|(counted, ..)| *counted == site).copied();
        let counts: Vec<_> =
            self.points.iter().map(|(_, run)| of_run(run)).collect::<Option<_>>()?;
        let form = |pick: fn(&(usize, u64, u64)) -> u64| {
            let observation = |((sizes, _), it): (&(&Sizes, _), _)| Measurement {
                sizes: (*sizes).clone(),
                value: pick(it) as f64,
                error: 0.0,
            };
            FittedFormula::of_counts(
                &self.points.iter().zip(&counts).map(observation).collect::<Vec<_>>(),
            )
        };
        Some(CountForms { entries: form(|it| it.1), iterations: form(|it| it.2) })
    }

    pub fn largest(&self) -> &'a Sizes {
        let seconds =
            |run: &SizeRuns| run.timings.iter().map(|it| it.cpu_seconds).fold(f64::MAX, f64::min);
        let longest = self.points.iter().max_by(|a, b| seconds(a.1).total_cmp(&seconds(b.1)));
        longest.expect("a plan has points").0
    }

    pub fn stacks(&self) -> impl Iterator<Item = &'a TimedStack> {
        self.points.iter().flat_map(|(_, run)| &run.timings).flat_map(|timing| &timing.stacks)
    }

    /// The innermost loop of a stack, whose iterations its time goes with, or else its last function.
    pub fn owner(&self, stack: &TimedStack) -> Option<usize> {
        let innermost = stack.sites.iter().rfind(|site| self.sites[**site].function.is_none());
        innermost.or(stack.sites.last()).copied()
    }

    /// At each size, the mean over the undisturbed runs, with its standard error.
    pub fn times(&self, seconds: impl Fn(&Timing) -> f64) -> Vec<Measurement> {
        let observe = |(sizes, run): &(&Sizes, &SizeRuns)| {
            let mut timings: Vec<&Timing> = run.timings.iter().collect();
            timings.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
            let limit = DISTURBED * timings[timings.len() / 2].cpu_seconds;
            let values: Vec<f64> =
                timings.into_iter().filter(|it| it.cpu_seconds <= limit).map(&seconds).collect();
            let (value, runs) =
                (values.iter().sum::<f64>() / values.len() as f64, values.len() as f64);
            let variance =
                values.iter().map(|it| (it - value).powi(2)).sum::<f64>() / (runs - 1.0).max(1.0);
            Measurement {
                sizes: (*sizes).clone(),
                value,
                error: (variance.max(SAMPLE_SECONDS.powi(2)) / runs).sqrt(),
            }
        };
        self.points.iter().map(observe).collect()
    }

    pub fn sampled(&self, is_wanted: impl Fn(&TimedStack) -> bool) -> Vec<Measurement> {
        self.times(|timing| {
            timing.stacks.iter().filter(|it| is_wanted(it)).map(|it| it.seconds).sum()
        })
    }

    /// A table with the trip counts of its loops at some sizes. One that was not counted follows its
    /// bound, whose variables take their values from the loops that were.
    pub fn nest<'w>(&self, work: &'w Work, sizes: &Sizes) -> SizedNest<'w> {
        let counted =
            |place: &CodeSite| self.loops.values().find(|it| it.stands_at(place))?.trips(sizes);
        let value = |name: &str| {
            let bounded = self.loops.values().find_map(|it| {
                let own = &it.found.get().work.loops[0];
                (own.trips.order() == Formula::variable(name) && !own.may_stop_early)
                    .then_some(())?;
                Some(it.trips(sizes)? / own.trips.terms()[0].coefficient)
            });
            bounded.or(sizes.get(name).copied())
        };
        let trips = work.loops.iter().map(|it| {
            let counted = (!it.is_hidden).then(|| counted(&it.place)).flatten();
            counted.or_else(|| it.trips.evaluate(&value)).unwrap_or(1.0).max(0.0)
        });
        SizedNest { work, trips: trips.collect() }
    }

    /// The bytes that a cache must hold for the loop at a site.
    pub fn working_set(&self, site: usize, sizes: &Sizes) -> f64 {
        let Some(MeasuredLoop { table: (work, index), .. }) = self.loops.get(&site) else {
            return 0.0;
        };
        let key = (site, sizes.values().map(|size| size.to_bits()).collect());
        *self
            .working_sets
            .borrow_mut()
            .entry(key)
            .or_insert_with(|| self.nest(work, sizes).working_set(*index))
    }

    pub fn iteration_cost(
        &self,
        site: usize,
        sizes: &Sizes,
        machine: &Machine,
    ) -> Option<IterationCost> {
        let MeasuredLoop { table: (work, index), .. } = self.loops.get(&site)?;
        Some(self.nest(work, sizes).cost(*index, machine))
    }

    /// The time of a loop's own code from its counts and a machine file, with no timing.
    pub fn modelled(&self, site: usize, sizes: &Sizes, machine: &Machine) -> Option<f64> {
        let iterations = self.loops.get(&site)?.counts.as_ref()?.iterations.formula.at(sizes);
        Some(iterations * self.iteration_cost(site, sizes, machine)?.seconds())
    }

    /// The time that the kernel takes to hand over the pages of the largest nest.
    pub fn paging(&self, sizes: &Sizes, machine: &Machine) -> f64 {
        let outermost = self
            .loops
            .values()
            .filter(|it| it.table.1 == 0)
            .map(|it| self.nest(&it.table.0, sizes));
        let bytes =
            outermost.map(|nest| nest.work.footprint(0, &nest.trips).written).fold(0.0, f64::max);
        bytes / machine.page_bytes as f64 * machine.first_touch.at(1)
    }
}

impl MeasuredLoop {
    fn stands_at(&self, place: &CodeSite) -> bool {
        let own = &self.found.get().work.loops[0].place;
        own.line == place.line
            && (own.start == place.start || place.end == 0)
            && own.path.file_name() == place.path.file_name()
    }

    /// The mean of one entry.
    pub fn trips(&self, sizes: &Sizes) -> Option<f64> {
        let CountForms { entries, iterations } = self.counts.as_ref()?;
        Some(iterations.formula.at(sizes) / entries.formula.at(sizes).max(1.0))
    }

    /// An iteration may do work that grows, in code whose loops are not counted.
    pub fn hides_work(&self) -> bool {
        let work = &self.found.get().work;
        !work.loops[0].unseen_calls.is_empty()
            || work.children(0).any(|child| work.loops[child].is_hidden)
    }
}
