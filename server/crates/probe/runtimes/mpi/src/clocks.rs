//! Finds how much of a rank's time outside MPI was spent on a processor.
//!
//! Reading the CPU clock takes a system call, so a short stretch is taken to be CPU time throughout.

use crate::system;

const SHORT: u64 = 50_000;

pub struct Clocks {
    started: u64,
    runnable_at_start: Option<u64>,
    /// When the last stretch ended, and the CPU time by then.
    boundary: u64,
    cpu: u64,
}

impl Clocks {
    pub fn start() -> Self {
        let (runnable_at_start, cpu) = (system::runnable_time(), system::cpu_time());
        let started = system::now();
        Self { started, runnable_at_start, boundary: started, cpu }
    }

    pub fn started(&self) -> u64 {
        self.started
    }

    /// Ends a stretch inside or outside the calls, and gives its CPU time.
    pub fn lap(&mut self, now: u64) -> u64 {
        let wall = now.saturating_sub(std::mem::replace(&mut self.boundary, now));
        let cpu = if wall < SHORT { self.cpu + wall } else { system::cpu_time() };
        cpu.saturating_sub(std::mem::replace(&mut self.cpu, cpu))
    }

    /// The time in which this thread neither ran nor was ready to.
    pub fn asleep(&self, now: u64) -> u64 {
        let runnable = system::runnable_time().zip(self.runnable_at_start);
        runnable.map_or(0, |(end, start)| {
            (now - self.started).saturating_sub(end.saturating_sub(start))
        })
    }
}
