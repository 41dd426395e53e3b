//! What confinement costs a build and a run.

use std::process::Command;
use std::time::Instant;

use looplens_host::{Cancel, Input, View, ViewSettings, capture};

use crate::measure::{Wanted, fixture, median, seconds};

const ROUNDS: usize = 11;
const FILES: &str = r#"#include <stdio.h>
int main(int argc, char **argv) {
    char name[32];
    for (int i = 0; i < 10000; i++) {
        sprintf(name, "data/%s%d", argv[1], i % 1000);
        fclose(fopen(name, argv[2]));
    }
}"#;

/// A name, and a script in which `$FIXTURES` is the folder of fixtures.
const CASES: &[(&str, &str)] = &[
    ("A command that does nothing", ":"),
    ("A run that computes", "./compute"),
    ("A run that writes a file of 200 MB", "head -c 200000000 /dev/zero > large; rm large"),
    ("A run that opens files 10,000 times to read", "./files in r"),
    ("A run that opens files 10,000 times to write", "./files out a"),
    ("Building a small C file", "cc -O2 -g \"$FIXTURES/gains/nbody.c\" -o built -lm"),
    ("Building a C++ file", "c++ -O2 -g \"$FIXTURES/samples/knn.cpp\" -o built"),
    ("Building a Rust file", "rustc -O -g \"$FIXTURES/gains/collatz.rs\" -o built"),
    (
        "Configuring and building a small CMake project",
        "cmake -S \"$FIXTURES/projects/cmake-heat\" -B b && cmake --build b && rm -r b",
    ),
];

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).env("FIXTURES", fixture(""));
    command
}

fn run_whole(command: &mut Command, cancel: &Cancel) {
    assert!(capture(command, Input::None, cancel).unwrap().exit.status.success(), "{command:?}");
}

pub fn run(wanted: &Wanted) {
    std::fs::write("files.c", FILES).unwrap();
    seconds(&mut shell(
        "cc -O2 files.c -o files; mkdir data; ./files in w
         cc -O2 \"$FIXTURES/gains/mandelbrot.c\" -o compute -lm",
    ));
    let own = std::env::current_dir().unwrap().join(".looplens");
    let (settings, cancel) =
        (ViewSettings { own: own.clone(), is_unconfined: false }, Cancel::default());
    println!("{:<48}{:>11}{:>11}{:>7}", "", "alone", "confined", "ratio");
    for (name, script) in CASES.iter().filter(|it| wanted.has(it.0)) {
        let round = |_| {
            seconds(&mut shell("rm -f data/out* built"));
            let build = View::for_build(&settings, &own.join("build")).unwrap();
            let mut view = match name.starts_with("A ") {
                true => build.for_run(&own.join("run"), u64::MAX).unwrap(),
                false => build,
            };
            let started = Instant::now();
            view.run(shell(script), &cancel, run_whole).unwrap();
            let confined = started.elapsed();
            run_whole(&mut shell(script), &cancel);
            [started.elapsed() - confined, confined].map(|it| it.as_secs_f64() * 1000.0)
        };
        let rounds = Vec::from_iter((0..ROUNDS).map(round));
        let [alone, confined] = [0, 1].map(|at| median(rounds.iter().map(|it| it[at])));
        let ratio = median(rounds.iter().map(|[alone, confined]| confined / alone));
        println!("{name:<48}{alone:>8.1} ms{confined:>8.1} ms{ratio:>6.2}×");
    }
}
