//! Has rustc print the LLVM text of the workspace's crates that a package is built from.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::build::wrappers::for_rust;
use crate::build::{Builder, Result, files_error};
use crate::package::RUSTC_LLVM_FLAGS;

const CURE: &str = "Mend the error, so that `cargo build` works";

pub fn modules(folder: &Path, builder: &mut Builder) -> Result<Vec<Vec<u8>>> {
    let output = builder.folder_for("llvm", folder)?;
    let mut command = Command::new("cargo");
    command.arg("build").args(&builder.options().arguments).current_dir(folder);
    command.arg("--target-dir").arg(&output).env("CARGO_INCREMENTAL", "0");
    // `cargo rustc` would give the flags to one crate, and a program calls into its library.
    command.env("RUSTC_WORKSPACE_WRAPPER", for_rust(&output, &RUSTC_LLVM_FLAGS.map(String::from))?);
    builder.step(command, CURE)?;
    let files = walkdir::WalkDir::new(&output).sort_by_file_name().into_iter().flatten();
    let is_module = |path: &Path| {
        path.extension().is_some_and(|it| it == "ll")
            && path.parent().is_some_and(|it| it.ends_with("deps") || it.ends_with("examples"))
    };
    let modules = files.filter(|it| is_module(it.path()));
    modules.map(|it| fs::read(it.path()).map_err(files_error(it.path()))).collect()
}
