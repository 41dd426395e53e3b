//! CMake projects, whose targets are read through CMake's file API.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{BuildError, Builder, Built, DEBUG_FLAGS, Program, files_error, quote};
use crate::outside_copy;

const CURE: &str = "Mend the error. If the project needs CMake options, give them as `build-args` in looplens.toml";
const API: &str = ".cmake/api/v1";

#[derive(Deserialize)]
struct CodeModel {
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    targets: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    json_file: PathBuf,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    r#type: String,
    #[serde(default)]
    artifacts: Vec<File>,
    #[serde(default)]
    sources: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: PathBuf,
}

pub fn programs(builder: &mut Builder, folder: &Path) -> Result<Vec<(Program, Built)>, BuildError> {
    let output = configure(builder, folder)?;
    let executables = targets(&output)?.into_iter().filter(|target| target.r#type == "EXECUTABLE");
    let programs = executables.filter_map(|target| {
        let executable = outside_copy(&output.join(&target.artifacts.first()?.path));
        let program = Program {
            kind: "CMake target",
            is_default: !is_test(&target.name),
            source: target.sources.first().map(|source| folder.join(&source.path)),
            name: target.name,
        };
        Some((
            program,
            Built { executable, directory: Some(folder.to_owned()), ..Built::default() },
        ))
    });
    Ok(programs.collect())
}

pub fn is_test(name: &str) -> bool {
    name.starts_with("test") || name.ends_with("_test") || name.ends_with("tests")
}

/// Modules are built too: the program may load them, though it does not depend on them.
pub fn build(
    builder: &mut Builder,
    folder: &Path,
    program: &Program,
    built: Built,
) -> Result<Built, BuildError> {
    let output = builder.folder_for("cmake", folder)?;
    let targets = targets(&output)?;
    // A project may put them among its sources, where the user's own would pass for up to date.
    for artifact in targets.iter().flat_map(|target| &target.artifacts) {
        builder.view()?.hide(&output.join(&artifact.path))?;
    }
    let modules = targets.into_iter().filter(|target| target.r#type == "MODULE_LIBRARY");
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let mut command = Command::new("cmake");
    command.arg("--build").arg(output).args(["--parallel", &jobs.to_string()]);
    command.args(["--target", &program.name]).args(modules.map(|module| module.name));
    builder.step(command, CURE)?;
    let executable = builder.view()?.locate(&built.executable).unwrap_or(built.executable);
    Ok(Built { executable, ..built })
}

fn configure(builder: &mut Builder, folder: &Path) -> Result<PathBuf, BuildError> {
    let output = builder.folder_for("cmake", folder)?;
    // A cache that was made before the tree moved is of no use to CMake.
    let home = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}\n", folder.display());
    if fs::read_to_string(output.join("CMakeCache.txt")).is_ok_and(|cache| !cache.contains(&home)) {
        fs::remove_dir_all(&output).map_err(files_error(&output))?;
    }
    let query = output.join(API).join("query");
    fs::create_dir_all(&query).map_err(files_error(&query))?;
    fs::write(query.join("codemodel-v2"), "").map_err(files_error(&query))?;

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
    for (language, variable) in [("C", "CFLAGS"), ("CXX", "CXXFLAGS")] {
        let own = std::env::var(variable).unwrap_or_default();
        command.arg(format!("-DCMAKE_{language}_FLAGS={own} {}", quote(&builder.cflags)));
    }
    for (language, is_c) in [("C", true), ("CXX", false)] {
        let compiler = super::mpi::beside(&builder.launcher, is_c);
        command.args(compiler.map(|path| format!("-DMPI_{language}_COMPILER={}", path.display())));
    }
    command.args(&builder.arguments);
    builder.step(command, CURE)?;
    Ok(output)
}

fn targets(output: &Path) -> Result<Vec<Target>, BuildError> {
    let reply = output.join(API).join("reply");
    let mut names =
        fs::read_dir(&reply).map_err(files_error(&reply))?.flatten().map(|e| e.file_name());
    let model = names.find(|name| name.as_encoded_bytes().starts_with(b"codemodel-v2"));
    let model: CodeModel = read(&reply.join(model.unwrap_or_default()))?;
    let references = model.configurations.iter().take(1).flat_map(|first| &first.targets);
    references.map(|target| read(&reply.join(&target.json_file))).collect()
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, BuildError> {
    serde_json::from_slice(&fs::read(path).map_err(files_error(path))?)
        .map_err(|cause| BuildError::Description { tool: "cmake", cause })
}
