//! Joins the static table of a loop's work with the counts of a run.

use looplens_analysis::LoopRef;
use looplens_model::roofline::Demand;
use looplens_model::{ByteCounts, CodeSite, LoopCounts, Machine, Operations, Stride, Work};

use crate::run::{OnProgress, RunError};
use crate::scratch::{CountingBuild, RunOptions, ScratchArea};
use crate::survey::{HotLoop, Vectorization};

/// A loop that names no array still has a result to leave somewhere.
const LEAST_BYTES: f64 = 8.0;

fn is_at(found: &LoopRef, place: &CodeSite) -> bool {
    let (source, start) = (found.source(), found.get().span.start);
    *place.path == *source.path()
        && if place.end == 0 {
            place.line == source.position(start).line
        } else {
            place.start == start
        }
}

impl HotLoop {
    fn work(&self) -> &Work {
        &self.found.get().work
    }

    /// Where another loop stands in this one's table.
    fn rows_of(&self, other: &HotLoop) -> Vec<usize> {
        let rows = self.work().loops.iter().enumerate();
        rows.filter(|(_, row)| !row.is_hidden && is_at(&other.found, &row.place))
            .map(|(at, _)| at)
            .collect()
    }

    fn inner<'a>(&self, hot: &'a [HotLoop]) -> impl Iterator<Item = &'a HotLoop> {
        hot.iter().filter(|other| other.found != self.found && !self.rows_of(other).is_empty())
    }

    /// Most of its time is in no hot loop inside it.
    pub fn is_leaf_among(&self, hot: &[HotLoop]) -> bool {
        let inner: Vec<_> = self.inner(hot).collect();
        let is_outermost = |one: &&&HotLoop| {
            inner.iter().all(|other| other.found == one.found || other.rows_of(one).is_empty())
        };
        2.0 * inner.iter().filter(is_outermost).map(|it| it.seconds).sum::<f64>() < self.seconds
    }

    /// Its own, or those of the hottest loop inside it that has any.
    pub fn vectors_among(&self, hot: &[HotLoop]) -> Option<Vectorization> {
        let judged = self.inner(hot).filter(|other| other.vectors.is_some());
        self.vectors
            .or(judged.max_by(|a, b| a.seconds.total_cmp(&b.seconds)).and_then(|it| it.vectors))
    }

    pub fn unseen_calls(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.work().loops.iter().flat_map(|row| row.unseen_calls.clone()).collect();
        names.sort();
        names.dedup();
        names
    }
}

pub struct RunCounts(Vec<(LoopRef, LoopCounts)>);

/// A loop's table with the shares of a run, and the mean trips of each of its rows.
struct CountedNest {
    work: Work,
    trips: Vec<f64>,
    entries: f64,
}

impl RunCounts {
    /// Of the hot loops, and of all that run inside them.
    pub fn take(
        scratch: &ScratchArea,
        hot: &[HotLoop],
        progress: OnProgress,
    ) -> Result<Self, RunError> {
        let mut wanted: Vec<(LoopRef, bool)> = Vec::new();
        for row in hot.iter().flat_map(|it| &it.work().loops).filter(|row| !row.is_hidden) {
            let Ok(analysis) = scratch.job.workspace.analyze(&row.place.path) else { continue };
            let mut all = (0..analysis.loops.len())
                .map(|index| (LoopRef { analysis: analysis.clone(), index }, false));
            wanted
                .extend(all.find(|it| is_at(&it.0, &row.place)).filter(|it| !wanted.contains(it)));
        }
        let mut counter = CountingBuild::new(scratch)?.on_one_thread();
        counter.build(&wanted, progress)?;
        let counted = counter.run(RunOptions::default())?;
        counted.outcome.succeeded(progress)?;
        let each = wanted.into_iter().zip(counted.loops);
        Ok(Self(each.filter_map(|((found, _), counts)| Some((found, counts?))).collect()))
    }

    fn at(&self, place: &CodeSite) -> Option<&LoopCounts> {
        self.0.iter().find(|(found, _)| is_at(found, place)).map(|(_, counts)| counts)
    }

