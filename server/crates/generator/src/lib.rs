//! Writes whole programs at random, and holds a `looplens` binary to what they do when they run.
//! Only the tests and the benchmarks use this crate, and it knows nothing of the others.
//!
//! `writing` puts each loop together from the tables in `features/`, whose README says how to add
//! one. `judging` asks for the verdicts, applies every default fix, and compares the runs.

mod judging;
mod language;
mod options;
mod summary;
mod writing;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, iter, thread};

use anyhow::{Context, Result};

use self::judging::Toolchain;
pub use self::language::Language;
pub use self::options::Options;
pub use self::summary::Summary;
use self::writing::{Order, Program};

/// Judges all the programs that the options ask for.
pub fn run(options: &Options) -> Result<Summary> {
    fs::create_dir_all(&options.folder)?;
    let (orders, next) = (Order::all(options), AtomicUsize::new(0));
    let toolchain = Toolchain::new(options);
    let judge = |order: &Order| {
        let findings = judging::judge(&Program::new(order), &toolchain, options);
        (order.number, findings.with_context(|| options.naming(order.number)))
    };
    let take = || orders.get(next.fetch_add(1, Ordering::Relaxed));
    let results: BTreeMap<_, _> = thread::scope(|scope| {
        let work = || Vec::from_iter(iter::from_fn(take).map(judge));
        let workers = Vec::from_iter((0..options.jobs).map(|_| scope.spawn(work)));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    Summary::new(results.into_values(), options)
}
