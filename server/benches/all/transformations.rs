//! What `interchange`, `tile` and `time-tile` gain, as ratios in one run, with the same output.

use std::fs;
use std::process::Command;

use crate::measure::{LOOPLENS, Wanted, fixture, median, output};

const ROUNDS: usize = 3;
/// The rows of a block that are tried for the stencil. Time tiling is held against the best.
const BLOCKS: [u32; 3] = [8, 16, 40];

fn compile(file: &str, program: &str, flags: &[&str]) -> String {
    output(
        Command::new("gcc")
            .args(["-O2", "-fopenmp", "-foffload=disable", file, "-o", program])
            .args(flags),
    );
    format!("./{program}")
}

/// Applies the fix to the loop whose comment names its kind.
fn fix(file: &str, kind: &str) {
    let text = fs::read_to_string(file).unwrap();
    let line = text.lines().position(|line| line.contains(&format!("/* {kind} */"))).unwrap() + 1;
    output(Command::new(LOOPLENS).args([
        "fix",
        &format!("{file}:{line}"),
        "--kind",
        kind,
        "--write",
    ]));
}

/// The seconds of each program's kernel. All must give the same result.
fn race(programs: &[String], threads: usize) -> Vec<f64> {
    let (mut seconds, mut results) = (vec![Vec::new(); programs.len()], Vec::new());
    for (at, program) in programs.iter().enumerate().cycle().take(ROUNDS * programs.len()) {
        let line = output(Command::new(program).env("OMP_NUM_THREADS", threads.to_string()));
        let (time, result) = line.split_once(' ').unwrap();
        seconds[at].push(time.parse::<f64>().unwrap());
        results.push(result.to_owned());
    }
    assert!(results.iter().all(|it| *it == results[0]), "{programs:?} give different results");
    seconds.into_iter().map(median).collect()
}

pub fn run(_: &Wanted) {
    output(Command::new("cp").arg("-R").arg(fixture("locality/.")).arg("."));
    for (file, kind) in
        [("columns.c", "interchange"), ("multiply.c", "interchange"), ("transpose.c", "tile")]
    {
        let before = compile(file, "before", &[]);
        fix(file, kind);
        let seconds = race(&[before, compile(file, "after", &[])], 1);
        println!(
            "{file}, {kind}: {:.3} s to {:.3} s, {:.2}×",
            seconds[0],
            seconds[1],
            seconds[0] / seconds[1]
        );
    }
    let blocked = BLOCKS
        .map(|rows| compile("heat.c", &format!("block{rows}"), &[&format!("-DBLOCK={rows}")]));
    fix("heat.c", "time-tile");
    let programs = [&[compile("heat.c", "tiled", &[])], &blocked[..]].concat();
    for threads in [1, std::thread::available_parallelism().unwrap().get()] {
        let seconds = race(&programs, threads);
        let (tiled, best) = (seconds[0], seconds[1..].iter().copied().fold(f64::MAX, f64::min));
        println!(
            "heat.c, time-tile on {threads} threads: {best:.3} s in blocks to {tiled:.3} s, {:.2}×",
            best / tiled
        );
    }
}
