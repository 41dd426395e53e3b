//! Source files that no build system owns.

use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_source::Language;

use super::{BuildError, Builder, Built, DEBUG_FLAGS, Program, Project, files_error};

const C_CURE: &str = "Mend the error. If the file needs flags, libraries or other files, give \
    them with --cflags or as `cflags` in looplens.toml, or survey its project's folder";
const RUST_CURE: &str = "Mend the error. A file that needs crates must be in a Cargo project";
const SIGNS_OF_MPI: [&str; 2] = ["#include<mpi.h>", "#include\"mpi.h\""];
const SIGNS_OF_OPENMP: [&str; 4] = ["#pragmaomp", "_Pragma(\"omp", "<omp.h>", "\"omp.h\""];

pub fn program(files: &[PathBuf]) -> Program {
    let name = files[0].file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Program { name, kind: "source file", is_default: true, source: Some(files[0].clone()) }
}

pub fn build(builder: &mut Builder, files: &[PathBuf]) -> Result<Built, BuildError> {
    let executable = builder.folder_for("file", &files[0])?.join(program(files).name);
    let view = builder.view()?;
    let texts =
        Vec::from_iter(files.iter().flat_map(|file| view.locate(file)).map(|it| squeezed(&it)));
    let (mut command, cure) = match Language::of(&files[0]) {
        Some(Language::Rust) if mentions(&texts, &["rayon::"]) => {
            return with_rayon(builder, &files[0], executable);
        }
        Some(Language::Rust) => (rustc(builder, &files[0]), RUST_CURE),
        _ => (c_compiler(files, &texts, builder), C_CURE),
    };
    command.arg("-o").arg(&executable);
    builder.step(command, cure)?;
    Ok(Built { executable, ..Built::default() })
}

/// A lone file takes a rayon fix too, so it gets a package of its own.
fn with_rayon(
    builder: &mut Builder,
    file: &Path,
    executable: PathBuf,
) -> Result<Built, BuildError> {
    let folder = builder.folder_for("package", file)?;
    let path = serde_json::Value::from(file.to_string_lossy());
    let manifest = format!(
        "[workspace]\n[package]\nname = 'main'\nedition = '2021'\n\
         [[bin]]\nname = 'main'\npath = {path}\n[dependencies]\nrayon = '1'\n"
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).map_err(files_error(&folder))?;
    let (_, built) = builder.build_now(&Project::Cargo(folder), None)?;
    std::fs::copy(built.executable, &executable).map_err(files_error(&executable))?;
    Ok(Built { executable, ..Built::default() })
}

fn rustc(builder: &Builder, file: &Path) -> Command {
    let mut command = Command::new("rustc");
    command.args(["--edition=2021", "--crate-name=main", "-Copt-level=3", "-Cdebuginfo=1"]);
    command.arg("-Cforce-frame-pointers=yes").arg(file);
    command.args(builder.scratch.iter().flat_map(|scratch| &scratch.rustflags));
    command
}

/// The command that an environment variable such as `CC` names.
pub fn compiler(variable: &str, default: &str) -> Command {
    let words = std::env::var(variable).ok().and_then(|line| shlex::split(&line));
    let words = words.filter(|words| !words.is_empty()).unwrap_or_else(|| vec![default.into()]);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn c_compiler(files: &[PathBuf], texts: &[String], builder: &Builder) -> Command {
    let is_c = |file: &PathBuf| Language::of(file) == Some(Language::C);
    let (variable, default) = if files.iter().all(is_c) { ("CC", "cc") } else { ("CXX", "c++") };
    let mut command =
        match super::is_mpi_launcher(&builder.launcher) || mentions(texts, &SIGNS_OF_MPI) {
            true => super::mpi::mpi_compiler(&builder.launcher, variable == "CC"),
            false => compiler(variable, default),
        };
    command.arg("-O2").args(DEBUG_FLAGS).arg("-pthread");
    if mentions(texts, &SIGNS_OF_OPENMP) {
        command.arg("-fopenmp");
    }
    for file in files {
        command.args(["-x", if is_c(file) { "c" } else { "c++" }]).arg(file);
    }
    command.args(["-x", "none"]).args(&builder.cflags).arg("-lm");
    command
}

fn mentions(texts: &[String], signs: &[&str]) -> bool {
    texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign)))
}

/// A file's text without its blanks.
fn squeezed(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).split_whitespace().collect()
}
