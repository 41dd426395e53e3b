//! Loop shares against the programs' own CPU timers.

use super::timers::worst_error;
use super::*;
use crate::tools::have;

fn check(file: &str, sampler: &str, points: f64) {
    if !have("g++") {
        return;
    }
    let scratch = Scratch::new();
    scratch.copy("timed");
    let command = format!("survey timed/{file} -- 60");
    let run = match sampler {
        "ptrace" => {
            scratch.refused("perf_event_open", &as_json(&command)).says("sampled with ptrace")
        }
        _ => scratch.looplens(&as_json(&command)),
    };
    let run = run.exits(0);
    let report = run.json();
    // Where the machine itself refuses perf events, the fallback's bound holds.
    let is_fallback = report["survey"]["quality"]["sampler"] == "ptrace";
    let error = worst_error(&run.stderr, &report);
    assert!(error <= if is_fallback { 3.0 } else { points }, "{error} points off: {run:#?}");
}

#[test]
fn c_loops() {
    check("kernels.c", "perf-event", 2.0);
}

#[test]
fn cpp_loops() {
    check("containers.cpp", "perf-event", 2.0);
}

#[test]
fn rust_loops() {
    check("iterators.rs", "perf-event", 2.0);
}

#[test]
fn loops_above_a_large_frame() {
    check("large_frame.c", "perf-event", 2.0);
}

#[test]
fn the_fallback() {
    check("kernels.c", "ptrace", 3.0);
}

#[test]
fn the_fallback_above_a_large_frame() {
    check("large_frame.c", "ptrace", 3.0);
}
