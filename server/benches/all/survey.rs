//! What a survey costs and how right it is, beside `perf` in the same run.

#[path = "../../tests/e2e/survey/timers.rs"]
mod timers;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use timers::{timer_lines, worst_error};

use crate::measure::{LOOPLENS, Wanted, fixture};

const SHORT_ROUNDS: usize = 41;
const LONG_ROUNDS: usize = 5;
const PROGRAM_SECONDS: f64 = 3.0;
const PERF_RECORD: &str =
    "perf record -q --no-buildid-cache -e cpu-clock:u -F 800 --call-graph dwarf";
const PERF_REPORT: &str = "perf report --inline --sort srcline --stdio";

struct Outcome {
    stdout: String,
    stderr: String,
    seconds: f64,
    ended_at: f64,
    peak_kib: f64,
}

impl Outcome {
    /// The program's own CPU time, wall time and time of ending.
    fn program(&self) -> Vec<f64> {
        timer_lines(&format!("{}{}", self.stderr, self.stdout), "run").remove(0)
    }
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// Watching the memory takes some time, so it is done only where that is what is measured.
fn shell(script: &str, watches_memory: bool) -> Outcome {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("exec {script}")])
        .env("LOOPLENS", LOOPLENS)
        .env("TIMED", fixture("timed"));
    command.stdout(File::create("stdout").unwrap()).stderr(File::create("stderr").unwrap());
    let (started, mut child, mut peak_kib) = (now(), command.spawn().unwrap(), 0.0);
    while watches_memory && child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        peak_kib = peak.map_or(peak_kib, |kib| kib.parse().unwrap());
        std::thread::sleep(Duration::from_millis(2));
    }
    let (status, ended_at) = (child.wait().unwrap(), now());
    let read = |name| String::from_utf8_lossy(&fs::read(Path::new(name)).unwrap()).into_owned();
    assert!(status.success(), "{script}: {}", read("stderr"));
    Outcome {
        stdout: read("stdout"),
        stderr: read("stderr"),
        seconds: ended_at - started,
        ended_at,
        peak_kib,
    }
}

fn show(label: &str, unit: &str, values: impl Iterator<Item = f64>) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let [least, median, most] = [0, values.len() / 2, values.len() - 1].map(|at| values[at]);
    println!("{label:<52}{median:>8.3} {unit:<7}({least:.3} to {most:.3})");
}

fn survey(size: u32) -> String {
    format!("\"$LOOPLENS\" survey containers -- {size}")
}

/// Many short rounds, because the speed of a shared machine drifts by more than the sampler costs.
fn slowdown(size: u32) {
    let program = format!("./containers {size}");
    let contenders = [
        ("program under looplens", survey(size)),
        (
            "program under looplens, with ptrace",
            format!("./without perf_event_open {}", survey(size)),
        ),
        ("program under perf record --call-graph dwarf", format!("{PERF_RECORD} {program}")),
    ];
    let times = |script: &str| shell(script, false).program();
    let round = |_| contenders.each_ref().map(|(_, script)| (times(script), times(&program)));
    let rounds: Vec<_> = (0..SHORT_ROUNDS).map(round).collect();
    for (at, (label, _)) in contenders.iter().enumerate() {
        for (unit, clock) in [("× wall", 1), ("× CPU", 0)] {
            show(label, unit, rounds.iter().map(|round| round[at].0[clock] / round[at].1[clock]));
        }
    }
}

fn whole_command(size: u32) {
    let program = format!("./containers {size}");
    let scripts = [&program, &survey(size), &format!("{PERF_RECORD} {program}"), PERF_REPORT];
    let rounds: Vec<_> = (0..LONG_ROUNDS).map(|_| scripts.map(|s| shell(s, false))).collect();
    let after_exit = |survey: &Outcome| survey.ended_at - survey.program()[2];
    show("program alone", "s", rounds.iter().map(|r| r[0].seconds));
    show("whole looplens command", "×", rounds.iter().map(|r| r[1].seconds / r[0].seconds));
    show("from exit to report: looplens", "s", rounds.iter().map(|r| after_exit(&r[1])));
    show("from exit to report: perf report", "s", rounds.iter().map(|r| r[3].seconds));
    show("perf report over looplens", "×", rounds.iter().map(|r| r[3].seconds / after_exit(&r[1])));
}

fn memory(size: u32) {
    let peak = |size| shell(&survey(size), true).peak_kib / 1024.0;
    let (short, long) = (peak(size), peak(size * 10));
    println!("peak memory: {short:.1} MiB; ten times longer {long:.1} MiB, {:.2}×", long / short);
}

fn accuracy() {
    for file in ["kernels.c", "containers.cpp", "iterators.rs", "large_frame.c"] {
        for (launcher, sampler) in [("", "perf_event"), ("./without perf_event_open", "ptrace")] {
            let script =
                format!("{launcher} \"$LOOPLENS\" survey \"$TIMED/{file}\" --format json -- 60");
            let errors = (0..3).map(|_| {
                let outcome = shell(&script, false);
                worst_error(&outcome.stderr, &serde_json::from_str(&outcome.stdout).unwrap())
            });
            show(&format!("worst loop of {file}, with {sampler}"), "points", errors);
        }
    }
}

pub fn run(_: &Wanted) {
    shell("g++ -O2 -g \"$TIMED/containers.cpp\" -o containers", false);
    shell("gcc \"$TIMED/../confinement/without.c\" -o without", false);
    let size = (50.0 * PROGRAM_SECONDS / shell("./containers 50", false).program()[0]) as u32;
    slowdown(size / 12);
    whole_command(size);
    memory(size);
    accuracy();
}
