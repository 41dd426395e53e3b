//! Times each class of instruction, the floating-point peaks, and how computation scales.

use std::collections::BTreeMap;

use looplens_gauge::{self as gauge, Chaining};
use looplens_model::{ByThreads, Cost, Instruction, Peak};

use super::assembly::{self, TimedLoop};
use super::trials::{Trials, by_threads, figure, time, together};

/// Each makes a trial of roughly a millisecond or less.
const ROUNDS: usize = 8_000;
const TEAM_ROUNDS: usize = 400_000;
const CALLS: usize = 20_000;

pub fn try_once(trials: &mut Trials, counts: &[u32]) {
    for class in Instruction::ALL {
        for order in [Chaining::Independent, Chaining::Chained] {
            if let Some(seconds) = time_class(class, order) {
                trials.record(&format!("{class:?} {order:?}"), 1, seconds);
            }
        }
    }
    for &threads in counts {
        let on_team = |kernel: &TimedLoop, rounds: usize| {
            let team = vec![kernel.run; threads as usize];
            let seconds = together(team, |run| run(rounds / 4), |run| run(rounds));
            seconds / (rounds * kernel.operations * threads as usize) as f64
        };
        trials.record("mixed", threads, on_team(&assembly::mixed_arithmetic(), TEAM_ROUNDS / 4));
        for (bits, _, kernel) in assembly::peaks() {
            trials.record(&format!("peak {bits}"), threads, on_team(&kernel, TEAM_ROUNDS));
        }
    }
}

fn time_class(class: Instruction, order: Chaining) -> Option<f64> {
    let each =
        |kernel: TimedLoop| time(|| (kernel.run)(ROUNDS)) / (ROUNDS * kernel.operations) as f64;
    let calls = |function: fn(Chaining, usize)| time(|| function(order, CALLS)) / CALLS as f64;
    Some(match (class, order) {
        (Instruction::Exp, _) => calls(gauge::exp),
        (Instruction::Log, _) => calls(gauge::log),
        (Instruction::Pow, _) => calls(gauge::pow),
        (Instruction::Sin, _) => calls(gauge::sin),
        (Instruction::Allocate, Chaining::Independent) => {
            time(|| gauge::allocate(CALLS)) / CALLS as f64
        }
        // Half of the tosses are predicted wrongly.
        (Instruction::Mispredict, Chaining::Independent) => {
            2.0 * (each(assembly::coin_tosses(true)) - each(assembly::coin_tosses(false)))
        }
        _ => each(assembly::instruction(class, order)?),
    })
}

pub fn costs(trials: &Trials) -> BTreeMap<Instruction, Cost> {
    let cost = |class: Instruction| {
        let issue = figure(trials.quick(&format!("{class:?} Independent"), 1));
        let chained = format!("{class:?} Chained");
        Cost { issue, latency: figure(trials.quick(&chained, 1)).max(issue) }
    };
    Instruction::ALL.into_iter().map(|class| (class, cost(class))).collect()
}

pub fn peaks(trials: &Trials, counts: &[u32]) -> Vec<Peak> {
    let peak = |(bits, fused, _)| {
        let rate = |threads| 1.0 / trials.quick(&format!("peak {bits}"), threads);
        Peak { bits, fused, flops: by_threads(counts, rate) }
    };
    assembly::peaks().into_iter().map(peak).collect()
}

pub fn speedup(trials: &Trials, counts: &[u32]) -> ByThreads {
    let gain = |threads| trials.quick("mixed", 1) / trials.quick("mixed", threads);
    by_threads(counts, |threads| gain(threads).min(threads.into()))
}
