//! Times the analysis of a generated C++ file against `g++ -O2 -c`, and again at ten times the size.
//!
//! `cargo bench -p looplens-engine --bench analysis`
#![allow(clippy::print_stdout)]

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{fs, thread};

use looplens_engine::{ANALYSIS_STACK_BYTES, Settings, Workspace};

const LINES: usize = 3_000;
const RUNS: usize = 5;
const INCLUDES: &str =
    "#include <algorithm>\n#include <cmath>\n#include <cstdio>\n#include <vector>\n";
/// Repeated with `@` as a running number, so that no two functions are the same to the compiler.
const KERNELS: &str = include_str!("kernels.cpp.in");

fn main() -> ExitCode {
    let worker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(measure);
    if worker.unwrap().join().unwrap() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn measure() -> bool {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("kernels.cpp");
    let (small_time, small_memory) = analyze(&file, LINES);
    let compile_time = least_seconds(|| {
        let mut compiler = Command::new("g++");
        assert!(
            compiler
                .args(["-O2", "-c"])
                .arg(&file)
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
    });
    println!("g++ -O2 -c: {compile_time:.3} s");
    let (large_time, large_memory) = analyze(&file, 10 * LINES);

    let ratios = [
        ("time against g++", small_time / compile_time, 0.5),
        ("time for ten times the code", large_time / small_time, 12.0),
        ("memory for ten times the code", large_memory / small_memory, 12.0),
    ];
    for (name, ratio, limit) in ratios {
        println!("{name}: {ratio:.2} (at most {limit})");
    }
    ratios.iter().all(|(_, ratio, limit)| ratio <= limit)
}

/// The seconds that a cold analysis takes, with the preprocessor, and this process's peak in MiB.
fn analyze(file: &Path, lines: usize) -> (f64, f64) {
    let copies = 1..=lines.div_ceil(KERNELS.lines().count());
    let kernels: String = copies.map(|copy| KERNELS.replace('@', &copy.to_string())).collect();
    fs::write(file, format!("{INCLUDES}{kernels}")).unwrap();
    let (mut loops, mut fixes) = (0, 0);
    let seconds = least_seconds(|| {
        let workspace = Workspace::new(file.parent().unwrap(), Settings::default());
        let analysis = workspace.analyze(file).unwrap();
        assert_eq!(analysis.notes, [""; 0]);
        loops = analysis.loops.len();
        fixes = analysis.loops.iter().filter(|found| !found.fixes.is_empty()).count();
    });
    assert!(fixes > 0);
    let memory = peak_mebibytes();
    println!("{lines} lines, {loops} loops, {fixes} with a fix: {seconds:.3} s, {memory:.0} MiB");
    (seconds, memory)
}

fn least_seconds(mut job: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        job();
        start.elapsed().as_secs_f64()
    };
    (0..RUNS).map(timed).fold(f64::INFINITY, f64::min)
}

fn peak_mebibytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}
