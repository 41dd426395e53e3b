//! Times streams and scattered loads at each level of the memory hierarchy, and fresh pages.

use looplens_gauge::{self as gauge, Chaining};
use looplens_model::{Bandwidths, ByThreads, Cache, MemoryLevel, Traffic};
use memmap2::MmapMut;

use super::assembly;
use super::trials::{Trials, by_threads, figure, time, together};
use crate::machine::MeasureError;
use crate::machine::topology::{Topology, spare_bytes};

pub const PAGE_BYTES: usize = 4096;
const PAGE_WORDS: usize = PAGE_BYTES / 8;
const LINE_WORDS: usize = 8;
/// What one thread streams in a trial of a cache.
const TRIAL_BYTES: usize = 32 << 20;
const SCATTERED_LOADS: usize = 20_000;
const FRESH_BYTES: usize = 4 << 20;
/// The parts of the last cache that are tried, in eighths, to find how much of it is usable.
const EIGHTHS: [usize; 6] = [1, 2, 3, 4, 6, 8];

pub struct Hierarchy<'a> {
    topology: &'a Topology,
    /// Several times the size of all the caches. Every word is 1.
    words: Vec<f64>,
    trial: usize,
}

impl<'a> Hierarchy<'a> {
    pub fn new(topology: &'a Topology) -> Result<Self, MeasureError> {
        let instances = |cache: &Cache| u64::from(topology.cores.div_ceil(cache.shared_by));
        let cached: u64 = topology.caches.iter().map(|cache| cache.bytes * instances(cache)).sum();
        let bytes = (8 * cached).clamp(256 << 20, 1 << 30).min(spare_bytes() / 2).max(32 << 20);
        let mut words = Vec::new();
        words.try_reserve_exact(bytes as usize / 8).map_err(|_| MeasureError::Memory(bytes))?;
        words.extend([1.0; PAGE_WORDS]);
        while words.len() < bytes as usize / 8 {
            words.extend_from_within(..words.len().min(bytes as usize / 8 - words.len()));
        }
        Ok(Self { topology, words, trial: 0 })
    }

    pub fn try_once(&mut self, trials: &mut Trials, counts: &[u32]) -> Result<(), MeasureError> {
        self.trial += 1;
        for level in 0..=self.topology.caches.len() {
            for &threads in counts {
                for traffic in Traffic::ALL {
                    let seconds = self.stream(traffic, self.share(level, threads), threads);
                    trials.record(&format!("{level} {traffic:?}"), threads, seconds);
                }
            }
            for order in [Chaining::Chained, Chaining::Independent] {
                trials.record(&format!("{level} {order:?}"), 1, self.scatter(level, order));
            }
        }
        let last = self.topology.caches.last().map_or(0, |cache| cache.bytes as usize);
        for eighths in EIGHTHS {
            let seconds = self.stream(Traffic::Read, Some(last * eighths / 8), 1);
            trials.record(&format!("eighths {eighths}"), 1, seconds);
        }
        counts.iter().try_for_each(|&threads| {
            trials.record("touch", threads, touch_fresh_pages(threads)?);
            Ok(())
        })
    }

    /// The bytes for each thread that lie well inside a cache and well outside the one before it.
    /// `None` for main memory.
    fn share(&self, level: usize, threads: u32) -> Option<usize> {
        let caches = &self.topology.caches;
        let own = |cache: &Cache| (cache.bytes / u64::from(cache.shared_by.min(threads))) as usize;
        let most = own(caches.get(level)?) / 2;
        Some(level.checked_sub(1).map_or(most, |inner| most.min(8 * caches[inner].bytes as usize)))
    }

    fn aligned(&mut self) -> &mut [f64] {
        let start = self.words.as_ptr().align_offset(PAGE_BYTES);
        &mut self.words[start..]
    }

