//! C, C++, Rust and OpenCL, from the text through to the fixes.

use std::fs;
use std::path::Path;

use looplens_analysis::{Settings, Trust};
use looplens_report::Reporter;
use walkdir::WalkDir;

use super::mutation::Dice;
use super::{assert_sound, fuzz};
use crate::fixtures;
use crate::scratch::Scratch;

/// The text of each fixture with this extension that has a loop.
fn samples(extension: &str) -> Vec<String> {
    let all = WalkDir::new(fixtures::path("")).sort_by_file_name().into_iter();
    let own =
        all.filter_entry(|it| !matches!(it.file_name().to_str(), Some("target" | ".looplens")));
    let files = own.flatten().filter(|it| it.path().extension().is_some_and(|it| it == extension));
    files.flat_map(|it| fs::read_to_string(it.path())).filter(|it| has_loop(it)).collect()
}

fn has_loop(text: &str) -> bool {
    ["for ", "while ", ".iter", "MPI_", "kernel "].iter().any(|sign| text.contains(sign))
}

/// Keeps one of the items with loops, damaged, and all that has none.
fn excerpt(dice: &mut Dice, sample: &str) -> Vec<u8> {
    let (mut items, mut depth) = (vec![String::new()], 0);
    for line in sample.split_inclusive('\n') {
        let code = line.split_once("//").map_or(line.into(), |(code, _)| format!("{code}\n"));
        depth += code.matches('{').count() as i32 - code.matches('}').count() as i32;
        items.last_mut().unwrap().push_str(&code);
        if depth == 0 && (code.starts_with('#') || code.trim_end().ends_with(['}', ';'])) {
            items.push(String::new());
        }
    }
    let chosen = dice.pick((0..items.len()).filter(|at| has_loop(&items[*at]))).unwrap_or(0);
    let kept = items.iter().enumerate().flat_map(|(at, item)| match at == chosen {
        true => dice.text(item.as_bytes()),
        false if has_loop(item) || item.starts_with("#include") => Vec::new(),
        false => item.clone().into_bytes(),
    });
    kept.collect()
}

fn check(name: &str, trust: Trust, text: &[u8]) {
    let scratch = Scratch::new();
    let reporter = Reporter::new(scratch.path(), Settings { trust, ..Settings::default() });
    let workspace = &reporter.workspace;
    scratch.write(name, text);
    match workspace.analyze(Path::new(name)) {
        Ok(analysis) => assert_sound(&reporter, &analysis),
        Err(error) => assert!(error.to_string().contains(name), "{error}"),
    }
}

fn fuzz_language(name: &str, trust: Trust, usual: u64) {
    let samples = samples(name.rsplit('.').next().unwrap());
    let make = |dice: &mut Dice| {
        let sample = dice.pick(&samples).unwrap();
        excerpt(dice, sample)
    };
    fuzz(name, usual, make, |text| check(name, trust, text));
}

#[test]
fn expanded_c() {
    fuzz_language("expanded.c", Trust::Trusted, 15);
}

#[test]
fn raw_c() {
    fuzz_language("raw.c", Trust::Untrusted, 15);
}

#[test]
fn expanded_cpp() {
    fuzz_language("expanded.cpp", Trust::Trusted, 15);
}

#[test]
fn raw_cpp() {
    fuzz_language("raw.cpp", Trust::Untrusted, 15);
}

#[test]
fn rust() {
    fuzz_language("a.rs", Trust::Untrusted, 25);
}

#[test]
fn opencl() {
    fuzz_language("a.cl", Trust::Untrusted, 100);
}
