//! The fallback where `perf_event_open` is refused: stops each running thread in turn, and weighs
//! the sample by the CPU time that the thread has had since its last.

use std::io;
use std::time::{Duration, Instant};

use looplens_profile::{Nanos, Sampler};
use rustc_hash::{FxHashMap, FxHashSet};

use super::inspector::Inspector;
use super::{SampleSource, procfs};
use crate::os::linux::ptrace::Stopped;
use crate::process::{Input, Running, installed_tool};
use crate::stacks::{CodeMapping, Processes, RawSample};

const INTERVAL: Duration = Duration::from_micros(1900);
/// Threads are listed, and waiting ones looked at, on every so many rounds.
const ROUNDS_PER_LISTING: u32 = 5;

pub struct PtraceSampler {
    started: Instant,
    round: u32,
    threads: Vec<(i32, i32)>,
    cpu_times: FxHashMap<i32, Nanos>,
    mappings: FxHashMap<i32, Vec<CodeMapping>>,
    processes: Processes,
    inspector: Inspector,
}

impl PtraceSampler {
    /// Tries ptrace on a child of no importance first, so that a refusal costs the user no run.
    pub fn open() -> io::Result<Self> {
        let child = Running::start(installed_tool("sleep").arg("60"), Input::None);
        let child = child.map_err(io::Error::other)?;
        drop(Stopped::new(child.id())?);
        Ok(Self {
            started: Instant::now(),
            round: 0,
            threads: Vec::new(),
            cpu_times: FxHashMap::default(),
            mappings: FxHashMap::default(),
            processes: Processes::default(),
            inspector: Inspector::default(),
        })
    }

    fn list_threads(&mut self, root: i32) {
        self.threads = procfs::threads(root);
        let alive: FxHashSet<i32> = self.threads.iter().map(|(_, thread)| *thread).collect();
        self.cpu_times.retain(|thread, _| alive.contains(thread));
        for (ended, _) in self.mappings.extract_if(|process, _| !alive.contains(process)) {
            self.processes.forget(ended);
        }
    }

    /// True if they have changed.
    fn refresh_mappings(&mut self, process: i32, thread: i32) -> bool {
        let mappings = procfs::executable_mappings(thread);
        if mappings.is_empty() || self.mappings.get(&process) == Some(&mappings) {
            return false;
        }
        self.processes.forget(process);
        mappings.iter().for_each(|mapping| self.processes.map(process, mapping));
        self.mappings.insert(process, mappings);
        true
    }

    fn look(&mut self, process: i32, thread: i32) -> Option<RawSample> {
        let mut sample = self.inspector.sample(process, thread, &mut self.processes)?;
        // A walk that fails may have met a new library or program. One that took the place of
        // another is only found by looking now and then.
        let is_due = self.round.is_multiple_of(ROUNDS_PER_LISTING * 10);
        if (sample.is_cut || is_due) && self.refresh_mappings(process, thread) {
            sample = self.inspector.sample(process, thread, &mut self.processes)?;
        }
        Some(RawSample { time: self.started.elapsed().as_nanos() as Nanos, ..sample })
    }

    fn weigh(&mut self, sample: RawSample) -> RawSample {
        let weight = match sample.weight {
            0 => INTERVAL.as_nanos() as Nanos,
            now => now.saturating_sub(self.cpu_times.insert(sample.thread, now).unwrap_or(0)),
        };
        RawSample { weight, ..sample }
    }
}

impl SampleSource for PtraceSampler {
    fn kind(&self) -> Sampler {
        Sampler::Ptrace
    }

    fn interval(&self) -> Duration {
        INTERVAL
    }

    fn collect(&mut self, root: i32) -> Vec<RawSample> {
        let is_listing = self.round.is_multiple_of(ROUNDS_PER_LISTING);
        if is_listing {
            self.list_threads(root);
        }
        self.round += 1;
        let mut samples = Vec::new();
        for threads in self.threads.clone().chunk_by(|a, b| a.0 == b.0) {
            let may_wait = if is_listing && threads.len() > 1 { procfs::FIRST_THREADS } else { 0 };
            for (age, &(process, thread)) in threads.iter().enumerate() {
                if procfs::is_runnable(process, thread) {
                    samples.extend(self.look(process, thread).map(|sample| self.weigh(sample)));
                } else if age < may_wait && procfs::waits_on_futex(thread) {
                    samples
                        .extend(self.look(process, thread).map(|s| RawSample { weight: 0, ..s }));
                }
            }
        }
        samples
    }
}
