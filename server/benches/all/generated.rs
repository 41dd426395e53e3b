//! Holds the verdicts and default fixes of 100,000 generated loops against runs of their programs.
//!
//! The words are options: `seed=2`, `loops=5000`, `language=c,rust`, `jobs=4`, `looplens=PATH` for
//! another binary, and `program=17` for one program, whose files are then kept.

use std::path::Path;
use std::time::Instant;

use looplens_generator::Options;

use crate::measure::{LOOPLENS, Wanted};

pub fn run(wanted: &Wanted) {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let options = Options::new(LOOPLENS.into(), kept.join("generated"), kept.join("rayon"));
    let options = options.with(wanted.0.iter().map(String::as_str)).unwrap();
    let started = Instant::now();
    let summary = looplens_generator::run(&options).unwrap();
    println!("{summary}seed {}, {:.0} s", options.seed, started.elapsed().as_secs_f64());
    assert_eq!(summary.failures(), 0);
}
