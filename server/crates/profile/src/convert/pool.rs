//! Finds the callers of work done on OpenMP and rayon threads.
//!
//! A worker's stack begins in the pool, not in `main`. The thread that started the parallel loop
//! is seen too, working or waiting, and its frames above the pool are the missing callers.

use super::stack::UserFrame;
use crate::stored::Nanos;

const REMEMBERED: usize = 64;
/// How near in time a launch must be when nothing in the code ties it to the work.
pub const NEAR: Nanos = 100_000_000;

struct PoolLaunch {
    process: i32,
    time: Nanos,
    callers: Vec<UserFrame>,
}

/// The latest sighting of each place that starts parallel work, the oldest first.
#[derive(Default)]
pub struct Launches(Vec<PoolLaunch>);

impl Launches {
    pub fn record(&mut self, process: i32, time: Nanos, callers: &[UserFrame]) {
        self.0.retain(|launch| launch.process != process || launch.callers != callers);
        if self.0.len() == REMEMBERED {
            self.0.remove(0);
        }
        self.0.push(PoolLaunch { process, time, callers: callers.to_vec() });
    }

    /// A launch from the same loop is best, then one from the same function, then the nearest.
    pub fn callers(&self, process: i32, time: Nanos, work: &[UserFrame]) -> Option<&[UserFrame]> {
        let candidates = self.0.iter().filter(|launch| launch.process == process);
        let ranked = candidates.filter_map(|launch| {
            let (site, distance) = (launch.callers.last()?, launch.time.abs_diff(time));
            let body = work.first().filter(|body| body.function == site.function);
            let same_loop = body.is_some_and(|body| body.loops.starts_with(&site.loops));
            let rank = (!same_loop, body.is_none(), distance);
            (body.is_some() || distance <= NEAR).then_some((rank, &launch.callers[..]))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, callers)| callers)
    }
}
