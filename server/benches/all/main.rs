//! The benchmarks: `cargo bench --bench all [-- PART [WORD...]]`, on an idle machine.
//!
//! With no part named, all run. Words pick among a part's cases. Contenders take turns, so that
//! each figure is a ratio within one run.
#![allow(clippy::print_stdout)]

mod check;
mod confinement;
mod gains;
mod generated;
mod load;
mod measure;
mod mpi;
mod roofline;
mod scaling;
mod survey;
mod transformations;

use std::process::ExitCode;
use std::{env, panic};

use measure::{Wanted, is_installed};

/// A name, the tools that it needs, and what runs it in an empty folder.
type Part = (&'static str, &'static [&'static str], fn(&Wanted));

const PARTS: &[Part] = &[
    ("survey", &["gcc", "g++", "perf"], survey::run),
    ("confinement", &["cc", "c++", "cmake"], confinement::run),
    ("load", &["cc", "g++"], load::run),
    ("gains", &["cc", "c++"], gains::run),
    ("check", &["cc"], check::run),
    ("scaling", &["cc", "c++"], scaling::run),
    ("roofline", &["gcc", "likwid-bench"], roofline::run),
    ("transformations", &["gcc"], transformations::run),
    ("generated", &["gcc", "g++", "rustc", "cargo"], generated::run),
    ("mpi", &["mpirun.openmpi"], mpi::run),
];

/// Says whether it ran to its end. One that fails must not cost the others their turn.
fn run_part(&(name, tools, run): &Part, wanted: &Wanted) -> bool {
    println!("\n== {name}");
    if let Some(tool) = tools.iter().find(|tool| !is_installed(tool)) {
        println!("skipped: it needs {tool}");
        return true;
    }
    let folder = tempfile::tempdir().unwrap();
    env::set_current_dir(&folder).unwrap();
    panic::catch_unwind(|| run(wanted)).is_ok()
}

fn main() -> ExitCode {
    let mut words = env::args().skip(1).filter(|word| !word.starts_with('-'));
    let (name, wanted) = (words.next(), Wanted(words.collect()));
    let is_chosen = |part: &&Part| name.as_ref().is_none_or(|name| name == part.0);
    let results = Vec::from_iter(PARTS.iter().filter(is_chosen).map(|it| run_part(it, &wanted)));
    if results.is_empty() {
        println!("The parts are {}.", Vec::from_iter(PARTS.iter().map(|it| it.0)).join(", "));
    }
    ExitCode::from(u8::from(results.is_empty() || results.contains(&false)))
}
