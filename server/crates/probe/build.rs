//! Compiles the runtimes, optimised whatever the profile, so that the library can embed them.

use std::env;
use std::process::Command;

/// One `no_std` object file, in which only the exported symbols are global. It takes in what it
/// needs of `core` only if the archive is asked for too.
const OBJECT: &[&str] = &["--crate-type=staticlib", "--emit=obj,link"];

/// A library to preload or to link.
const LIBRARY: &[&str] = &["--crate-type=cdylib"];

/// Each folder of `runtimes/`, with its form.
const RUNTIMES: &[(&str, &[&str])] = &[
    ("counts", OBJECT),
    ("mpi", LIBRARY),
    ("opencl", LIBRARY),
    ("pinned", LIBRARY),
    ("trace", LIBRARY),
    ("witness", OBJECT),
];

fn main() {
    let variable = |name| env::var(name).expect("Cargo sets it");
    let compilers = RUNTIMES.iter().map(|(name, form)| {
        Command::new(variable("RUSTC"))
            .args(*form)
            .args(["--edition=2024", "--cfg=embedded", "--target", &variable("TARGET")])
            .args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort"])
            .args(["-Crelocation-model=pic", "-Cstrip=debuginfo"])
            .arg(format!("--crate-name=looplens_{name}"))
            .arg(format!("runtimes/{name}/src/lib.rs"))
            .args(["--out-dir", &variable("OUT_DIR")])
            .spawn()
            .expect("rustc starts")
    });
    for mut compiler in compilers.collect::<Vec<_>>() {
        assert!(compiler.wait().is_ok_and(|status| status.success()), "a runtime did not compile");
    }
    println!("cargo::rerun-if-changed=runtimes");
}
