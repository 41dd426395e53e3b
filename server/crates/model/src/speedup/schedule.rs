//! How long the busiest thread works, when one entry's iterations are shared out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// More chunks than this are as good as a fluid.
const SIMULATED_CHUNKS: f64 = 4096.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// OpenMP's `static`, or rayon's own splitting.
    #[default]
    Plain,
    /// An idle thread takes this many iterations: `dynamic`, or `with_max_len`.
    Chunks(u64),
}

/// One entry's cost along its iterations, as a share of the whole.
pub struct CostProfile {
    trips: f64,
    /// The share that is done at the start of each equal run, and at the end.
    done: Vec<f64>,
}

impl CostProfile {
    /// With no profile the iterations are alike.
    pub fn new(trips: f64, profile: &[f64]) -> Self {
        let total: f64 = profile.iter().sum();
        let costs = if total > 0.0 { profile } else { &[1.0] };
        let sums = costs.iter().scan(0.0, |sum, cost| {
            *sum += cost;
            Some(*sum / if total > 0.0 { total } else { 1.0 })
        });
        Self { trips: trips.round().max(1.0), done: [0.0].into_iter().chain(sums).collect() }
    }

    fn share(&self, from: f64, to: f64) -> f64 {
        let done_before = |iteration: f64| {
            let at = (iteration / self.trips).min(1.0) * (self.done.len() - 1) as f64;
            let run = (at as usize).min(self.done.len() - 2);
            self.done[run] + (self.done[run + 1] - self.done[run]) * (at - run as f64)
        };
        done_before(to) - done_before(from)
    }

    /// One block for each thread.
    pub fn in_blocks(&self, threads: u32) -> f64 {
        let (size, longer) =
            ((self.trips / f64::from(threads)).floor(), self.trips % f64::from(threads));
        let start = |thread: u32| f64::from(thread) * size + f64::from(thread).min(longer);
        (0..threads).map(|thread| self.share(start(thread), start(thread + 1))).fold(0.0, f64::max)
    }

    pub fn in_chunks(&self, threads: u32, size: f64) -> f64 {
        let chunks = (self.trips / size).ceil();
        if chunks > SIMULATED_CHUNKS {
            let runs = self.done.windows(2).map(|pair| pair[1] - pair[0]);
            let heaviest = runs.fold(0.0, f64::max) * (self.done.len() - 1) as f64 / chunks;
            return (1.0 / f64::from(threads) + self.share(self.trips - size, self.trips) / 2.0)
                .max(heaviest);
        }
        // Non-negative floats are ordered as their bits are.
        let mut free_at: BinaryHeap<_> = (0..threads).map(|_| Reverse(0_u64)).collect();
        for chunk in 0..chunks as u32 {
            let cost = self.share(f64::from(chunk) * size, f64::from(chunk + 1) * size).max(0.0);
            if let Some(mut first) = free_at.peek_mut() {
                first.0 = (f64::from_bits(first.0) + cost).to_bits();
            }
        }
        free_at.into_iter().map(|time| f64::from_bits(time.0)).fold(0.0, f64::max)
    }

    /// rayon halves the range until there are two pieces for each thread, and halves a stolen piece
    /// again. So the first piece is the one that may be too large.
    pub fn by_stealing(&self, threads: u32) -> f64 {
        let pieces = 2.0_f64.powi(threads.ilog2() as i32 + 1);
        let first = (self.trips / pieces).floor().max(1.0);
        self.share(0.0, first).max(self.in_chunks(threads, (first / 16.0).ceil()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn close(a: f64, b: f64) -> bool {
        (a - b).abs() < 0.01
    }

    #[test]
    fn blocks_suffer_from_a_triangle_and_chunks_do_not() {
        let triangle =
            CostProfile::new(1000.0, &Vec::from_iter((0..100).map(|run| f64::from(run) + 0.5)));
        assert!(close(triangle.in_blocks(2), 0.75));
        assert!(close(triangle.in_chunks(2, 1.0), 0.5));
        assert!(close(triangle.by_stealing(2), 0.5));
    }

    #[test]
    fn whole_iterations_cannot_be_split() {
        let three = CostProfile::new(3.0, &[]);
        for busiest in [three.in_blocks(2), three.in_chunks(2, 1.0), three.by_stealing(2)] {
            assert!(close(busiest, 2.0 / 3.0));
        }
        assert!(close(three.in_blocks(64), 1.0 / 3.0));
    }

    #[test]
    fn stealing_cannot_split_the_first_piece() {
        let front = CostProfile::new(1e6, &[1.0, 0.0, 0.0, 0.0]);
        assert!(close(front.by_stealing(2), 1.0));
        assert!(close(front.in_chunks(2, 16.0), 0.5));
    }
}
