//! Places a loop's measured time against a machine's ceilings.
//!
//! Each level of memory has to carry some bytes, and the core has to do some operations. Whichever
//! needs the longest binds the loop, and the rest of its time is headroom.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::machine::{Instruction, Machine, MemoryLevel, Peak, Traffic};
use crate::work::{ByteCounts, Operations};

/// Of two levels that need nearly as long, the outer is named: it is the harder to relieve.
const CLOSE: f64 = 0.7;

/// All that a loop did in a run, with the loops inside it.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    pub operations: Operations,
    /// Those that each wait for the one before.
    pub chained: Operations,
    /// What its loads and stores name.
    pub bytes: f64,
    /// What each level after the first exchanges with the one before it.
    pub traffic: Vec<ByteCounts>,
    pub cpu_seconds: f64,
    pub threads: u32,
    /// The elements that one instruction works on, and the bits of one element.
    pub lanes: f64,
    pub element_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Memory,
    Compute,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub flops_per_byte: f64,
    /// Of all its threads together.
    pub gflops: f64,
    pub threads: u32,
    pub bound: Bound,
    /// The level of memory that needs the longest.
    pub level: String,
    /// For the bytes that cross that level, and their rate.
    pub level_flops_per_byte: f64,
    pub level_gigabytes_per_second: f64,
    /// How many times faster it would run at the ceiling that binds it as it is compiled.
    pub headroom: f64,
    /// The same with the widest vectors.
    pub headroom_with_vectors: f64,
    /// A chain of dependent operations takes longer than any ceiling allows for.
    pub waits_on_chain: bool,
}

/// The lines of a roofline plot, for one thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ceilings {
    pub processor: String,
    pub gigabytes_per_second: Vec<(String, f64)>,
    pub gflops: Vec<(String, f64)>,
}

impl Ceilings {
    pub fn of(machine: &Machine) -> Self {
        let mixed = ByteCounts { read: 1.0, written: 1.0, touched: 1.0 };
        let best = |level: &MemoryLevel| match std::ptr::eq(level, &machine.levels[0]) {
            true => machine.bandwidth(level, Traffic::Triad, 1),
            false => rate(machine, level, &mixed, 1),
        };
        Self {
            processor: machine.processor.clone(),
            gigabytes_per_second: machine
                .levels
                .iter()
                .map(|it| (it.name.clone(), best(it) / 1e9))
                .collect(),
            gflops: machine
                .peaks
                .iter()
                .map(|peak| (peak.name(), peak.flops.at(1) / 1e9))
                .collect(),
        }
    }
}

impl Demand {
    pub fn place(&self, machine: &Machine) -> Placement {
        let threads = self.threads.clamp(1, machine.cores);
        let (seconds, flops) = (self.cpu_seconds / f64::from(threads), self.operations.flops());
        let on_cores = |time: f64| time / machine.computation.extended(threads);
        let widest = f64::from(machine.vector_peak().bits / self.element_bits).max(self.lanes);
        let slowest_level = |lanes| {
            let first = (
                on_cores(self.seconds_in_first_level(machine, lanes)),
                self.bytes,
                &machine.levels[0],
            );
            let outer = machine.levels[1..].iter().zip(&self.traffic);
            let outer = outer.map(|(level, bytes)| {
                (bytes.moved() / rate(machine, level, bytes, threads), bytes.moved(), level)
            });
            outer.fold(first, |slowest, it| match it.0 > CLOSE * slowest.0 {
                true => (it.0.max(slowest.0), it.1, it.2),
                false => slowest,
            })
        };
        let compute = |lanes| on_cores(self.seconds_of_arithmetic(machine, lanes));
        let (memory, level_bytes, level) = slowest_level(self.lanes);
        let least = memory.max(compute(self.lanes));
        let headroom = |least: f64| (seconds / least).max(1.0);
        Placement {
            flops_per_byte: flops / self.bytes,
            gflops: flops / seconds / 1e9,
            threads,
            bound: if memory >= least { Bound::Memory } else { Bound::Compute },
            level: level.name.clone(),
            level_flops_per_byte: flops / level_bytes,
            level_gigabytes_per_second: level_bytes / seconds / 1e9,
            headroom: headroom(least),
            headroom_with_vectors: headroom(
                least.min(slowest_level(widest).0.max(compute(widest))),
            ),
            waits_on_chain: on_cores(self.seconds_of_chain(machine)) > 1.5 * least,
        }
    }

