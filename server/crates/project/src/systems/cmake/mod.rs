//! CMake projects, which are configured and built in a folder of ours.

mod file_api;
mod openmp;
mod syntax;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::{outside_copy, quote};
use looplens_source::Language;

use crate::build::{
    BuildCache, BuildTarget, Builder, BuiltProgram, DEBUG_FLAGS, Result, files_error,
    is_named_like_a_test, mpi,
};
use crate::change::{BuildChange, OpenMpRequest};
use crate::system::{About, BuildSystem};

const LISTS: &str = "CMakeLists.txt";
const CACHE: &str = "CMakeCache.txt";
const CURE: &str = "Mend the error. If the project needs CMake options, give them as `build-args` in looplens.toml";

pub struct CMake;

impl BuildSystem for CMake {
    fn about(&self) -> About {
        About {
            name: "CMake",
            build_files: &[LISTS],
            languages: &[Language::C, Language::Cpp],
            tool: "cmake",
            how_to_install: "Install CMake 3.15 or later, to build CMake projects.",
            ..About::default()
        }
    }

    fn is_subfolder(&self, folder: &Path) -> bool {
        !fs::read_to_string(folder.join(LISTS))
            .is_ok_and(|it| it.to_lowercase().contains("project("))
    }

    fn is_output(&self, folder: &Path) -> bool {
        folder.ends_with("CMakeFiles")
            || folder.join(CACHE).exists() && !folder.join(LISTS).exists()
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let output = configure(folder, builder)?;
        let targets = file_api::targets(&output)?.into_iter();
        let programs =
            targets.filter(|target| target.r#type == "EXECUTABLE").filter_map(|target| {
                let executable = outside_copy(&output.join(&target.artifacts.first()?.path));
                let program = BuiltProgram::named(&target.name, executable);
                Some(BuildTarget {
                    kind: "CMake target",
                    is_default: !is_named_like_a_test(&target.name),
                    source: target.sources.first().map(|source| folder.join(&source.path)),
                    selection: vec!["--target".into(), target.name.clone()],
                    program: BuiltProgram { directory: Some(folder.to_owned()), ..program },
                    name: target.name,
                })
            });
        Ok(programs.collect())
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::OwnFolder
    }

    /// Modules are built too: the program may load them, though it does not depend on them.
    fn build(
        &self,
        folder: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        let output = builder.folder_for("cmake", folder)?;
        let targets = file_api::targets(&output)?;
        // A project may put them among its sources, where the user's own would pass for up to date.
        for artifact in targets.iter().flat_map(|target| &target.artifacts) {
            builder.view()?.hide(&output.join(&artifact.path))?;
        }
        let modules = targets.into_iter().filter(|target| target.r#type == "MODULE_LIBRARY");
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        let mut command = Command::new("cmake");
        command.arg("--build").arg(output).args(["--parallel", &jobs.to_string()]);
        command.args(&target.selection).args(modules.map(|module| module.name));
        builder.step(command, CURE)?;
        let program = target.program;
        let executable = builder.view()?.locate(&program.executable).unwrap_or(program.executable);
        Ok(BuiltProgram { executable, ..program })
    }

    fn openmp_edits(&self, OpenMpRequest { file, .. }: &OpenMpRequest) -> Vec<BuildChange> {
        Vec::from_iter(openmp::add(&file.build_files(&[LISTS]), file))
    }
}

/// Returns the build folder.
fn configure(folder: &Path, builder: &mut Builder) -> Result<PathBuf> {
    let output = builder.folder_for("cmake", folder)?;
    // A cache that was made before the tree moved is of no use to CMake.
    let home = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}\n", folder.display());
    if fs::read_to_string(output.join(CACHE)).is_ok_and(|cache| !cache.contains(&home)) {
        fs::remove_dir_all(&output).map_err(files_error(&output))?;
    }
    file_api::request_targets(&output)?;

    let mut command = Command::new("cmake");
    command.arg("-S").arg(folder).arg("-B").arg(&output).arg("--no-warn-unused-cli");
    command.args(["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
    // Compile options hold even where a project sets its flags or its build type afresh.
    let flags = format!(
        "add_compile_options(\"$<$<COMPILE_LANGUAGE:C,CXX>:{};$<$<CONFIG:Debug>:-O2>>\")\n",
        DEBUG_FLAGS.join(";")
    );
    let script = output.join("looplens.cmake");
    fs::write(&script, flags).map_err(files_error(&script))?;
    command.arg(format!("-DCMAKE_PROJECT_INCLUDE={}", script.display()));
    let options = builder.options();
    for (language, variable) in [("C", "CFLAGS"), ("CXX", "CXXFLAGS")] {
        let own = std::env::var(variable).unwrap_or_default();
        command.arg(format!("-DCMAKE_{language}_FLAGS={own} {}", quote(&options.cflags)));
    }
    for (name, language) in [("C", Language::C), ("CXX", Language::Cpp)] {
        let compiler = mpi::compiler_beside(&options.launcher, language);
        command.args(compiler.map(|path| format!("-DMPI_{name}_COMPILER={}", path.display())));
    }
    command.args(&options.arguments);
    builder.step(command, CURE)?;
    Ok(output)
}
