//! Source files that no build system owns.

use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_source::Language;

use super::{BuildError, Builder, Built, DEBUG_FLAGS, Program};

const C_CURE: &str = "Mend the error. If the file needs flags, libraries or other files, give \
    them with --cflags or as `cflags` in looplens.toml, or survey its project's folder";
const RUST_CURE: &str = "Mend the error. A file that needs crates must be in a Cargo project";

pub fn program(files: &[PathBuf]) -> Program {
    let name = files[0].file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Program { name, kind: "source file", is_default: true, source: Some(files[0].clone()) }
}

pub fn build(builder: &mut Builder, files: &[PathBuf]) -> Result<Built, BuildError> {
    let executable = builder.folder_for("file", &files[0])?.join(program(files).name);
    let (mut command, cure) = match Language::of(&files[0]) {
        Some(Language::Rust) => (rustc(&files[0]), RUST_CURE),
        _ => (c_compiler(files, &builder.cflags), C_CURE),
    };
    builder.step(command.arg("-o").arg(&executable), cure)?;
    Ok(Built { executable, ..Built::default() })
}

fn rustc(file: &Path) -> Command {
    let mut command = Command::new("rustc");
    command.args(["--edition=2021", "--crate-name=main", "-Copt-level=3", "-Cdebuginfo=1"]);
    command.arg("-Cforce-frame-pointers=yes").arg(file);
    command
}

fn c_compiler(files: &[PathBuf], cflags: &[String]) -> Command {
    let is_c = |file: &PathBuf| Language::of(file) == Some(Language::C);
    let (variable, default) = if files.iter().all(is_c) { ("CC", "cc") } else { ("CXX", "c++") };
    let words = std::env::var(variable).ok().and_then(|line| shlex::split(&line));
    let words = words.filter(|words| !words.is_empty()).unwrap_or_else(|| vec![default.into()]);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg("-O2").args(DEBUG_FLAGS).arg("-pthread");
    if files.iter().any(|file| uses_openmp(file)) {
        command.arg("-fopenmp");
    }
    for file in files {
        command.args(["-x", if is_c(file) { "c" } else { "c++" }]).arg(file);
    }
    command.args(["-x", "none"]).args(cflags).arg("-lm");
    command
}

fn uses_openmp(file: &Path) -> bool {
    let bytes = std::fs::read(file).unwrap_or_default();
    let text: String = String::from_utf8_lossy(&bytes).split_whitespace().collect();
    ["#pragmaomp", "_Pragma(\"omp", "<omp.h>", "\"omp.h\""].iter().any(|sign| text.contains(sign))
}
