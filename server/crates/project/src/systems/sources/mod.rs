//! Source files that no build system owns. One run of a compiler makes them a program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::compiler_from;
use looplens_source::Language;

use super::cargo::Cargo;
use crate::build::{
    BuildCache, BuildOptions, BuildTarget, Builder, BuiltProgram, DEBUG_FLAGS, Result, choose,
    files_error, mpi,
};
use crate::system::{About, BuildSystem};

const C_CURE: &str = "Mend the error. If the file needs flags, libraries or other files, give \
    them with --cflags or as `cflags` in looplens.toml, or survey its project's folder";
const RUST_CURE: &str = "Mend the error. A file that needs crates must be in a Cargo project";
const SIGNS_OF_MPI: [&str; 2] = ["#include<mpi.h>", "#include\"mpi.h\""];
const SIGNS_OF_OPENMP: [&str; 4] = ["#pragmaomp", "_Pragma(\"omp", "<omp.h>", "\"omp.h\""];

/// There is at least one, and the program is named after the first.
pub struct Sources(pub Vec<PathBuf>);

impl BuildSystem for Sources {
    fn about(&self) -> About {
        About { name: "source files", ..About::default() }
    }

    fn source_trees(&self, _: &Path, _: &mut Builder) -> Result<Vec<PathBuf>> {
        Ok(self.0.iter().flat_map(|file| file.parent()).map(Into::into).collect())
    }

    fn programs(&self, first: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let name = first.file_stem().unwrap_or_default().to_string_lossy();
        let program = BuiltProgram::named(&name, builder.folder_for("file", first)?.join(&*name));
        Ok(vec![BuildTarget::only(program)])
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::None
    }

    fn build(
        &self,
        first: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        let executable = &target.program.executable;
        let view = builder.view()?;
        let texts = Vec::from_iter(
            self.0.iter().flat_map(|file| view.locate(file)).map(|it| squeezed(&it)),
        );
        if Language::of(first) != Some(Language::Rust) {
            builder.step(c_compiler(&self.0, &texts, executable, builder.options()), C_CURE)?;
        } else if mentions(&texts, &["rayon::"]) {
            build_with_rayon(first, executable, builder)?;
        } else {
            builder.step(rustc(first, executable, builder), RUST_CURE)?;
        }
        Ok(target.program)
    }
}

/// Goes by the text alone: some line starts the definition of a `main`.
pub fn has_main(file: &Path) -> bool {
    let bytes = fs::read(file).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().any(|line| {
        line.split_once("main").is_some_and(|(before, after)| {
            let result = before.trim_start_matches('\u{feff}').split_whitespace().last();
            matches!(result, None | Some("int" | "void" | "auto" | "fn"))
                && after.trim_start().starts_with('(')
        })
    })
}

/// A lone file takes a rayon fix too, so it gets a package of its own.
fn build_with_rayon(file: &Path, executable: &Path, builder: &mut Builder) -> Result<()> {
    let folder = builder.folder_for("package", file)?;
    let path = serde_json::Value::from(file.to_string_lossy());
    let manifest = format!(
        "[workspace]\n[package]\nname = 'main'\nedition = '2021'\n\
         [[bin]]\nname = 'main'\npath = {path}\n[dependencies]\nrayon = '1'\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest).map_err(files_error(&folder))?;
    let target = choose(Cargo.programs(&folder, builder)?, None, &folder)?;
    let built = Cargo.build(&folder, target, builder)?;
    fs::copy(built.executable, executable).map(drop).map_err(files_error(executable))
}

fn rustc(file: &Path, executable: &Path, builder: &Builder) -> Command {
    let mut command = Command::new("rustc");
    command.args(["--edition=2021", "--crate-name=main", "-Copt-level=3", "-Cdebuginfo=1"]);
    command.arg("-Cforce-frame-pointers=yes").arg(file);
    command.args(builder.rustflags().unwrap_or_default()).arg("-o").arg(executable);
    command
}

fn c_compiler(
    files: &[PathBuf],
    texts: &[String],
    executable: &Path,
    options: &BuildOptions,
) -> Command {
    let is_c = |file: &PathBuf| Language::of(file) == Some(Language::C);
    let language = if files.iter().all(is_c) { Language::C } else { Language::Cpp };
    let uses_mpi = mpi::is_mpi_launcher(&options.launcher) || mentions(texts, &SIGNS_OF_MPI);
    let mut command = match language {
        _ if uses_mpi => mpi::compiler(&options.launcher, language),
        Language::C => compiler_from("CC", "cc"),
        _ => compiler_from("CXX", "c++"),
    };
    command.arg("-O2").args(DEBUG_FLAGS).arg("-pthread");
    if mentions(texts, &SIGNS_OF_OPENMP) {
        command.arg("-fopenmp");
    }
    for file in files {
        command.args(["-x", if is_c(file) { "c" } else { "c++" }]).arg(file);
    }
    command.args(["-x", "none"]).args(&options.cflags).args(["-lm", "-o"]).arg(executable);
    command
}

fn mentions(texts: &[String], signs: &[&str]) -> bool {
    texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign)))
}

/// A file's text without its blanks.
fn squeezed(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).split_whitespace().collect()
}
