//! Samples with `perf_event_open`: the software CPU clock, in user space only, which needs no
//! privilege and no hardware counter.

use std::io;
use std::time::Duration;

use linux_perf_data::linux_perf_event_reader::{
    BranchSampleFormat, Endianness, ReadFormat, RecordIdParseInfo, RecordParseInfo, SampleFormat,
};
use looplens_profile::{Nanos, Sampler};
use perf_event::events::Software;
use perf_event::{Builder, Clock, Counter};
use rustc_hash::{FxHashMap, FxHashSet};

use super::inspector::Inspector;
use super::ring::Ring;
use super::{SampleSource, procfs};
use crate::machine::online_cpus;
use crate::stacks::{RawSample, Records};

/// Off the round millisecond, so that it keeps step with no timer of the program's.
const PERIOD: Nanos = 1_250_017;
const STACK_COPY_BYTES: u32 = 32 << 10;
const LARGEST_RING: usize = 4 << 20;
const SMALLEST_RING: usize = 128 << 10;
const ALL_RINGS: usize = 64 << 20;
/// In one round, so that the rings are emptied in time.
const MOST_CUT_LOOKS: usize = 4;

const FORMAT: SampleFormat = SampleFormat::TID
    .union(SampleFormat::TIME)
    .union(SampleFormat::CALLCHAIN)
    .union(SampleFormat::REGS_USER)
    .union(SampleFormat::STACK_USER);

const LAYOUT: RecordParseInfo = RecordParseInfo {
    endian: Endianness::LittleEndian,
    sample_format: FORMAT,
    branch_sample_format: BranchSampleFormat::empty(),
    read_format: ReadFormat::empty(),
    common_data_offset_from_end: Some(16),
    sample_regs_user: Records::REGISTERS,
    user_regs_count: Records::REGISTERS.count_ones() as u8,
    sample_regs_intr: 0,
    intr_regs_count: 0,
    id_parse_info: RecordIdParseInfo {
        nonsample_record_id_offset_from_end: None,
        sample_record_id_offset_from_start: None,
    },
    nonsample_record_time_offset_from_end: Some(8),
    sample_record_time_offset_from_start: Some(8),
};

pub struct PerfEvents {
    rings: Vec<Ring>,
    ring_bytes: usize,
    period: Nanos,
    records: Records,
    inspector: Inspector,
}

impl PerfEvents {
    /// The events belong to this thread and are off. A child that it starts inherits them, and
    /// its `exec` turns them on, so that not even its first instruction is missed.
    pub fn open(slowness: u32) -> io::Result<Self> {
        let period = PERIOD * u64::from(slowness);
        let cpus = online_cpus();
        let mut ring_bytes = (ALL_RINGS / cpus.len()).next_power_of_two().min(LARGEST_RING);
        loop {
            let events =
                cpus.iter().map(|cpu| open_event(*cpu, period)).collect::<io::Result<Vec<_>>>()?;
            match events.into_iter().map(|event| Ring::map(event, ring_bytes)).collect() {
                Ok(rings) => {
                    let (records, inspector) = Default::default();
                    return Ok(Self { rings, ring_bytes, period, records, inspector });
                }
                // The rings count against the limit on locked memory.
                Err(_) if ring_bytes > SMALLEST_RING => ring_bytes /= 2,
                Err(error) => return Err(error),
            }
        }
    }

    /// Stops the threads that hold callers which the samples lack: one that waits for a pool and so
    /// is never sampled, and one whose stack is larger than the kernel's copy.
    fn looks(&mut self, samples: &[RawSample]) -> Vec<RawSample> {
        let mut wanted = FxHashMap::default();
        let of_workers = samples.iter().filter(|sample| sample.thread != sample.process);
        for process in of_workers.map(|sample| sample.process).collect::<FxHashSet<_>>() {
            let oldest = procfs::threads_of(process).take(procfs::FIRST_THREADS);
            let unseen = oldest.filter(|thread| samples.iter().all(|s| s.thread != *thread));
            wanted.extend(unseen.filter(|t| procfs::waits_on_futex(*t)).map(|t| (t, process)));
        }
        let cut: FxHashMap<_, _> =
            samples.iter().filter(|s| s.is_cut).map(|s| (s.thread, s.process)).collect();
        let running =
            cut.into_iter().filter(|(thread, process)| procfs::is_runnable(*process, *thread));
        wanted.extend(running.take(MOST_CUT_LOOKS));

        let time = samples.last().map_or(0, |sample| sample.time);
        let look =
            |(thread, process)| self.inspector.sample(process, thread, &mut self.records.processes);
        wanted
            .into_iter()
            .filter_map(look)
            .map(|look| RawSample { time, weight: 0, ..look })
            .collect()
    }
}

impl SampleSource for PerfEvents {
    fn kind(&self) -> Sampler {
        Sampler::PerfEvent
    }

    fn interval(&self) -> Duration {
        let capacity = (self.ring_bytes / STACK_COPY_BYTES as usize) as u64;
        Duration::from_nanos(PERIOD * (capacity / 4).clamp(1, 8))
    }

    fn collect(&mut self, _root: i32) -> Vec<RawSample> {
        let heads: Vec<_> = self.rings.iter().map(Ring::head).collect();
        let unread = self.rings.iter().zip(&heads).flat_map(|(r, head)| r.records(*head, LAYOUT));
        let mut unread: Vec<_> = unread.collect();
        unread.sort_by_cached_key(|record| record.timestamp());
        let parsed = unread.iter().filter_map(|record| record.parse().ok());
        let samples: Vec<_> =
            parsed.filter_map(|record| self.records.read(record, self.period)).collect();
        self.rings.iter_mut().zip(heads).for_each(|(ring, head)| ring.release(head));
        self.looks(&samples).into_iter().chain(samples).collect()
    }

    fn lost(&self) -> u64 {
        self.records.lost
    }
}

fn open_event(cpu: usize, period: Nanos) -> io::Result<Counter> {
    let mut builder = Builder::new().kind(Software::CPU_CLOCK).one_cpu(cpu);
    builder.inherit(true).enable_on_exec(true).sample_period(period).clockid(Clock::MONOTONIC);
    builder.mmap(true).mmap2(true).comm(true).comm_exec(true).task(true).sample_id_all(true);
    builder.sample_regs_user(Records::REGISTERS).sample_stack_user(STACK_COPY_BYTES);
    builder.exclude_callchain_kernel(true).attrs_mut().sample_type = FORMAT.bits();
    builder.build()
}
