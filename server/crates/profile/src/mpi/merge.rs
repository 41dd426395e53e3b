//! Merges the ranks' files, in time proportional to their number.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lateness::{Arrivals, Lateness};
use super::log::{Ending, RankLog};
use super::overlap::{MessageLoad, overlap};
use super::samples::RankSamples;
use crate::convert::Converter;
use crate::sample::{Code, Sample};
use crate::stored::communication::{
    CallSite, Communication, MessageTraffic, Rank, RankTime, Spread,
};
use crate::stored::{Nanos, Times};

/// How many late ranks a site names.
const MOST_LATE: usize = 3;
/// Keeps apart the threads of different ranks.
const THREADS_PER_RANK: i32 = 1 << 10;

/// Where a call stands in the user's source.
#[derive(Clone, Default)]
pub struct CallLines {
    /// The profile's file, and the line.
    pub line: Option<(usize, u32)>,
    /// For a blocking call, the lines that it could overlap.
    pub independent: Option<Vec<RangeInclusive<u32>>>,
}

pub struct RankData {
    pub rank: u32,
    pub failure: Option<String>,
    pub samples: Option<RankSamples>,
    /// With one place for each of its sites.
    pub log: Option<(RankLog, Vec<CallLines>)>,
}

/// What is kept of a rank until all are in.
struct Kept {
    rank: Rank,
    log: RankLog,
    /// For each of the log's sites: the merged one, and the CPU time of its independent lines.
    sites: Vec<(usize, Option<Nanos>)>,
    /// The same for all sites together, each line counted once.
    independent: Nanos,
}

pub struct Merger<'a> {
    pub converter: Converter<'a>,
    codes: FxHashSet<Arc<Code>>,
    samples: u64,
    items: Vec<Spread>,
    sites: Vec<CallSite>,
    site_indices: FxHashMap<(String, Option<(usize, u32)>), usize>,
    /// A host's clock offset as its first rank saw it, and the cores that its ranks may use.
    hosts: FxHashMap<String, (Option<u64>, BTreeSet<u32>)>,
    kept: Vec<Kept>,
}

impl<'a> Merger<'a> {
    pub fn new(converter: Converter<'a>) -> Self {
        let (codes, samples, items, sites, site_indices, hosts, kept) = Default::default();
        Self { converter, codes, samples, items, sites, site_indices, hosts, kept }
    }

    pub fn add(&mut self, RankData { rank, failure, samples, log }: RankData) {
        let host = samples.as_ref().map(|it| it.host.clone()).unwrap_or_default();
        let lines = samples.map(|samples| self.add_samples(rank, samples)).unwrap_or_default();
        let has_log = log.is_some();
        let (mut log, places) = log.unwrap_or_default();
        if has_log {
            let offset =
                *self.hosts.entry(host.clone()).or_default().0.get_or_insert(log.clock_offset);
            for event in &mut log.events {
                let times = [&mut event.posted, &mut event.enter, &mut event.leave];
                times.into_iter().for_each(|time| *time = time.wrapping_add(offset) % (1 << 63));
            }
            log.events.retain(|event| event.enter <= event.leave);
        }
        let mut counted = BTreeMap::new();
        let sites = log.sites.iter().zip(places).map(|(site, CallLines { line, independent })| {
            let index = *self.site_indices.entry((site.call.clone(), line)).or_insert_with(|| {
                self.sites.push(CallSite { call: site.call.clone(), line, ..CallSite::default() });
                self.sites.len() - 1
            });
            let work = line.zip(independent).map(|((file, _), ranges)| {
                let within = ranges
                    .iter()
                    .flat_map(|it| lines.range((file, *it.start())..=(file, *it.end())));
                let own: BTreeMap<_, Nanos> = within.map(|(line, time)| (*line, *time)).collect();
                counted.extend(own.clone());
                own.values().sum()
            });
            (index, work)
        });
        let (sites, independent) = (sites.collect(), counted.values().sum());
        let rank = Rank { rank, host, failure, ..Rank::default() };
        self.kept.push(Kept { rank, log, sites, independent });
    }

    /// Gives the rank's time on each line.
    fn add_samples(&mut self, rank: u32, samples: RankSamples) -> BTreeMap<(usize, u32), Nanos> {
        self.hosts.entry(samples.host).or_default().1.extend(samples.cores);
        self.samples += samples.count;
        let shared = |code: Arc<Code>| {
            self.codes.get(&code).cloned().unwrap_or_else(|| {
                self.codes.insert(code.clone());
                code
            })
        };
        let codes: Vec<_> = samples.codes.into_iter().map(shared).collect();
        let (process, before) = (rank as i32, self.converter.totals());
        for stack in samples.stacks {
            self.converter.add(&Sample {
                process,
                thread: process.wrapping_mul(THREADS_PER_RANK).wrapping_add(stack.thread as i32),
                time: stack.first_seen,
                weight: stack.weight,
                stack: stack.codes.iter().map(|code| codes[*code as usize].clone()).collect(),
                is_cut: stack.is_cut,
            });
        }
        self.converter.add_apart("[inside MPI]", samples.in_mpi);
        let own = self.converter.totals().since(&before);
        self.items.resize(own.items.len(), Spread::default());
        let sampled = self.items.iter_mut().zip(own.items).filter(|(_, time)| *time > 0);
        sampled.for_each(|(spread, time)| spread.add(rank, time));
        own.lines
    }

