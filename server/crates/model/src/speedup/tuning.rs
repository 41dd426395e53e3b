//! Chooses a loop's schedule, and the size below which it stays on one thread.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Schedule, SerialLoop, Threading};
use crate::counts::EntryClass;
use crate::machine::Machine;

/// A chunk works this many times as long as it takes to hand out.
const CHUNK_WORTH: f64 = 200.0;
/// A fix is for the machines of its users too, so its schedule must hold up on this many cores.
const OTHER_THREADS: u32 = 8;
const SHORT_ITERATION: f64 = 5e-7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tuning {
    pub schedule: Schedule,
    pub threshold: Option<Threshold>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Threshold {
    /// The fewest iterations that are shared out.
    pub trips: u64,
    /// Small entries are so many that even an `if` clause would cost too much.
    pub keeps_original: bool,
}

impl SerialLoop {
    /// `may_vary` says that another input could give iterations of very different lengths, and
    /// `may_shrink` that it could give fewer of them.
    pub fn tune(
        &self,
        machine: &Machine,
        threads: u32,
        may_vary: bool,
        may_shrink: bool,
    ) -> Tuning {
        let Some(main) = self.classes.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)) else {
            return Tuning::default();
        };
        let chunks = Schedule::Chunks(self.chunk(machine, threads, main));
        let gain = |threads| {
            let time = |schedule| {
                self.on(machine, threads, Tuning { schedule, threshold: None }).seconds()
            };
            time(Schedule::Plain) / time(chunks)
        };
        // Blocks keep each thread on its own data from one entry to the next, which chunks do not.
        let needed = if may_vary && self.threading == Threading::Openmp { 0.99 } else { 1.08 };
        let wants_chunks =
            gain(threads) > needed || gain(threads) > 0.99 && gain(OTHER_THREADS) > 1.3;
        let schedule = if wants_chunks { chunks } else { Schedule::Plain };
        Tuning {
            schedule,
            threshold: self.threshold(machine, threads, schedule).filter(|_| may_shrink),
        }
    }

    fn chunk(&self, machine: &Machine, threads: u32, main: &EntryClass) -> u64 {
        let iteration = main.seconds / main.iterations.max(1.0);
        let worthwhile = CHUNK_WORTH * self.runtime(machine).chunk.at(threads) / iteration;
        // Neighbouring chunks share cache lines at their ends, so fewer are better while there are plenty.
        let plenty = main.trips() / f64::from(256 * threads.max(OTHER_THREADS));
        let most = main.trips() / f64::from(4 * threads);
        1 << (worthwhile.max(plenty).min(most).max(1.0) as u64).ilog2()
    }

    fn threshold(&self, machine: &Machine, threads: u32, schedule: Schedule) -> Option<Threshold> {
        let loses =
            |class: &&EntryClass| self.shared(machine, threads, schedule, class).saved() <= 0.0;
        let small = self.classes.iter().take_while(loses).count();
        let (losing, paying) = self.classes.split_at(small);
        let like = paying.first().or(losing.last())?;
        let iteration = like.seconds / like.iterations.max(1.0);
        let even =
            self.fork_join(machine, threads) / (iteration * (1.0 - 1.0 / f64::from(threads)));
        // In a nest an iteration's own time shrinks with the size, so the classes know best.
        let above = losing.last().map_or(0.0, |class| class.trips() + 1.0);
        let below = paying.first().map_or(f64::MAX, EntryClass::trips);
        let wanted = (2.0 * even).max(1.5 * above).min(1e9);
        let trips = [round_down(wanted.min(below)), above.ceil() as u64].into_iter().max()?;

        let entries: f64 = losing.iter().map(|class| class.entries).sum();
        let seconds: f64 = self.classes.iter().map(|class| class.seconds).sum();
        let keeps_original = self.threading == Threading::Openmp
            && !paying.is_empty()
            && entries * self.runtime(machine).fork_join.at(1) > 0.02 * seconds;
        // With long iterations, another input may have a few that are longer still.
        let is_needed =
            if losing.is_empty() { trips >= 16 && iteration < SHORT_ITERATION } else { trips > 2 };
        is_needed.then_some(Threshold { trips, keeps_original })
    }
}

/// To one significant digit.
fn round_down(value: f64) -> u64 {
    let whole = (value as u64).max(1);
    whole - whole % 10_u64.pow(whole.ilog10())
}

#[cfg(test)]
mod tests {
    use super::super::tests::{class, serial};
    use super::*;
    use crate::machine::tests::sample;

    #[test]
    fn long_even_iterations_need_no_clause() {
        let even = serial(vec![class(1.0, 1000.0, 1e-3)]);
        assert_eq!(even.tune(&sample(), 2, false, true), Tuning::default());
    }

    #[test]
    fn lopsided_iterations_get_chunks_that_are_worth_handing_out() {
        let chunk = |trips, iteration_seconds| {
            let mut lopsided = serial(vec![class(1.0, trips, iteration_seconds)]);
            lopsided.classes[0].profiles = vec![vec![9.0, 1.0]];
            lopsided.tune(&sample(), 2, false, false).schedule
        };
        assert_eq!(chunk(1000.0, 1e-3), Schedule::Chunks(1));
        assert!(matches!(chunk(1e6, 1e-8), Schedule::Chunks(128..=1024)));
    }

    #[test]
    fn a_threshold_parts_the_entries_that_lose_from_those_that_gain() {
        let mixed = serial(vec![class(1e6, 20.0, 1e-9), class(10.0, 1e7, 1e-9)]);
        let tuning = mixed.tune(&sample(), 2, false, true);
        let threshold = tuning.threshold.unwrap();
        assert!((1000..100_000).contains(&threshold.trips) && threshold.keeps_original);
        assert!(mixed.on(&sample(), 2, tuning).saved() > 0.04);
        assert!(mixed.on(&sample(), 2, Tuning::default()).saved() < 0.0);
    }
}