    /// The time for each byte.
    fn stream(&mut self, traffic: Traffic, share: Option<usize>, threads: u32) -> f64 {
        let words = self.aligned();
        let apart = words.len() / threads as usize / PAGE_WORDS * PAGE_WORDS;
        let length = share.map_or(apart, |bytes| apart.min(bytes / 8));
        let (warming, passes) = share.map_or((0, 1), |_| (2, TRIAL_BYTES.div_ceil(8 * length)));
        let mut moved = vec![0; threads as usize];
        let parts = words.chunks_exact_mut(apart).map(|part| &mut part[..length]);
        let seconds = together(
            parts.zip(&mut moved).collect(),
            |(part, _)| _ = assembly::stream(traffic, part, warming),
            |(part, moved)| **moved = assembly::stream(traffic, part, passes),
        );
        seconds / moved.iter().sum::<usize>() as f64
    }

    /// The time for each load.
    fn scatter(&mut self, level: usize, order: Chaining) -> f64 {
        let (share, seed) = (self.share(level, 1), self.trial * 7919 + order as usize);
        let words = self.aligned();
        let length = share.map_or(words.len(), |bytes| words.len().min(bytes / 8));
        let words = &words[..1 << length.ilog2()];
        if share.is_some() {
            gauge::scatter(words, Chaining::Independent, seed, 4 * words.len() / LINE_WORDS);
        }
        time(|| gauge::scatter(words, order, seed, SCATTERED_LOADS)) / SCATTERED_LOADS as f64
    }

    /// `load` is the latency of a bare load from L1.
    pub fn levels(&self, trials: &Trials, counts: &[u32], load: f64) -> Vec<MemoryLevel> {
        let caches = &self.topology.caches;
        let finding_the_address = trials.quick(&format!("0 {:?}", Chaining::Chained), 1) - load;
        let level = |level: usize| {
            let quick = |what: String, threads| trials.quick(&format!("{level} {what}"), threads);
            let [read, update, copy, triad] = Traffic::ALL.map(|traffic| {
                by_threads(counts, |threads| 1.0 / quick(format!("{traffic:?}"), threads))
            });
            let mut cache = caches.get(level).copied();
            if let Some(last) = cache.as_mut().filter(|_| level + 1 == caches.len()) {
                last.usable_bytes = last.bytes * usable_eighths(trials, level) / 8;
            }
            MemoryLevel {
                name: cache.map_or("memory".into(), |_| format!("L{}", level + 1)),
                cache,
                latency: figure(quick(format!("{:?}", Chaining::Chained), 1) - finding_the_address),
                scattered: figure(quick(format!("{:?}", Chaining::Independent), 1)),
                bandwidth: Bandwidths { read, update, copy, triad },
            }
        };
        (0..=caches.len()).map(level).collect()
    }
}

/// The largest part of the last cache that is read more nearly at its speed than at memory's.
fn usable_eighths(trials: &Trials, last: usize) -> u64 {
    let [cached, uncached] =
        [last, last + 1].map(|level| trials.quick(&format!("{level} Read"), 1));
    let fits = |n: &usize| trials.quick(&format!("eighths {n}"), 1) < (cached + uncached) / 2.0;
    EIGHTHS.into_iter().rfind(fits).unwrap_or(1) as u64
}

/// The time for each page.
fn touch_fresh_pages(threads: u32) -> Result<f64, MeasureError> {
    let bytes = FRESH_BYTES * threads as usize;
    let mut fresh = MmapMut::map_anon(bytes).map_err(|_| MeasureError::Memory(bytes as u64))?;
    let parts = fresh.chunks_mut(FRESH_BYTES).collect();
    let seconds = together(parts, |_| (), |part| gauge::touch(part, PAGE_BYTES));
    Ok(seconds / (bytes / PAGE_BYTES) as f64)
}

pub fn first_touch(trials: &Trials, counts: &[u32]) -> ByThreads {
    by_threads(counts, |threads| trials.usual("touch", threads))
}
