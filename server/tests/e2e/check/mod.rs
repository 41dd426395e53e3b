//! `looplens check`, as a user runs it.

mod fixes;
mod projects;
mod runs;
mod traps;

use serde_json::Value;

use crate::scratch::{Run, Scratch};

/// `FILE:LINE` of the last line that has the text.
fn place(scratch: &Scratch, file: &str, needle: &str) -> String {
    let text =
        String::from_utf8_lossy(&std::fs::read(scratch.path().join(file)).unwrap()).into_owned();
    let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(needle));
    format!("{file}:{}", lines.last().unwrap_or_else(|| panic!("no {needle} in {file}")).0)
}

fn check(scratch: &Scratch, places: &[impl AsRef<str>], rest: &[&str]) -> Run {
    let places = places.iter().map(AsRef::as_ref);
    scratch.looplens(
        &["check", "--format=json"]
            .into_iter()
            .chain(places)
            .chain(rest.iter().copied())
            .collect::<Vec<_>>(),
    )
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// The loop at `FILE:LINE`, as `analyze` reports it.
fn analyzed(scratch: &Scratch, place: &str) -> Value {
    let (file, line) = place.rsplit_once(':').unwrap();
    let report = scratch.looplens(&["analyze", file, "--format=json"]).exits(0).json();
    list(&report["loops"])
        .iter()
        .find(|it| it["line"] == line.parse::<u32>().unwrap())
        .unwrap()
        .clone()
}

fn edit(scratch: &Scratch, file: &str, old: &str, new: &str) {
    let before = std::fs::read_to_string(scratch.path().join(file)).unwrap();
    assert!(before.contains(old), "no {old} in {file}");
    scratch.write(file, before.replace(old, new));
}
