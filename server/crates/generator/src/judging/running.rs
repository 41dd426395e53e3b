//! Runs a program, and divides what it prints among its cases.
//!
//! A program prints `#7` before case 7, and begins at the case that its first argument names. So
//! after a crash or a hang in case 7 it is started again with 8.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// A whole program takes a fraction of a second on an idle machine.
const PATIENCE: Duration = Duration::from_secs(30);
const SHOWN_WORDS: usize = 6;

#[derive(PartialEq)]
pub struct Output {
    /// Both streams.
    pub text: String,
    pub early_end: Option<String>,
}

pub type Outputs = BTreeMap<usize, Output>;

pub fn run(
    folder: &Path,
    cases: &BTreeSet<usize>,
    threads: usize,
    backwards: bool,
) -> Result<Outputs> {
    let (mut outputs, log) = (Outputs::new(), folder.join("output"));
    let mut next = cases.first();
    while let Some(first) = next {
        let (file, mut command) = (File::create(&log)?, Command::new(folder.join("app")));
        command.arg(first.to_string()).args(backwards.then_some("backwards")).current_dir(folder);
        command.envs(["OMP_NUM_THREADS", "RAYON_NUM_THREADS"].map(|it| (it, threads.to_string())));
        command.env("OMP_WAIT_POLICY", "passive").env("RUST_BACKTRACE", "0");
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let early_end = wait(command.spawn()?)?;

        let printed = fs::read(&log)?;
        for part in String::from_utf8_lossy(&printed).split("\n#").skip(1) {
            let (case, text) = part.split_once('\n').unwrap_or((part, ""));
            outputs.insert(case.parse()?, Output { text: text.to_owned(), early_end: None });
        }
        let last = outputs.range_mut(first..).next_back();
        let (last, output) = last.with_context(|| format!("{command:?} began no case"))?;
        output.early_end = early_end;
        next = cases.range(last + 1..).next();
    }
    Ok(outputs)
}

/// Says how the program ended, unless it ended well.
fn wait(mut program: Child) -> Result<Option<String>> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(status) = program.try_wait()? {
            return Ok((!status.success()).then(|| format!("it ends with {status}")));
        }
        thread::sleep(Duration::from_millis(2));
    }
    program.kill().and_then(|()| program.wait())?;
    Ok(Some("it hangs".into()))
}

/// Where the outputs of a case first differ.
pub fn difference(before: &Outputs, after: &Outputs, case: usize) -> Option<String> {
    let (before, after) = (&before[&case], &after[&case]);
    if before == after {
        return None;
    }
    let [old, new] = [before, after].map(|it| Vec::from_iter(it.text.split_whitespace()));
    let alike = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let shown = |words: &[&str]| words[alike..words.len().min(alike + SHOWN_WORDS)].join(" ");
    let end = after.early_end.as_ref().map_or(String::new(), |end| format!(", and {end}"));
    Some(format!("`{}` becomes `{}`{end}", shown(&old), shown(&new)))
}
