//! What threads would gain on a loop, from a serial run of it and a machine's parameters.
//!
//! The time on threads is a sum of four parts. Take a loop that runs once, for 1 s of a program's
//! 1.2 s, and does nine tenths of its work in the first half of its iterations. On two cores, with
//! one block for each:
//!
//! | Part      | Seconds | From                                                            |
//! |-----------|---------|-----------------------------------------------------------------|
//! | ideal     | 0.5     | The serial time, over what two cores were measured to gain      |
//! | imbalance | 0.4     | The busiest thread has 0.9 s of the work (`schedule`)           |
//! | overhead  | about 0 | One fork and join, and no chunks or atomic updates              |
//! | bandwidth | 0       | No page faults, and no more traffic than the memory can carry   |
//!
//! So the loop takes 0.9 s and the program 1.1 s: a speed-up of 1.09, limited by imbalance (`program`).

mod program;
mod schedule;
mod tuning;

use serde::{Deserialize, Serialize};

pub use self::program::{Limit, Speedup, amdahl_bound};
use self::schedule::CostProfile;
pub use self::schedule::Schedule;
pub use self::tuning::{Threshold, Tuning};
use crate::counts::EntryClass;
use crate::machine::{Machine, Runtime, Traffic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Threading {
    Openmp,
    Rayon,
}

/// A loop as it ran on one thread.
#[derive(Clone, Debug)]
pub struct SerialLoop {
    pub threading: Threading,
    pub classes: Vec<EntryClass>,
    /// The mean time from the end of one entry to the start of the next.
    pub gap_seconds: f64,
    /// For each level of the machine: the bytes that a second of the loop takes from there.
    pub bytes_per_second: Vec<f64>,
    pub traffic: Traffic,
    /// Atomic updates that the fix adds to each iteration.
    pub atomics: f64,
}

/// A loop's wall time on several threads, by cause. The parts add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ParallelTime {
    pub serial: f64,
    /// The serial time over the cores.
    pub ideal: f64,
    pub imbalance: f64,
    pub overhead: f64,
    pub bandwidth: f64,
    /// How much quicker, and how much slower, it may well be.
    pub leeway: (f64, f64),
}

impl ParallelTime {
    pub fn seconds(&self) -> f64 {
        self.ideal + self.imbalance + self.overhead + self.bandwidth
    }

    pub fn saved(&self) -> f64 {
        self.serial - self.seconds()
    }
}

impl std::iter::Sum for ParallelTime {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::default(), |a, b| Self {
            serial: a.serial + b.serial,
            ideal: a.ideal + b.ideal,
            imbalance: a.imbalance + b.imbalance,
            overhead: a.overhead + b.overhead,
            bandwidth: a.bandwidth + b.bandwidth,
            leeway: (a.leeway.0 + b.leeway.0, a.leeway.1 + b.leeway.1),
        })
    }
}

impl SerialLoop {
    pub fn on(&self, machine: &Machine, threads: u32, tuning: Tuning) -> ParallelTime {
        let time = |class: &EntryClass| match tuning.threshold {
            Some(threshold) if class.trips() < threshold.trips as f64 => {
                self.passed_over(machine, class, threshold)
            }
            _ => self.shared(machine, threads, tuning.schedule, class),
        };
        self.classes.iter().map(time).sum()
    }

