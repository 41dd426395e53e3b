//! What a check costs beside the program's own time.
//!
//! The check's time runs from its
//! "Running" message to its exit, so it leaves out only the build.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::measure::{LOOPLENS, Wanted, fixture, seconds};

/// A name, the program, its loop, its phases, the check's options, and the seconds that it should run.
type Case<'a> = (&'a str, &'a str, &'a str, &'a str, &'a [&'a str], f64);

const CASES: &[Case] = &[
    ("hot from the start", "phases.c", "multiply", "m", &[], 5.5),
    ("hot only late", "phases.c", "update", "su", &[], 5.5),
    ("hot only late, in Rust", "phases.rs", "update", "su", &[], 5.5),
    ("once, at the start", "phases.c", "setup", "s", &[], 5.5),
    ("brief, throughout", "phases.c", "brief", "s", &[], 5.5),
    ("--full, i-j-k multiply", "phases.c", "multiply", "m", &["--full"], 0.7),
    ("--full, i-k-j multiply", "phases.c", "rows", "r", &["--full"], 0.4),
    ("--full, its innermost loop", "phases.c", "dot", "m", &["--full"], 0.5),
];

/// As looplens builds a lone file.
fn build(file: &str) {
    let (compiler, optimised) =
        if file.ends_with(".rs") { ("rustc", "-Copt-level=3") } else { ("cc", "-O2") };
    seconds(Command::new(compiler).args([optimised, file, "-o", "native"]));
}

/// The time, and the line that gives the share covered.
fn check(place: &str, options: &[&str], arguments: &[&str]) -> (f64, String) {
    let mut command = Command::new(LOOPLENS);
    command.args(["check", place]).args(options).arg("--").args(arguments);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    messages.find(|line| line.contains("Running")).expect("the copy is built");
    let start = Instant::now();
    messages.for_each(drop);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{place}: {output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    let share =
        report.lines().find_map(|line| line.split_once("Traced ")?.1.split([':', ',']).next());
    (start.elapsed().as_secs_f64(), share.unwrap().to_owned())
}

pub fn run(wanted: &Wanted) {
    println!("{:<28}{:>9}{:>9}{:>7}  traced", "The loop is", "native", "check", "ratio");
    for &(name, file, label, phases, options, length) in CASES.iter().filter(|it| wanted.has(it.0))
    {
        let text = std::fs::read_to_string(fixture("check").join(file)).unwrap();
        std::fs::write(file, &text).unwrap();
        let line =
            text.lines().position(|line| line.ends_with(&format!("// loop: {label}"))).unwrap() + 1;
        build(file);
        let native = |rounds: &str| seconds(Command::new("./native").args([phases, rounds]));
        let rounds = (length / (native("2") / 2.0)).ceil().to_string();
        let own = native(&rounds);
        let (checked, share) = check(&format!("{file}:{line}"), options, &[phases, &rounds]);
        println!("{name:<28}{own:>7.2} s{checked:>7.2} s{:>6.1}×  {share}", checked / own);
    }
}