    /// `None` if the loop could not be counted. A row that could not has its formula, or one trip.
    fn of(&self, hot_loop: &HotLoop) -> Option<CountedNest> {
        let table = hot_loop.work();
        let counts =
            |row: usize| self.at(&table.loops[row].place).filter(|_| !table.loops[row].is_hidden);
        let entries = counts(0).filter(|own| own.iterations > 0)?.entries as f64;
        let (mut work, mut trips) = (table.clone(), Vec::new());
        for (at, row) in table.loops.iter().enumerate() {
            trips.push(
                counts(at).map(LoopCounts::mean_trips).or(row.trips.as_constant()).unwrap_or(1.0),
            );
            let namesakes = table.loops.iter().filter(|other| other.place == row.place).count();
            if let (Some(own), Some(parent)) = (counts(at), row.parent.and_then(counts)) {
                let share = own.entries as f64 / namesakes as f64 / parent.iterations.max(1) as f64;
                work.loops[at].share = share.min(1.0);
            }
        }
        Some(CountedNest { work, trips, entries })
    }

    pub fn demand(
        &self,
        hot_loop: &HotLoop,
        hot: &[HotLoop],
        machine: &Machine,
        threads: u32,
    ) -> Option<Demand> {
        let own = self.of(hot_loop)?;
        let around: Vec<_> =
            hot.iter().filter(|outer| !outer.rows_of(hot_loop).is_empty()).collect();
        let is_parallel = around
            .iter()
            .copied()
            .chain(hot_loop.inner(hot))
            .any(|it| it.found.get().is_parallel && !it.found.get().is_ignored);
        let threads = if is_parallel { threads.min(machine.cores) } else { 1 };
        // What stays in a cache from one entry to the next depends on the loops around.
        let nests = around.iter().filter_map(|outer| Some((self.of(outer)?, outer)));
        let (nest, outer) = nests.max_by_key(|(nest, _)| nest.work.loops.len())?;
        let caches = machine.levels.iter().filter_map(|level| machine.capacity(level, threads));
        let traffic = caches.map(|bytes| {
            nest.traffic(&outer.rows_of(hot_loop), bytes / f64::from(threads), bytes) * own.entries
        });

        let iterations = own.work.iterations(&own.trips);
        let chains =
            own.work.loops.iter().zip(&iterations).map(|(row, times)| row.recurrence * *times);
        let vectors = hot_loop.vectors_among(hot).filter(|it| it.vectorized && it.lanes > 0);
        let element_bytes = own.work.accesses.iter().map(|access| access.bytes.clamp(1, 8)).max();
        Some(Demand {
            operations: own.work.operations(&own.trips) * own.entries,
            chained: chains.fold(Operations::default(), |sum, chain| sum + chain) * own.entries,
            bytes: own.named_bytes(&iterations).max(LEAST_BYTES) * own.entries,
            traffic: traffic.collect(),
            cpu_seconds: hot_loop.seconds,
            threads,
            lanes: vectors.map_or(1.0, |it| it.lanes.into()),
            element_bits: vectors.map_or(8 * element_bytes.unwrap_or(8) as u32, |it| {
                (it.bits / u16::from(it.lanes)).into()
            }),
        })
    }
}

impl CountedNest {
    /// For one entry. An access that repeats another, or that its loop does not move, is in a register.
    fn named_bytes(&self, iterations: &[f64]) -> f64 {
        let accesses = &self.work.accesses;
        let each = accesses.iter().enumerate().map(|(at, access)| {
            let is_repeat = accesses[..at].iter().any(|other| {
                (other.array, other.within, other.writes, &other.position, &other.text)
                    == (access.array, access.within, access.writes, &access.position, &access.text)
            });
            let is_held = *access.stride() == Stride::Invariant;
            let times = iterations[access.within]
                / if is_held { self.trips[access.within].max(1.0) } else { 1.0 };
            if is_repeat { 0.0 } else { times * access.share * access.bytes as f64 }
        });
        each.sum()
    }

    /// What a cache lets through in one entry of the loop that stands at these rows. Each thread
    /// has its part of the cache for reuse, and all of it serves to keep the data between entries.
    fn traffic(&self, rows: &[usize], part: f64, whole: f64) -> ByteCounts {
        let stays = self.work.footprint(0, &self.trips).touched <= whole;
        let by_loop = self.work.traffic_by_loop(&self.trips, if stays { whole } else { part });
        let inside = by_loop
            .into_iter()
            .enumerate()
            .filter(|(at, _)| rows.iter().any(|row| self.work.encloses(*row, *at)));
        let total = inside.fold(ByteCounts::default(), |sum, (_, bytes)| sum + bytes);
        let iterations = self.work.iterations(&self.trips);
        let entries: f64 =
            rows.iter().map(|row| iterations[*row] / self.trips[*row].max(1e-9)).sum();
        total * (if stays { 1.0 / self.entries } else { 1.0 } / entries.max(1e-9))
    }
}
