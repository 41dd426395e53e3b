//! A machine's measured parameters. Times are in seconds, sizes in bytes, and rates for a second.

mod by_threads;
mod format;
mod instructions;
mod memory;
mod runtime;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::by_threads::ByThreads;
pub use self::format::MachineFormatError;
pub use self::instructions::{Cost, Instruction, Peak};
pub use self::memory::{Bandwidths, Cache, MemoryLevel, Traffic};
pub use self::runtime::Runtime;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    pub version: u32,
    pub processor: String,
    /// How many threads can run at once, within the affinity mask and a container's quota.
    pub cores: u32,
    /// Hardware threads for each physical core.
    pub threads_per_core: u32,
    /// Other programs took much of the CPU time during the measurement.
    pub disturbed: bool,
    /// The caches from the innermost outwards, then main memory.
    pub levels: Vec<MemoryLevel>,
    pub line_bytes: u64,
    pub page_bytes: u64,
    /// The wall time for each fresh page, when so many threads share the touching.
    pub first_touch: ByThreads,
    /// The speed-up of scalar code that stays in the registers.
    pub computation: ByThreads,
    /// Absent where the C compiler cannot build OpenMP.
    pub openmp: Option<Runtime>,
    pub rayon: Runtime,
    /// Every class is present.
    pub instructions: BTreeMap<Instruction, Cost>,
    /// Scalar first, the widest vectors last.
    pub peaks: Vec<Peak>,
}

impl Machine {
    pub const VERSION: u32 = 1;

    pub fn cost(&self, instruction: Instruction) -> Cost {
        self.instructions[&instruction]
    }

    pub fn memory(&self) -> &MemoryLevel {
        &self.levels[self.levels.len() - 1]
    }

    /// The innermost level that holds so many bytes, when they are divided among so many threads.
    pub fn level_for(&self, bytes: f64, threads: u32) -> &MemoryLevel {
        let holds = |level: &&MemoryLevel| self.capacity(level, threads).is_none_or(|c| bytes <= c);
        self.levels.iter().find(holds).unwrap_or(self.memory())
    }

    /// What so many threads can keep in a level between them. `None` for main memory.
    pub fn capacity(&self, level: &MemoryLevel, threads: u32) -> Option<f64> {
        let cache = level.cache?;
        let cores_on_one = (cache.shared_by / self.threads_per_core).max(1);
        let instances = if cache.shared_by >= self.cores && cores_on_one > 1 {
            1
        } else {
            threads.div_ceil(cores_on_one)
        };
        Some(cache.usable_bytes as f64 * f64::from(instances))
    }

    /// Of all the threads together. Past the measured cores a cache's grows with them, and main
    /// memory's does not.
    pub fn bandwidth(&self, level: &MemoryLevel, traffic: Traffic, threads: u32) -> f64 {
        let measured = level.bandwidth.of(traffic);
        if level.cache.is_some() { measured.extended(threads) } else { measured.at(threads) }
    }

    pub fn scalar_peak(&self) -> &Peak {
        &self.peaks[0]
    }

    pub fn vector_peak(&self) -> &Peak {
        &self.peaks[self.peaks.len() - 1]
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn sample() -> Machine {
        Machine::from_json(include_bytes!("../../../../../fixtures/machines/two-cores.json"))
            .unwrap()
    }

    #[test]
    fn private_caches_add_up_and_a_shared_one_does_not() {
        let machine = sample();
        let level = |bytes: f64, threads| machine.level_for(bytes, threads).name.as_str();
        assert_eq!([level(1e3, 1), level(8e5, 1), level(8e5, 2)], ["L1", "L3", "L2"]);
        assert_eq!([level(4e7, 1), level(4e7, 2), level(4e7, 8)], ["memory"; 3]);
    }

    #[test]
    fn more_cores_than_were_measured_bring_no_more_memory_bandwidth() {
        let machine = sample();
        let gain = |level| {
            machine.bandwidth(level, Traffic::Triad, 8)
                / machine.bandwidth(level, Traffic::Triad, 2)
        };
        assert_eq!([gain(&machine.levels[0]), gain(machine.memory())], [4.0, 1.0]);
    }
}
