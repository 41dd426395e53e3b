//! From the time of some loops to the speed-up of the program around them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ParallelTime;
use crate::machine::Machine;

/// What costs the program most, against a speed-up equal to the threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    SerialPart,
    Imbalance,
    Overhead,
    Bandwidth,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Speedup {
    pub threads: u32,
    pub loop_speedup: f64,
    pub program_speedup: f64,
    /// The range of the program's.
    pub low: f64,
    pub high: f64,
    pub limit: Limit,
    /// There are more threads than the machine was measured with.
    pub modelled: bool,
}

impl Speedup {
    pub fn new(loops: ParallelTime, program_seconds: f64, threads: u32, machine: &Machine) -> Self {
        let rest = (program_seconds - loops.serial).max(0.0);
        let program = |loop_seconds: f64| (rest + loops.serial) / (rest + loop_seconds);
        let share = 1.0 / f64::from(threads);
        // Entries that a threshold keeps on one thread are too small to pay for more.
        let passed_over = loops.ideal - loops.serial / machine.computation.extended(threads);
        let is_useless = loops.saved() < 0.02 * loops.serial;
        let losses = [
            (Limit::Imbalance, loops.imbalance),
            (Limit::Overhead, loops.overhead + passed_over),
            (Limit::Bandwidth, loops.bandwidth),
            (Limit::SerialPart, if is_useless { 0.0 } else { rest * (1.0 - share) }),
        ];
        let worst = losses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        Self {
            threads,
            loop_speedup: if loops.seconds() > 0.0 { loops.serial / loops.seconds() } else { 1.0 },
            program_speedup: program(loops.seconds()),
            low: program(loops.seconds() + loops.leeway.1),
            high: program(loops.seconds() - loops.leeway.0),
            limit: worst.map_or(Limit::SerialPart, |(limit, _)| limit),
            modelled: threads > machine.cores,
        }
    }

    pub fn words(&self) -> String {
        let Self { loop_speedup, program_speedup, low, high, limit, .. } = self;
        format!(
            "loop {loop_speedup:.2}×, program {program_speedup:.2}× ({low:.2} to {high:.2}), limited by {}{}",
            limit.words(),
            if self.modelled { "; modelled" } else { "" }
        )
    }
}

impl Limit {
    /// Completes "limited by".
    pub fn words(self) -> &'static str {
        match self {
            Self::SerialPart => "the serial part",
            Self::Imbalance => "imbalance",
            Self::Overhead => "overhead",
            Self::Bandwidth => "bandwidth",
        }
    }
}

/// The most that threads can gain on a share of the run.
pub fn amdahl_bound(share: f64, threads: u32) -> f64 {
    1.0 / (1.0 - share + share / f64::from(threads))
}
