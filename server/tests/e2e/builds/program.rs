//! A small program for the tests of asking and choosing builds, and what they do with it.

use std::fs;

use serde_json::Value;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

/// The loop on line 5 is independent, unless the build defines `CARRY`. That on line 16 always is.
pub const PROGRAM: &str = r#"#include <stdio.h>
#define N 3000
static double value[N], other[N];
static void relax(void) {
    for (int i = 1; i < N; i++) {
#ifdef CARRY
        value[i] = value[i - 1];
#endif
        for (int k = 0; k < 3000; k++) value[i] = 1 / (1 + i + value[i]);
    }
}
int main(void) {
    relax();
    double total = 0;
    /* This one rests on no macro. */
    for (int i = 0; i < N; i++)
        for (int k = 0; k < 3000; k++) other[i] = 1 / (2 + i + other[i]);
    for (int i = 0; i < N; i++) total += value[i] + other[i];
    printf("%.9f\n", total);
    return 0;
}
"#;

pub const LISTS: &str =
    "cmake_minimum_required(VERSION 3.15)\nproject(app C)\nadd_executable(app main.c)\n";

/// It notes each of its runs in looplens's own folder, the only one that it can really write to.
pub fn makefile(flags: &str) -> String {
    format!(
        "CFLAGS = {flags}\napp: main.c\n\t-echo >> .looplens/runs\n\t$(CC) $(CFLAGS) main.c -o app\n"
    )
}

/// `main.c` with these files. There is none if a tool is missing.
pub fn project(tools: &[&str], files: &[(&str, &str)]) -> Option<Scratch> {
    let scratch = Scratch::new();
    for (name, text) in [("main.c", PROGRAM)].iter().chain(files) {
        scratch.write(name, text);
    }
    ["cc", "make"].iter().chain(tools).all(|tool| have(tool)).then_some(scratch)
}

/// The words are split at spaces. A job that models a machine gets a fixed one.
pub fn run(scratch: &Scratch, command: &str) -> Run {
    let mut looplens = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    let (name, rest) = command.split_once(' ').unwrap_or((command, ""));
    looplens.arg(name).env("OMP_NUM_THREADS", "2");
    if ["predict", "verify", "tune", "roofline", "scale"].contains(&name) {
        looplens.arg("--machine").arg(fixtures::path("machines/two-cores.json"));
    }
    Run::of(looplens.args(rest.split_whitespace()))
}

pub fn runs_of_make(scratch: &Scratch) -> usize {
    fs::read(scratch.path().join(".looplens/runs")).map_or(0, |lines| lines.len())
}

/// That of the loop on line 5, with these arguments to `analyze`.
#[track_caller]
pub fn verdict(scratch: &Scratch, arguments: &str) -> Value {
    let report = run(scratch, &format!("analyze --format=json {arguments}")).exits(0).json();
    let mut loops = report["loops"].as_array().unwrap().iter();
    loops.find(|it| it["line"] == 5).unwrap()["verdict"].clone()
}

/// The files that the fix of the loop on line 16 would change.
#[track_caller]
pub fn fixed_files(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let diff = run(scratch, &format!("fix {arguments}")).exits(0).stdout;
    diff.lines().filter_map(|line| line.strip_prefix("+++ b/")).map(str::to_owned).collect()
}
