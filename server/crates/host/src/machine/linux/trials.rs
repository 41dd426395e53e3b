//! Repeats short timings in rounds, so that a burst of other work spoils few trials of any one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use looplens_model::ByThreads;

/// The timings so far, by the name of what was timed and the number of threads.
#[derive(Default)]
pub struct Trials {
    seconds: HashMap<(String, u32), Vec<f64>>,
    /// Most trials were spoiled, so only the very best are to be believed.
    pub is_disturbed: bool,
}

impl Trials {
    pub fn record(&mut self, name: &str, threads: u32, seconds: f64) {
        self.seconds.entry((name.to_owned(), threads)).or_default().push(seconds);
    }

    pub fn has(&self, name: &str) -> bool {
        self.seconds.contains_key(&(name.to_owned(), 1))
    }

    /// The lower quartile. Interference only adds time, but the very best is luck.
    pub fn quick(&self, name: &str, threads: u32) -> f64 {
        self.quantile(name, threads, 0.25)
    }

    /// The median, for what varies by its nature.
    pub fn usual(&self, name: &str, threads: u32) -> f64 {
        self.quantile(name, threads, 0.5)
    }

    fn quantile(&self, name: &str, threads: u32, share: f64) -> f64 {
        let mut all = self.seconds.get(&(name.to_owned(), threads)).cloned().unwrap_or_default();
        all.sort_by(f64::total_cmp);
        let share = if self.is_disturbed { share - 0.25 } else { share };
        all.get((all.len().saturating_sub(1) as f64 * share) as usize).copied().unwrap_or(0.0)
    }
}

/// Four digits are more than a measurement holds. A difference that noise made negative becomes a
/// picosecond, which can still be divided by.
pub fn figure(value: f64) -> f64 {
    format!("{:.3e}", value.max(1e-12)).parse().unwrap_or(value)
}

pub fn by_threads(counts: &[u32], value: impl Fn(u32) -> f64) -> ByThreads {
    counts.iter().map(|&threads| (threads, figure(value(threads)))).collect()
}

pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Gives each part a thread, which runs `prepare`, waits for the others and runs `work`. The time
/// is from the first start of `work` to its last end.
pub fn together<T: Send>(
    parts: Vec<T>,
    prepare: impl Fn(&mut T) + Sync,
    work: impl Fn(&mut T) + Sync,
) -> f64 {
    let waiting = AtomicUsize::new(parts.len());
    let run = |mut part: T| {
        prepare(&mut part);
        waiting.fetch_sub(1, Ordering::AcqRel);
        while waiting.load(Ordering::Acquire) > 0 {
            thread::yield_now();
        }
        let start = Instant::now();
        work(&mut part);
        (start, Instant::now())
    };
    let spans: Vec<_> = thread::scope(|scope| {
        let mut parts = parts.into_iter();
        let own = parts.next();
        let others: Vec<_> = parts.map(|part| scope.spawn(|| run(part))).collect();
        let own = own.map(run);
        others.into_iter().filter_map(|other| other.join().ok()).chain(own).collect()
    });
    let (first, last) = (spans.iter().map(|s| s.0).min(), spans.iter().map(|s| s.1).max());
    last.zip(first).map_or(Duration::ZERO, |(last, first)| last - first).as_secs_f64()
}

/// The part of the time in which so many busy threads have a CPU.
pub fn share_on_cpu(threads: u32) -> f64 {
    let mut used = vec![0.0; threads as usize];
    let busy = |used: &mut &mut f64| {
        let before = thread_seconds();
        looplens_gauge::work(8_000_000);
        **used = thread_seconds() - before;
    };
    let wall = together(used.iter_mut().collect(), |_| (), busy);
    used.iter().copied().fold(0.0, f64::max) / wall
}

#[allow(unsafe_code)]
fn thread_seconds() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the time.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 + 1e-9 * now.tv_nsec as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disturbed_majority_and_one_lucky_trial_do_not_count() {
        let mut trials = Trials::default();
        for seconds in [9.0, 1.0, 30.0, 0.2, 7.0, 1.0, 12.0, 8.0, 1.0] {
            trials.record("add", 1, seconds);
        }
        assert_eq!(trials.quick("add", 1), 1.0);
    }
}
