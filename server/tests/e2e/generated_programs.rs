//! No generated loop gets a wrong `independent` or a default fix that changes its program's output,
//! and most of the clean ones do get a fix. The benchmark `generated` is the long run.
//!
//! `GENERATED="seed=7 loops=3000"` changes the options, which the benchmark lists.

use std::path::Path;

use looplens_generator::{Language, Options};

use crate::tools::have;

/// Some carriers, such as a call through a pointer, are clean and yet beyond the analysis.
const LEAST_RECALL: f64 = 0.5;

#[test]
fn in_c() {
    check(Language::C, "gcc", "size=150 loops=480");
}

#[test]
fn in_cpp() {
    check(Language::Cpp, "g++", "size=300 loops=210");
}

#[test]
fn in_rust() {
    check(Language::Rust, "rustc", "size=300 loops=140");
}

fn check(language: Language, compiler: &str, amount: &str) {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (looplens, folder) =
        (env!("CARGO_BIN_EXE_looplens"), format!("generated-{}", language.name()));
    let options = Options::new(looplens.into(), kept.join(folder), kept.join("rayon"));
    let options = Options { languages: vec![language], jobs: 1, ..options };
    let chosen = std::env::var("GENERATED").unwrap_or_default();
    let options = options.with(amount.split(' ').chain(chosen.split_whitespace())).unwrap();
    if !options.languages.contains(&language) || !have(compiler) {
        return;
    }
    let summary =
        looplens_generator::run(&Options { languages: vec![language], ..options }).unwrap();
    assert_eq!(summary.failures(), 0, "{summary}");
    assert!(summary.recall(language).is_none_or(|recall| recall >= LEAST_RECALL), "{summary}");
}