    /// Narrow loads cannot use the first level's bandwidth: there the number of them is the limit.
    fn seconds_in_first_level(&self, machine: &Machine, lanes: f64) -> f64 {
        let Operations { load, store, .. } = self.operations;
        let issue = |class| machine.cost(class).issue;
        let streaming = self.bytes / machine.bandwidth(&machine.levels[0], Traffic::Triad, 1);
        streaming
            .max((load * issue(Instruction::Load)).max(store * issue(Instruction::Store)) / lanes)
    }

    /// The floating-point units, the divider and the integer units work side by side.
    fn seconds_of_arithmetic(&self, machine: &Machine, lanes: f64) -> f64 {
        let (count, issue) = (&self.operations, |class| machine.cost(class).issue);
        let bits = lanes * f64::from(self.element_bits);
        let fits = |peak: &&Peak| {
            f64::from(peak.bits) <= bits.max(64.0) && (lanes > 1.0 || peak.bits == 64)
        };
        let peak = machine.peaks.iter().rfind(fits).unwrap_or(machine.scalar_peak());
        let each = f64::from(peak.bits / 64) / peak.flops.at(1);
        let floating = (count.float_add + count.float_multiply) * each;
        let dividing = count.float_divide * issue(Instruction::FloatDivide)
            + count.square_root * issue(Instruction::SquareRoot);
        let integer = (count.integer + count.branch) * issue(Instruction::Integer)
            + count.integer_multiply * issue(Instruction::IntegerMultiply);
        let scalar = count.maths_call * issue(Instruction::Exp)
            + count.integer_divide * issue(Instruction::IntegerDivide);
        floating.max(dividing).max(integer) / lanes + scalar
    }

    fn seconds_of_chain(&self, machine: &Machine) -> f64 {
        let (chain, latency) = (&self.chained, |class| machine.cost(class).latency);
        let classes = [
            (chain.float_add, Instruction::FloatAdd),
            (chain.float_multiply, Instruction::FloatMultiply),
            (chain.float_divide, Instruction::FloatDivide),
            (chain.square_root, Instruction::SquareRoot),
            (chain.integer, Instruction::Integer),
            (chain.integer_multiply, Instruction::IntegerMultiply),
            (chain.integer_divide, Instruction::IntegerDivide),
            (chain.load, Instruction::Load),
        ];
        classes.into_iter().map(|(count, class)| count * latency(class)).sum::<f64>() / self.lanes
    }
}

/// The best rate of the streams that are like this traffic, with the lines that are fetched only
/// to be written.
fn rate(machine: &Machine, level: &MemoryLevel, bytes: &ByteCounts, threads: u32) -> f64 {
    let of = |mix| machine.bandwidth(level, mix, threads);
    if bytes.written < 0.05 * bytes.touched {
        return of(Traffic::Read).max(of(Traffic::Triad));
    }
    of(Traffic::Update).max(of(Traffic::Copy) * 3.0 / 2.0).max(of(Traffic::Triad) * 4.0 / 3.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::tests::sample;

    /// A billion iterations that each load two doubles and store one, in scalar code.
    fn stream(flops: f64, is_cached: bool, cpu_seconds: f64) -> Placement {
        let each = Operations { float_add: flops, load: 2.0, store: 1.0, ..Operations::default() };
        let lines = ByteCounts { read: 16e9, written: 8e9, touched: 24e9 } * f64::from(!is_cached);
        let (operations, traffic) = (each * 1e9, vec![lines; 3]);
        let demand = Demand {
            operations,
            bytes: 24e9,
            traffic,
            cpu_seconds,
            threads: 1,
            lanes: 1.0,
            element_bits: 64,
            ..Demand::default()
        };
        demand.place(&sample())
    }

    #[test]
    fn the_slowest_of_the_levels_and_the_arithmetic_binds() {
        let [far, near, heavy] = [(2.0, false), (2.0, true), (60.0, false)]
            .map(|(flops, is_cached)| stream(flops, is_cached, 20.0));
        assert_eq!(
            (far.bound, &*far.level, far.level_flops_per_byte),
            (Bound::Memory, "memory", 2.0 / 32.0)
        );
        assert_eq!(
            (near.bound, &*near.level, near.flops_per_byte),
            (Bound::Memory, "L1", 2.0 / 24.0)
        );
        assert_eq!((heavy.bound, heavy.gflops), (Bound::Compute, 3.0));
        assert_eq!(far.headroom, far.headroom_with_vectors, "vectors bring no bandwidth");
        assert!(heavy.headroom_with_vectors > 2.0 * heavy.headroom);
        assert_eq!(stream(2.0, false, 0.1).headroom, 1.0);
    }
}
