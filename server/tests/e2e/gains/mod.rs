//! `predict`, `verify` and `tune`. No test rests on how much threads gain on a busy machine.

mod exercised;
mod outputs;
mod predict;
mod tune;
mod verify;

use std::process::Command;

use serde_json::Value;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

/// A safe loop on line 9. `BEFORE` and `AFTER` are statements around it, and `WITH_FIX` holds in a
/// build with OpenMP, so that a test can choose what the fix seems to do.
const PROGRAM: &str = r#"#include "common.h"
#define N 3000
static double value[N];

int main(int argc, char **argv) {
    int rounds = 2000;
    double total = 0;
    BEFORE;
    for (int i = 0; i < N; i++)
        for (int k = 0; k < rounds; k++) value[i] = 1 / (1 + i + value[i]);
    for (int i = 0; i < N; i++) total += value[i];
    AFTER;
    printf("total %.9f\n", total);
    return 0;
}
"#;

/// gcc has that built-in only with OpenMP. A test of `_OPENMP` would be seen, and make the fix unsafe.
const HEADER: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>\n\
    #if __has_builtin(__builtin_omp_get_thread_num)\n#define WITH_FIX 1\n#else\n#define WITH_FIX 0\n#endif\n";

/// Far more than the loop takes, whatever the load.
const FIX_IS_FASTER: &str = "if (!WITH_FIX) usleep(700000)";

fn program(before: &str, after: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    scratch.write("common.h", HEADER);
    scratch.write("a.c", PROGRAM.replace("BEFORE", before).replace("AFTER", after));
    have("cc").then_some(scratch)
}

/// The command's words, with a machine file and JSON output before any `--`.
fn words(command: &str) -> Vec<String> {
    let machine = format!("--machine={}", fixtures::path("machines/two-cores.json").display());
    let mut words: Vec<_> = command.split(' ').map(str::to_owned).collect();
    words.splice(1..1, [machine, "--format=json".to_owned()]);
    words
}

/// A fix gets two threads, however many cores there are.
fn looplens(scratch: &Scratch, command: &str) -> Command {
    let mut looplens = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    looplens.args(words(command)).env("OMP_NUM_THREADS", "2").env("RAYON_NUM_THREADS", "2");
    looplens
}

fn run(scratch: &Scratch, command: &str) -> Run {
    Run::of(&mut looplens(scratch, command))
}

#[track_caller]
fn trial(scratch: &Scratch, command: &str, status: i32) -> Value {
    let before = tree(scratch);
    let trial = run(scratch, command).exits(status).json()["trials"][0].clone();
    assert!(tree(scratch) == before);
    trial
}

#[track_caller]
fn assert_rejected(trial: &Value, outcome: &str, words: &str) {
    assert_eq!((&trial["outcome"], &trial["verified"]), (&outcome.into(), &false.into()));
    assert!(trial["reason"].as_str().unwrap().contains(words), "{trial:#}");
}

#[track_caller]
fn loop_at(report: &Value, line: u64) -> &Value {
    let found = report["loops"].as_array().unwrap().iter().find(|it| it["line"] == line);
    found.unwrap_or_else(|| panic!("no loop on line {line} in {report:#}"))
}

/// Every file but looplens's own, with its bytes. No scratch copy may be left.
fn tree(scratch: &Scratch) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    assert!(!scratch.path().join(".looplens/scratch").exists());
    let entries = walkdir::WalkDir::new(scratch.path()).sort_by_file_name().into_iter();
    let files = entries.filter_entry(|it| it.file_name() != ".looplens").flatten();
    files.filter_map(|it| Some((it.path().to_owned(), std::fs::read(it.path()).ok()?))).collect()
}
