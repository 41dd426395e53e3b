//! Holds the code to the invariants that docs/architecture.md lists.

mod crates;
mod folders;
mod modules;

use std::path::{Path, PathBuf};

use self::modules::Modules;

fn source_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("crates").join(name).join("src")
}

/// The modules of a crate whose code, outside tests, has these words one after the other.
fn modules_with(name: &str, words: &str) -> Vec<String> {
    Modules::read(&source_of(name)).with_words(words)
}

#[test]
fn only_depend_decides_safety() {
    assert!(!modules_with("depend", "Safety ::").is_empty());
    for name in ["rewrite", "project", "mpi", "opencl"] {
        assert_eq!(modules_with(name, "Safety ::"), [""; 0], "in {name}");
    }
}

#[test]
fn no_proof_reads_the_syntax_table() {
    assert!(!modules_with("rewrite", ". syntax").is_empty());
    assert_eq!(modules_with("depend", ". syntax"), [""; 0]);
}