    fn runtime<'a>(&self, machine: &'a Machine) -> &'a Runtime {
        let openmp = machine.openmp.as_ref().filter(|_| self.threading == Threading::Openmp);
        openmp.unwrap_or(&machine.rayon)
    }

    /// A barrier is a tree, so past the measured cores it grows with their logarithm.
    fn fork_join(&self, machine: &Machine, threads: u32) -> f64 {
        let runtime = self.runtime(machine);
        let has_slept = self.gap_seconds > runtime.spin.max(runtime.fork_join.at(threads));
        let measured = if has_slept { &runtime.wake } else { &runtime.fork_join };
        measured.at(threads) * (1.0 + doublings_beyond(machine, threads))
    }

    /// A false `if` clause still makes a team, of one thread.
    fn passed_over(
        &self,
        machine: &Machine,
        class: &EntryClass,
        threshold: Threshold,
    ) -> ParallelTime {
        let is_free = threshold.keeps_original || self.threading == Threading::Rayon;
        let overhead =
            if is_free { 0.0 } else { class.entries * self.runtime(machine).fork_join.at(1) };
        ParallelTime { serial: class.seconds, ideal: class.seconds, overhead, ..Default::default() }
    }

    fn shared(
        &self,
        machine: &Machine,
        threads: u32,
        schedule: Schedule,
        class: &EntryClass,
    ) -> ParallelTime {
        let count = f64::from(threads);
        let ideal = class.seconds / machine.computation.extended(threads);
        let imbalance = ideal * (self.busiest(threads, schedule, class) * count - 1.0).max(0.0);
        let overhead = self.overhead(machine, threads, schedule, class);
        let faulting = (class.page_faults * machine.first_touch.at(1)).min(class.seconds);
        let faults = faulting * fault_contention(machine, threads);
        let [least, likely, most] =
            self.waiting(machine, threads).map(|share| share * (class.seconds - faulting));

        let doubt = (ideal + imbalance) * (0.04 + 0.04 * doublings_beyond(machine, threads));
        ParallelTime {
            serial: class.seconds,
            ideal,
            imbalance,
            overhead,
            bandwidth: faults + likely,
            leeway: (
                doubt / 4.0 + imbalance / 4.0 + overhead / 3.0 + (likely - least),
                doubt * 2.0 + imbalance / 4.0 + overhead + faults + (most - likely),
            ),
        }
    }

    /// The seconds that go on starting threads, handing out chunks and atomic updates.
    fn overhead(
        &self,
        machine: &Machine,
        threads: u32,
        schedule: Schedule,
        class: &EntryClass,
    ) -> f64 {
        let count = f64::from(threads);
        let chunks = match schedule {
            Schedule::Plain => 0.0,
            Schedule::Chunks(size) => class.iterations / size as f64,
        };
        // A cache line that the threads take in turn comes from the shared level each time.
        let shared_level = &machine.levels[machine.levels.len().saturating_sub(2)];
        class.entries * self.fork_join(machine, threads)
            + chunks * self.runtime(machine).chunk.at(threads) / count
            + class.iterations * self.atomics * shared_level.latency / count.sqrt()
    }

    /// The share of an entry's work that the busiest thread gets.
    fn busiest(&self, threads: u32, schedule: Schedule, class: &EntryClass) -> f64 {
        let of_profile = |profile: &[f64]| {
            let costs = CostProfile::new(class.trips(), profile);
            match (schedule, self.threading) {
                (Schedule::Chunks(size), _) => costs.in_chunks(threads, size as f64),
                (Schedule::Plain, Threading::Openmp) => costs.in_blocks(threads),
                (Schedule::Plain, Threading::Rayon) => costs.by_stealing(threads),
            }
        };
        // An interruption makes one entry look lopsided, and a median is not moved by it.
        let mut shares: Vec<f64> =
            class.profiles.iter().map(|profile| of_profile(profile)).collect();
        shares.sort_by(f64::total_cmp);
        shares.get(shares.len().saturating_sub(1) / 2).copied().unwrap_or_else(|| of_profile(&[]))
    }

    /// The time spent waiting for memory beyond the ideal, as a share of the serial time. At the
    /// least, computing hides all the traffic that the bus can carry. At the most, it hides none.
    /// The busier one thread keeps the bus, the nearer the truth is to the second.
    fn waiting(&self, machine: &Machine, threads: u32) -> [f64; 3] {
        let ideal = 1.0 / machine.computation.extended(threads);
        let levels = machine.levels.iter().zip(&self.bytes_per_second).map(|(level, demand)| {
            let alone = machine.bandwidth(level, self.traffic, 1);
            let busy = (demand / alone).min(1.0);
            let together = busy * alone / machine.bandwidth(level, self.traffic, threads);
            let (least, most) = ((together - ideal).max(0.0), (together - busy * ideal).max(0.0));
            [least, least + busy * (most - least), most]
        });
        levels.fold([0.0; 3], |worst, level| if level[1] > worst[1] { level } else { worst })
    }
}

/// The share of the serial time in page faults that remains beyond the ideal, as they scale poorly.
fn fault_contention(machine: &Machine, threads: u32) -> f64 {
    let measured_gain = machine.first_touch.at(1) / machine.first_touch.at(threads);
    let gain = measured_gain * 2.0_f64.powf(doublings_beyond(machine, threads) / 2.0);
    (1.0 / gain - 1.0 / f64::from(threads)).max(0.0)
}

fn doublings_beyond(machine: &Machine, threads: u32) -> f64 {
    (f64::from(threads) / f64::from(machine.cores)).log2().max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::tests::sample;

    pub fn class(entries: f64, trips: f64, iteration_seconds: f64) -> EntryClass {
        let iterations = entries * trips;
        EntryClass {
            entries,
            iterations,
            seconds: iterations * iteration_seconds,
            ..Default::default()
        }
    }

    pub fn serial(classes: Vec<EntryClass>) -> SerialLoop {
        SerialLoop {
            threading: Threading::Openmp,
            classes,
            gap_seconds: 0.0,
            bytes_per_second: Vec::new(),
            traffic: Traffic::Triad,
            atomics: 0.0,
        }
    }

    fn speedup(serial: &SerialLoop, program_seconds: f64, threads: u32) -> Speedup {
        let time = serial.on(&sample(), threads, Tuning::default());
        Speedup::new(time, program_seconds, threads, &sample())
    }

    #[test]
    fn each_limit_is_named() {
        let long = serial(vec![class(1.0, 1000.0, 1e-3)]);
        let half = speedup(&long, 2.0, 2);
        assert_eq!(half.limit, Limit::SerialPart);
        assert!((half.program_speedup - 4.0 / 3.0).abs() < 0.03 && half.loop_speedup > 1.9);
        assert!(half.low < half.program_speedup && half.program_speedup < half.high);

        let tiny = speedup(&serial(vec![class(1e6, 100.0, 1e-9)]), 0.1, 2);
        assert!(tiny.limit == Limit::Overhead && tiny.loop_speedup < 0.2);

        let mut lopsided = long.clone();
        lopsided.classes[0].profiles = vec![vec![9.0, 1.0]];
        assert_eq!(speedup(&lopsided, 1.0, 2).limit, Limit::Imbalance);

        let streaming = SerialLoop { bytes_per_second: vec![1e11; 4], ..long };
        let many = speedup(&streaming, 1.0, 64);
        assert!(many.limit == Limit::Bandwidth && many.loop_speedup < 2.0);
    }

    #[test]
    fn only_more_cores_than_were_measured_are_marked_as_modelled() {
        let long = serial(vec![class(1.0, 1000.0, 1e-3)]);
        assert_eq!([2, 3].map(|threads| speedup(&long, 1.0, threads).modelled), [false, true]);
    }
}
