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

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use anyhow::{Context, Result};

use self::judging::{Findings, Toolchain};
pub use self::language::Language;
pub use self::options::Options;
pub use self::summary::Summary;
use self::writing::{Order, Program};

/// Judges all the programs that the options ask for. An error is a tool that could not be run.
pub fn run(options: &Options) -> Result<Summary> {
    fs::create_dir_all(&options.folder)?;
    let (orders, next) = (Order::all(options), AtomicUsize::new(0));
    let toolchain = Toolchain::new(options);
    let work = || -> Result<Vec<Findings>> {
        let mine = std::iter::from_fn(|| orders.get(next.fetch_add(1, Ordering::Relaxed)));
        let judge = |order: &Order| {
            judging::judge(&Program::new(order), &toolchain, options)
                .with_context(|| format!("seed={} program={}", options.seed, order.number))
        };
        mine.map(judge).collect()
    };
    let shares = thread::scope(|scope| {
        let workers = Vec::from_iter((0..options.jobs).map(|_| scope.spawn(work)));
        workers.into_iter().map(|worker| worker.join().unwrap()).collect::<Result<Vec<_>>>()
    })?;
    let mut findings = Vec::from_iter(shares.into_iter().flatten());
    findings.sort_by_key(|it| it.program);
    Summary::new(findings, options)
}
