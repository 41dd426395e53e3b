//! Workloads that `looplens machine` times, where they cannot be written in assembly.
//!
//! They are a crate of their own so that a debug build can optimise them, and rayon with them.
//! Nothing public is generic or inlined: it would be compiled with the caller's settings.

use std::hint::black_box;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chaining {
    /// Each operation needs the result of the one before.
    Chained,
    Independent,
}

/// Loads `count` times from the 64-byte lines of `words`, whose number must be a power of two, in
/// an order that no prefetcher follows. The low 52 bits of every word must be zero.
#[inline(never)]
pub fn scatter(words: &[f64], order: Chaining, seed: usize, count: usize) {
    let mask = (words.len() - 1) & !7;
    // A linear congruence of full period: it visits every line once before any twice.
    let next = |at: usize| at.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x9e37_79b9 * 8);
    let load = |at: usize| words[at & mask].to_bits() as usize;
    let end = match order {
        Chaining::Chained => (0..count).fold(seed * 8, |at, _| next(at).wrapping_add(load(at))),
        Chaining::Independent => {
            // Four places on the one cycle, so that the multiplication's latency is not the limit.
            let mut places = [0, 1, 2, 3].map(|part| seed * 8 + part * (words.len() / 4));
            (0..count / 4).fold(0, |seen, _| {
                places = places.map(next);
                places.iter().fold(seen, |seen, at| seen ^ load(*at))
            })
        }
    };
    black_box(end);
}

/// Writes to every page.
#[inline(never)]
pub fn touch(bytes: &mut [u8], page_bytes: usize) {
    bytes.iter_mut().step_by(page_bytes).for_each(|byte| *byte = 1);
    black_box(bytes);
}

/// Calls a function `count` times, with arguments between 1 and 3.
fn apply(function: impl Fn(f64) -> f64, order: Chaining, count: usize) {
    let (step, weight) = black_box((2.0 / count as f64, 1e-9));
    let arguments = (0..count as u32).map(|at| 1.0 + step * f64::from(at));
    black_box(match order {
        Chaining::Chained => arguments.fold(0.0, |last, x| function(x + weight * last)),
        Chaining::Independent => arguments.fold(0.0, |sum, x| sum + function(x)),
    });
}

#[inline(never)]
pub fn exp(order: Chaining, count: usize) {
    apply(f64::exp, order, count);
}

#[inline(never)]
pub fn log(order: Chaining, count: usize) {
    apply(f64::ln, order, count);
}

#[inline(never)]
pub fn pow(order: Chaining, count: usize) {
    apply(|x| x.powf(1.7), order, count);
}

#[inline(never)]
pub fn sin(order: Chaining, count: usize) {
    apply(f64::sin, order, count);
}

#[inline(never)]
pub fn allocate(count: usize) {
    (0..count).for_each(|at| drop(black_box(Box::new([at; 4]))));
}

/// A chain of arithmetic, a few cycles for each step.
#[inline(never)]
pub fn work(steps: usize) {
    black_box((0..steps).fold(black_box(3_u64), |x, _| x.wrapping_mul(x) ^ 5));
}

/// rayon's threads, called from outside as a program's main thread calls them.
pub struct Pool(ThreadPool);

impl Pool {
    pub fn new(threads: usize) -> Option<Self> {
        ThreadPoolBuilder::new().num_threads(threads).build().ok().map(Self)
    }

    /// A parallel loop with [`work`] as its body, in chunks of at most `longest` items.
    #[inline(never)]
    pub fn run(&self, items: usize, longest: usize, steps: usize) {
        let items = (0..items).into_par_iter().with_max_len(longest);
        self.0.install(|| items.for_each(|_| work(steps)));
    }
}
