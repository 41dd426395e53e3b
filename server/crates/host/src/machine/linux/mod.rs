//! Takes one trial of everything, again and again until the time is up.

mod arithmetic;
#[rustfmt::skip] // It would give each piece of an instruction a line of its own.
mod assembly;
mod memory;
mod runtimes;
mod trials;

use std::time::{Duration, Instant};

use looplens_model::{Instruction, Machine};

use self::memory::{Hierarchy, PAGE_BYTES};
use self::runtimes::OpenMp;
use self::trials::{Trials, share_on_cpu};
use super::MeasureError;
use super::topology::Topology;
use crate::cancel::Cancel;

const DURATION: Duration = Duration::from_secs(5);
const FEWEST_ROUNDS: usize = 3;
/// Its cost changes as a virtual machine's cores move about, so it too is timed more than once.
const OPENMP_INTERVAL: usize = 2;
/// Below it, in most rounds, the machine was busy with something else.
const QUIET_SHARE: f64 = 0.85;

pub fn measure_machine(cancel: &Cancel) -> Result<Machine, MeasureError> {
    let (started, topology) = (Instant::now(), Topology::read());
    let (mut trials, counts) = (Trials::default(), topology.thread_counts());
    let openmp = OpenMp::build(cancel);
    let mut hierarchy = Hierarchy::new(&topology)?;
    for round in (0..).take_while(|round| *round < FEWEST_ROUNDS || started.elapsed() < DURATION) {
        if cancel.is_cancelled() {
            return Err(MeasureError::Cancelled);
        }
        arithmetic::try_once(&mut trials, &counts);
        hierarchy.try_once(&mut trials, &counts)?;
        counts.iter().for_each(|&threads| runtimes::try_rayon(&mut trials, threads));
        if let Some(openmp) = openmp.as_ref().filter(|_| round % OPENMP_INTERVAL == 0) {
            openmp.try_once(&mut trials, &counts, cancel);
        }
        trials.record("on cpu", 1, share_on_cpu(topology.cores));
    }
    trials.is_disturbed = trials.usual("on cpu", 1) < QUIET_SHARE;
    let instructions = arithmetic::costs(&trials);
    Ok(Machine {
        version: Machine::VERSION,
        processor: topology.processor.clone(),
        cores: topology.cores,
        threads_per_core: topology.threads_per_core,
        disturbed: trials.is_disturbed,
        levels: hierarchy.levels(&trials, &counts, instructions[&Instruction::Load].latency),
        line_bytes: topology.line_bytes,
        page_bytes: PAGE_BYTES as u64,
        first_touch: memory::first_touch(&trials, &counts),
        computation: arithmetic::speedup(&trials, &counts),
        openmp: runtimes::runtime(&trials, "openmp", &counts),
        rayon: runtimes::runtime(&trials, "rayon", &counts).ok_or(MeasureError::Threads)?,
        instructions,
        peaks: arithmetic::peaks(&trials, &counts),
    })
}
