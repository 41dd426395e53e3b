//! The MPI survey's cost, its bound against the fix's real gain, and the merging of many ranks.
//!
//! Its cases are `cost`, `gain` and `merge`. It needs 3 GB of memory.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::measure::{LOOPLENS, Wanted, median};

const SAMPLE: &str = include_str!("../../../fixtures/mpi/graph.c");
const LAUNCHER: &str = "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n 4";
const ROUNDS: usize = 5;
/// Elements and steps.
const SIZES: [(u32, u32); 7] = [
    (64, 10_000),
    (1024, 5000),
    (16_384, 1000),
    (262_144, 100),
    (2_097_152, 16),
    (8_388_608, 4),
    (33_554_432, 2),
];
const LONG_RUNS: [(u32, u32); 3] = [(2_097_152, 120), (8_388_608, 30), (33_554_432, 12)];
const RECORD_BYTES: usize = 80;

struct Outcome {
    stdout: String,
    /// From `MPI_Init` on, by the sample's own clock.
    program: f64,
    whole: f64,
}

fn shell(script: &str) -> Outcome {
    let started = Instant::now();
    let output =
        Command::new("sh").args(["-c", script]).env("LOOPLENS", LOOPLENS).output().unwrap();
    let (whole, stderr) =
        (started.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{script}: {stderr}");
    let own = stderr.lines().find_map(|line| line.split_once(" steps in ")?.1.strip_suffix(" s"));
    let program = own.map_or(whole, |seconds| seconds.parse().unwrap());
    Outcome { stdout: String::from_utf8_lossy(&output.stdout).into_owned(), program, whole }
}

fn launch(program: &str, (elements, steps): (u32, u32)) -> Outcome {
    shell(&format!("{LAUNCHER} ./{program} {elements} {steps}"))
}

fn survey((elements, steps): (u32, u32)) -> Outcome {
    shell(&format!(
        "\"$LOOPLENS\" survey graph --launcher '{LAUNCHER}' --format json -- {elements} {steps}"
    ))
}

fn cost() {
    println!("| Elements | Alone | The program, surveyed | The whole command |");
    for size @ (elements, _) in LONG_RUNS {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| (launch("graph", size), survey(size))).collect();
        let alone = median(rounds.iter().map(|(alone, _)| alone.program));
        let program =
            median(rounds.iter().map(|(alone, surveyed)| surveyed.program / alone.program));
        let whole = median(rounds.iter().map(|(alone, surveyed)| surveyed.whole / alone.whole));
        println!("| {elements} | {alone:.2} s | {program:.2}× | {whole:.2}× |");
    }
}

fn gain() {
    let line = SAMPLE.lines().position(|line| line.contains("step < steps")).unwrap() + 1;
    fs::write("fixed.c", SAMPLE).unwrap();
    shell(&format!("\"$LOOPLENS\" fix fixed.c:{line} --kind mpi-persistent --write"));
    shell("mpicc.openmpi -O2 -g fixed.c -o fixed -lm");
    println!("| Elements | Steps | Blocking | Bound | Estimate | Measured gain |");
    for size in SIZES {
        let report: Value = serde_json::from_str(&survey(size).stdout).unwrap();
        let figure = |name: &str| report["mpi"][name].as_f64().unwrap();
        let [bound, estimate] = ["overlap_speedup_bound", "overlap_speedup_estimate"].map(figure);
        let rounds: Vec<_> =
            (0..ROUNDS).map(|_| (launch("graph", size), launch("fixed", size))).collect();
        assert!(rounds.iter().all(|(before, after)| before.stdout == after.stdout));
        let blocking = median(rounds.iter().map(|(before, _)| before.program));
        let gain = median(rounds.iter().map(|(before, after)| before.program / after.program));
        let remark = if gain > bound { " above the bound" } else { "" };
        println!(
            "| {} | {} | {blocking:.2} s | {bound:.2}× | {estimate:.2}× | {gain:.2}×{remark} |",
            size.0, size.1
        );
    }
}

/// A real rank's log, as the rank `shift` further on in a world of `size`.
fn shifted(log: &[u8], shift: u64, size: u64) -> Vec<u8> {
    let record = |bytes: &[u8]| {
        let mut words: Vec<u64> =
            bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
        match words[0] {
            1 => (words[2], words[3]) = (words[2] + shift, size),
            3 if (1..=4).contains(&words[7]) => words[7] += shift,
            4 => words[1] += shift,
            5 => words[3] += shift,
            _ => {}
        }
        words.into_iter().flat_map(u64::to_le_bytes)
    };
    log.chunks(RECORD_BYTES).flat_map(record).collect()
}

fn generate(folder: &Path, size: u64) {
    fs::create_dir(folder).unwrap();
    let files = fs::read_dir("four").unwrap().map(|entry| entry.unwrap().path());
    for (index, log) in
        files.filter(|path| path.extension().is_some_and(|it| it == "calls")).enumerate()
    {
        let (calls, samples) = (fs::read(&log).unwrap(), log.with_extension("samples"));
        for shift in (0..size).step_by(4) {
            let copy = folder.join(format!("node-{shift}-{index}.calls"));
            fs::copy(&samples, copy.with_extension("samples")).unwrap();
            fs::write(copy, shifted(&calls, shift, size)).unwrap();
        }
    }
}

fn merge() {
    shell(&format!("{LAUNCHER} \"$LOOPLENS\" rank --output four -- ./graph 262144 200"));
    println!("| Ranks | Merged in | For each rank |");
    for size in [128, 256, 512, 1024] {
        generate(format!("ranks-{size}").as_ref(), size);
        let rounds: Vec<_> = (0..3)
            .map(|_| shell(&format!("\"$LOOPLENS\" import ranks-{size} --format json")))
            .collect();
        let report: Value = serde_json::from_str(&rounds[0].stdout).unwrap();
        assert_eq!(report["mpi"]["per_rank"].as_array().unwrap().len() as u64, size);
        let seconds = median(rounds.iter().map(|round| round.whole));
        println!("| {size} | {seconds:.2} s | {:.2} ms |", 1e3 * seconds / size as f64);
    }
}

pub fn run(wanted: &Wanted) {
    fs::write("graph.c", SAMPLE).unwrap();
    shell("mpicc.openmpi -O2 -g graph.c -o graph -lm");
    for (name, part) in [("cost", cost as fn()), ("gain", gain), ("merge", merge)] {
        if wanted.has(name) {
            part();
            println!();
        }
    }
}
