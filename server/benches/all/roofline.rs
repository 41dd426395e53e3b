//! The ceilings beside `likwid-bench`, and operations for each byte beside the counts on paper.
//!
//! The processor must have AVX2.

use std::fs;
use std::path::Path;
use std::process::Command;

use looplens_model::{Machine, Traffic};

use crate::measure::{LOOPLENS, Wanted, fixture, output, report};

const ROUNDS: usize = 5;
/// About how long each run of `likwid-bench` works.
const WORK_SECONDS: f64 = 0.25;

struct Case {
    name: String,
    kernel: String,
    bytes: u64,
    threads: u32,
    ours: Box<dyn Fn(&Machine) -> f64>,
}

fn measure(file: &Path) -> Machine {
    output(
        Command::new(LOOPLENS)
            .args(["machine", "--output"])
            .arg(file)
            .env("XDG_CACHE_HOME", file.with_extension("cache")),
    );
    Machine::from_json(&fs::read(file).unwrap()).unwrap()
}

fn cases(machine: &Machine) -> Vec<Case> {
    let widest = if machine.vector_peak().bits == 512 { "avx512" } else { "avx" };
    let (memory, mut cases) = (machine.levels.len() - 1, Vec::new());
    let streams = [(Traffic::Read, "load"), (Traffic::Copy, "copy"), (Traffic::Triad, "stream")];
    let in_caches = (0..memory).map(|level| (level, streams[2], 1));
    let in_memory = [1, machine.cores].into_iter().flat_map(|t| streams.map(|it| (memory, it, t)));
    for (level, (traffic, kernel), threads) in in_caches.chain(in_memory) {
        let size = |level: usize| machine.levels[level].cache.map(|cache| cache.bytes);
        let inner = level.checked_sub(1).and_then(size).map_or(u64::MAX, |bytes| 8 * bytes);
        cases.push(Case {
            name: format!("{traffic:?} in {}, GB/s", machine.levels[level].name),
            kernel: format!("{kernel}_{widest}"),
            bytes: size(level).map_or(512 << 20, |bytes| inner.min(bytes / 2)),
            threads,
            ours: Box::new(move |it| it.bandwidth(&it.levels[level], traffic, threads)),
        });
    }
    let fused = format!("peakflops_{widest}_fma");
    let last = machine.peaks.len() - 1;
    for (peak, kernel, threads) in
        [(0, "peakflops", 1), (last, &fused, 1), (last, &fused, machine.cores)]
    {
        cases.push(Case {
            name: format!("Peak, {}, GFLOP/s", machine.peaks[peak].name()),
            kernel: kernel.into(),
            bytes: u64::from(threads) << 14,
            threads,
            ours: Box::new(move |it| it.peaks[peak].flops.at(threads)),
        });
    }
    cases
}

/// `rate` is only to size the run.
fn likwid(case: &Case, rate: f64) -> f64 {
    let is_peak = case.kernel.starts_with("peak");
    let each_pass = case.bytes as f64 * if is_peak { 3.0 } else { 1.0 };
    let passes = (WORK_SECONDS * rate / each_pass).max(10.0) as u64;
    let group = format!("N:{}B:{}", case.bytes, case.threads);
    let arguments = ["-t", &case.kernel, "-W", &group, "-i", &passes.to_string()];
    let text = output(Command::new("likwid-bench").args(arguments));
    let label = if is_peak { "MFlops/s:" } else { "MByte/s:" };
    1e6 * text
        .lines()
        .find_map(|line| line.strip_prefix(label))
        .unwrap()
        .trim()
        .parse::<f64>()
        .unwrap()
}

fn ceilings(file: &Path) {
    let cases = cases(&measure(file));
    let mut figures = vec![(Vec::new(), Vec::new()); cases.len()];
    for _ in 0..ROUNDS {
        let machine = measure(file);
        for (case, (ours, theirs)) in cases.iter().zip(&mut figures) {
            ours.push((case.ours)(&machine));
            theirs.push(likwid(case, (case.ours)(&machine)));
        }
    }
    println!("{:<36}{:>8}{:>10}{:>10}{:>8}", "", "threads", "looplens", "likwid", "ratio");
    for (Case { name, threads, .. }, (ours, theirs)) in cases.iter().zip(figures) {
        // A ceiling is what the machine does when nothing else runs, so each side has its best round.
        let [ours, theirs] = [ours, theirs].map(|all| all.into_iter().fold(0.0, f64::max) / 1e9);
        println!("{name:<36}{threads:>8}{ours:>10.1}{theirs:>10.1}{:>8.2}", ours / theirs);
    }
}

/// A loop's comment gives its count: `/* paper: 2 / 24 */`.
fn intensities(machine: &str) {
    let kernels = fixture("roofline/kernels.c");
    let report = report("roofline", &[kernels.to_str().unwrap(), "--machine", machine]);
    println!(
        "\n{:<36}{:>10}{:>10}{:>8}  bound",
        "Operations for each byte", "looplens", "paper", "ratio"
    );
    for (line, text) in (1..).zip(fs::read_to_string(&kernels).unwrap().lines()) {
        let Some((_, count)) = text.split_once("paper:") else { continue };
        let numbers: Vec<f64> = count.split(' ').filter_map(|word| word.parse().ok()).collect();
        let entry =
            report["loops"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap();
        let (roofline, paper) = (&entry["roofline"], numbers[0] / numbers[1]);
        let (name, ours) =
            (entry["function"].as_str().unwrap(), roofline["flops_per_byte"].as_f64().unwrap());
        println!("{name:<36}{ours:>10.4}{paper:>10.4}{:>8.2}  {}", ours / paper, roofline["bound"]);
    }
}

pub fn run(_: &Wanted) {
    let machine = std::path::absolute("machine.json").unwrap();
    ceilings(&machine);
    intensities(machine.to_str().unwrap());
}