    /// `size` is how many ranks there should have been.
    pub fn finish(mut self, size: u32) -> Times {
        let arrivals = Arrivals::of(self.kept.iter().map(|kept| &kept.log));
        let mut blame = vec![FxHashMap::<u32, Nanos>::default(); self.sites.len()];
        let (mut loads, mut traffic) = (Vec::new(), Vec::new());
        let is_one_host = self.hosts.len() == 1;
        for kept in &mut self.kept {
            let lateness = arrivals.lateness(&kept.log);
            kept.add_to_sites(&lateness, &mut self.sites, &mut blame);
            let cores = self.hosts.get(&kept.rank.host).map_or(0, |(_, cores)| cores.len() as u32);
            loads.push(MessageLoad { cores, ..kept.load(&lateness, is_one_host) });
            let from = kept.rank.rank;
            let sent = kept.log.sent.iter().filter(|(to, ..)| *to < size);
            traffic.extend(sent.map(|&(to, messages, bytes)| MessageTraffic {
                from,
                to,
                messages,
                bytes,
            }));
        }
        for (site, blame) in self.sites.iter_mut().zip(blame) {
            site.late.extend(blame.into_iter().map(|(rank, time)| RankTime { rank, time }));
            site.late.retain(|late| late.time > 0 && late.rank < size);
            site.late.sort_by_key(|late| (Reverse(late.time), late.rank));
            site.late.truncate(MOST_LATE);
        }
        self.sites.sort_by_key(|site| Reverse(site.time));
        traffic.sort_by_key(|it| (it.from, it.to));
        let is_whole = self.kept.len() == size as usize
            && self.kept.iter().all(|kept| kept.log.ending == Ending::Finalized);
        let mut ranks: Vec<_> = self.kept.into_iter().map(|kept| kept.rank).collect();
        ranks.sort_by_key(|rank| rank.rank);

        let mut times = self.converter.finish();
        times.quality.samples = self.samples;
        times.total = times.total.max(1);
        self.items.resize(times.items.len(), Spread::default());
        let (sites, items, overlap) =
            (self.sites, self.items, overlap(&loads).filter(|_| is_whole));
        Times {
            communication: Some(Communication { size, ranks, sites, traffic, items, overlap }),
            ..times
        }
    }
}

impl Kept {
    fn add_to_sites(
        &mut self,
        lateness: &[Lateness],
        sites: &mut [CallSite],
        blame: &mut [FxHashMap<u32, Nanos>],
    ) {
        // A compiler may copy a call, so several of the log's sites can be one in the source.
        let mut own: BTreeMap<usize, (Nanos, Nanos, Option<Nanos>)> = BTreeMap::new();
        for ((site, late), (index, work)) in self.log.sites.iter().zip(lateness).zip(&self.sites) {
            sites[*index].calls += site.calls;
            sites[*index].bytes += site.bytes;
            let (time, waiting, independent) = own.entry(*index).or_default();
            (*time, *waiting, *independent) = (*time + site.time, *waiting + late.waiting, *work);
            late.blame
                .iter()
                .for_each(|(rank, time)| *blame[*index].entry(*rank).or_default() += time);
        }
        let rank = self.rank.rank;
        for (index, (time, waiting, independent)) in own {
            let site = &mut sites[index];
            (site.time, site.waiting) = (site.time + time, site.waiting + waiting);
            site.independent = independent.map(|own| own + site.independent.unwrap_or(0));
            site.spread.add(rank, time);
            site.most_waiting.keep_greater(RankTime { rank, time: waiting });
            self.rank.waiting += waiting;
            self.rank.transferring += time - waiting;
        }
        self.rank.computing = self.log.span.saturating_sub(self.rank.span());
    }

    /// Within a host the receiver's own processor copies a message, so overlap cannot hide that.
    fn load(&self, lateness: &[Lateness], is_one_host: bool) -> MessageLoad {
        let (mut hidden_transfer, mut hidden_wait) = (0, 0);
        for ((site, late), (_, work)) in self.log.sites.iter().zip(lateness).zip(&self.sites) {
            let is_copied = is_one_host && site.call != "MPI_Send";
            let wait = late.waiting.min(work.unwrap_or(0));
            let transfer = (site.time - late.waiting).min(work.unwrap_or(0) - wait);
            hidden_wait += wait;
            hidden_transfer += if is_copied { 0 } else { transfer };
        }
        let hidden_wait = hidden_wait.min(self.independent);
        MessageLoad {
            host: self.rank.host.clone(),
            cores: 0,
            span: self.log.span,
            computing: self.rank.computing,
            transferring: self.rank.transferring,
            cpu: self.log.cpu_outside,
            asleep: self.log.asleep,
            hidden_transfer: hidden_transfer.min(self.independent - hidden_wait),
            hidden_wait,
        }
    }
}
