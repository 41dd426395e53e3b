//! Runs CMake for one setup, in a folder of ours.

use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::remove_tree;
use looplens_source::{ContentHash, Language};

use super::cache::{CACHE, Variable, value_of};
use super::file_api::Reply;
use super::setups::{self, BUILD_TYPE, Origin, Setup};
use crate::build::{BuildError, Builder, Result, mpi};
use crate::systems::configuring::BuildFolder;

pub const CURE: &str = "Mend the error. If the project needs CMake options or a preset, give them as \
    `build-args` in looplens.toml";
/// CMake includes this file at each `project`. Few set it themselves, and theirs is included too.
const HOOK: &str = "CMAKE_PROJECT_INCLUDE_BEFORE";

/// Runs a link without the flags that would strip the program.
const KEEP_SYMBOLS: &str = "for word; do shift; case $word in -s|-Wl,-s|-Wl,-S|-Wl,--strip-*) ;; \
    *) set -- \"$@\" \"$word\";; esac; done\nexec \"$@\"\n";

pub fn folder_of(setup: &Setup, project: &Path, builder: &Builder) -> Result<PathBuf> {
    let name = ContentHash::of(setup.name.as_bytes()).to_string();
    Ok(BuildFolder::parent("cmake", project, builder)?.join(name))
}

/// The inner error says that the setup is of no use here, so that another may be tried. One that
/// works for the user's files and fails with an edit is the edit's fault, and an outer error.
pub fn try_to_configure(
    setup: &Setup,
    project: &Path,
    builder: &mut Builder,
) -> Result<Result<Reply>> {
    let name = ContentHash::of(format!("{:?}", (project, &setup.name)).as_bytes());
    let mark = builder.own_folder().join("build").join(format!("cmake-accepts-{name}"));
    match configure(setup, project, builder) {
        Ok(reply) if builder.is_for_change() => Ok(Ok(reply)),
        Ok(reply) => BuildFolder::write(&mark, b"").map(|()| Ok(reply)),
        Err(error @ BuildError::Failed { .. }) if !(builder.is_for_change() && mark.exists()) => {
            remove_tree(&mark);
            Ok(Err(error))
        }
        Err(error) => Err(error),
    }
}

fn configure(setup: &Setup, project: &Path, builder: &mut Builder) -> Result<Reply> {
    let arguments = arguments(setup, builder);
    let way = format!("{:?}", (project, &arguments, &setup.variables, &setup.environment));
    let folder = BuildFolder::open(folder_of(setup, project, builder)?, &way, builder)?;
    if folder.is_outdated {
        remove_tree(&folder.path.join(CACHE));
    }
    Reply::request(&folder.path)?;
    let script = folder.path.join("looplens.cmake");
    let mut variables = setup.variables.clone();
    variables.extend(definitions(&arguments));
    let text = hook(&folder.path, value_of(&variables, HOOK), builder)?;
    BuildFolder::write(&script, text.as_bytes())?;

    let mut command = Command::new("cmake");
    command.current_dir(project).arg("-S").arg(project).arg("-B").arg(&folder.path);
    command.arg("--no-warn-unused-cli").args(arguments);
    command.arg(format!("-D{HOOK}={}", script.display()));
    builder.step(command, CURE)?;
    let reply = Reply::read(&folder.path)?;
    let mut files = reply.build_files();
    files.extend(setups::preset_files(project, &|path| std::fs::read(path).ok()));
    folder.configured_from(&files, builder)?;
    Ok(reply)
}

fn arguments(setup: &Setup, builder: &Builder) -> Vec<String> {
    let (options, mut arguments) = (builder.options(), setup.arguments.clone());
    if setup.origin == Origin::Defaults && !options.is_plain {
        arguments.push(format!("-D{BUILD_TYPE}=Release"));
    }
    let compilers = [("C", Language::C), ("CXX", Language::Cpp)].map(|(name, language)| {
        let compiler = mpi::compiler_beside(&options.launcher, language)?;
        Some(format!("-DMPI_{name}_COMPILER={}", compiler.display()))
    });
    if compilers.iter().any(Option::is_some) {
        // What the user's folder has found may be of another MPI library.
        arguments.retain(|argument| !argument.starts_with("-DMPI"));
    }
    arguments.extend(compilers.into_iter().flatten().chain(options.arguments.clone()));
    arguments
}

/// The variables that a command line sets.
fn definitions(arguments: &[String]) -> impl Iterator<Item = Variable> {
    arguments.iter().filter_map(|it| Variable::parse(it.strip_prefix("-D").unwrap_or(it)))
}

/// Options of a folder hold even where a project sets its flags or its build type afresh.
fn hook(folder: &Path, users_hook: Option<&str>, builder: &Builder) -> Result<String> {
    let option = |first: &[&str]| -> Result<String> {
        let word = BuildFolder::flags_word(folder, first, builder)?;
        Ok(word.replace('>', "$<ANGLE-R>"))
    };
    let (optimised, debug) = (option(&[])?, option(&["-O2"])?);
    let (is_c, is_debug) = ("$<COMPILE_LANGUAGE:C,CXX>", "$<OR:$<CONFIG:Debug>,$<CONFIG:>>");
    let mut text = String::new();
    text.extend(
        users_hook.filter(|it| !it.is_empty()).map(|it| format!("include({})\n", literal(it))),
    );
    for option in [format!("$<{is_debug}:{debug}>"), format!("$<$<NOT:{is_debug}>:{optimised}>")] {
        text += &format!("add_compile_options({})\n", literal(&format!("$<{is_c}:{option}>")));
    }
    if !builder.options().is_plain {
        let script = folder.join("looplens-link");
        BuildFolder::write(&script, KEEP_SYMBOLS.as_bytes())?;
        let launcher = literal(&script.to_string_lossy());
        text += &format!(
            "set(CMAKE_C_LINKER_LAUNCHER sh {launcher})\nset(CMAKE_CXX_LINKER_LAUNCHER sh {launcher})\n"
        );
    }
    if !builder.options().cflags.is_empty() {
        text += &format!("add_link_options({})\n", literal(&optimised));
    }
    Ok(text)
}

fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace("${", "\\${"))
}
