//! What the benchmarks share: running programs, timing them, and medians.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const LOOPLENS: &str = env!("CARGO_BIN_EXE_looplens");

/// The words that pick among a part's cases. None picks all.
pub struct Wanted(pub Vec<String>);

impl Wanted {
    pub fn has(&self, case: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|word| case.contains(word))
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(name)
}

pub fn is_installed(tool: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(tool).exists())
}

/// What a command prints. It must succeed.
pub fn output(command: &mut Command) -> String {
    let done = command.stdin(Stdio::null()).output().unwrap();
    assert!(done.status.success(), "{command:?}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8_lossy(&done.stdout).into_owned()
}

/// The report of a looplens command in the current folder.
pub fn report(command: &str, arguments: &[&str]) -> serde_json::Value {
    let text = output(Command::new(LOOPLENS).args([command, "--format=json"]).args(arguments));
    serde_json::from_str(&text).unwrap()
}

pub fn seconds(command: &mut Command) -> f64 {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
    started.elapsed().as_secs_f64()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
