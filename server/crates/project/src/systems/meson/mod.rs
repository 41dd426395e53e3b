//! Meson projects, which are set up in folders of ours and built by Ninja.

mod introspection;
mod openmp;
mod options;
mod outline;
mod record;
mod setup;
mod syntax;
mod value;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_source::Language;

use self::introspection::users_path;
use self::setup::{CURE, arguments_in, set_up, users_option_files, with_build_args};
use super::configuring::{
    BuildFolder, MOST_SETUPS, PROGRAM_OPTIONS, has_wanted, is_main_program, is_option_for, merge,
    unless_failed,
};
use crate::build::{
    BuildCache, BuildError, BuildTarget, Builder, BuiltProgram, Result, files_error,
};
use crate::change::{BuildChange, OpenMpRequest};
use crate::record::BuildDescription;
use crate::system::{About, BuildSystem};

const BUILD_FILE: &str = "meson.build";
/// The first that exists counts.
const OPTION_FILES: [&str; 2] = ["meson.options", "meson_options.txt"];
/// The rules that get our flags.
const RULES: [&str; 6] =
    ["c_COMPILER", "cpp_COMPILER", "c_PCH", "cpp_PCH", "c_LINKER", "cpp_LINKER"];

pub struct Meson;

impl BuildSystem for Meson {
    fn about(&self) -> About {
        About {
            name: "Meson",
            build_files: &[BUILD_FILE],
            languages: &[Language::C, Language::Cpp],
            tool: "meson",
            how_to_install: "Install Meson 0.56 and Ninja 1.10 or later, to build Meson projects.",
            ..About::default()
        }
    }

    /// A subproject is built as a part of the project that has it.
    fn is_subfolder(&self, folder: &Path) -> bool {
        let statements = syntax::parse(&fs::read(folder.join(BUILD_FILE)).unwrap_or_default());
        statements.first().and_then(|first| syntax::call_of(first, "project")).is_none()
            || folder.parent().is_some_and(|parent| parent.ends_with("subprojects"))
    }

    fn is_output(&self, folder: &Path) -> bool {
        folder.join(introspection::INFO).exists()
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let (arguments, mut build) = set_up_best(folder, builder)?;
        if !has_wanted(&programs(&build, folder)?, builder) {
            build = with_more_programs(&arguments, &build, folder, builder)?.unwrap_or(build);
        }
        let name = build.file_name().unwrap_or_default();
        BuildFolder::write(&choice_file(folder, builder)?, name.as_encoded_bytes())?;
        programs(&build, folder)
    }

    fn describe(&self, folder: &Path, builder: &mut Builder) -> Result<Option<BuildDescription>> {
        let (option_files, mut all) = (users_option_files(folder), BuildDescription::default());
        let mut builds = vec![chosen_folder(folder, builder)?];
        let mut ways = Vec::from_iter(option_files.iter().map(|file| arguments_in(file)));
        ways.truncate(MOST_SETUPS - 1);
        ways.extend((!ways.is_empty()).then(|| in_release(Vec::new(), builder)));
        for arguments in ways {
            let build = set_up(folder, &with_build_args(arguments, builder), builder);
            builds.extend(unless_failed(build)?.filter(|build| !builds.contains(build)));
        }
        for build in builds {
            merge(&mut all, describe(&build, builder)?);
        }
        all.build_files.extend(OPTION_FILES.map(|name| folder.join(name)));
        if option_files.len() >= MOST_SETUPS {
            all.record.admit_more_setups();
        }
        all.record.may_assert = option_files.is_empty();
        all.build_files.extend(option_files);
        all.build_files
            .extend(["build", "builddir"].map(|it| folder.join(it).join(setup::GIVEN_OPTIONS)));
        Ok(Some(all))
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::OwnFolder
    }

    fn build(
        &self,
        folder: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        let build = chosen_folder(folder, builder)?;
        let (theirs, ours) = (build.join("build.ninja"), build.join("looplens.ninja"));
        let text = fs::read_to_string(&theirs).map_err(files_error(&theirs))?;
        let options = introspection::options(&build)?;
        let is_slow = options.iter().any(|it| it.name == "optimization" && it.value == "0");
        let word = BuildFolder::flags_word(&build, if is_slow { &["-O2"] } else { &[] }, builder)?;
        BuildFolder::write(&ours, with_word(&text, &word).as_bytes())?;
        let mut command = Command::new("ninja");
        command.arg("-C").arg(build).arg("-f").arg(ours).arg("--").args(&target.selection);
        builder.step(command, CURE)?;
        Ok(target.program)
    }

    fn openmp_edits(&self, request: &OpenMpRequest) -> Vec<BuildChange> {
        openmp::edits(request)
    }
}

/// The Ninja file with one more word at the end of each command that compiles or links. Meson's
/// own option for flags would take the place of the project's.
fn with_word(ninja_file: &str, word: &str) -> String {
    let word = looplens_host::quote(&[word]).replace('$', "$$");
    let (mut result, mut is_wanted) = (String::new(), false);
    for line in ninja_file.lines() {
        if let Some(rule) = line.strip_prefix("rule ") {
            is_wanted = RULES.contains(&rule.trim_end_matches("_RSP"));
        }
        // A stripped program could not be sampled.
        let is_link = line.starts_with(" LINK_ARGS = ");
        result +=
            &line.split(' ').filter(|word| !is_link || *word != "-s").collect::<Vec<_>>().join(" ");
        if is_wanted && line.starts_with(" command = ") {
            result.extend([" ", &word]);
        }
        result.push('\n');
    }
    result
}

/// The arguments for an optimised build, unless the job wants the user's own.
fn in_release(mut arguments: Vec<String>, builder: &Builder) -> Vec<String> {
    if !builder.options().is_plain {
        let slow =
            ["-Dbuildtype=", "-Doptimization=", "-Ddebug=", "-Db_sanitize=", "-Db_coverage="];
        arguments.retain(|it| !slow.iter().any(|option| it.starts_with(option)));
        arguments.push("-Dbuildtype=release".into());
    }
    arguments
}

/// With the options of the user's newest build folder for this machine, if Meson accepts those.
fn set_up_best(project: &Path, builder: &mut Builder) -> Result<(Vec<String>, PathBuf)> {
    let mut users = users_option_files(project).into_iter().map(|file| arguments_in(&file));
    let users = users.find(|it| !it.iter().any(|word| word.starts_with("--cross-file")));
    if let Some(users) = users {
        let arguments = with_build_args(in_release(users, builder), builder);
        if let Some(build) = unless_failed(set_up(project, &arguments, builder))? {
            return Ok((arguments, build));
        }
    }
    let arguments = with_build_args(in_release(Vec::new(), builder), builder);
    set_up(project, &arguments, builder).map(|build| (arguments, build))
}

/// Turns on options such as `examples`, until the wanted program is there.
fn with_more_programs(
    arguments: &[String],
    build: &Path,
    project: &Path,
    builder: &mut Builder,
) -> Result<Option<PathBuf>> {
    let options = introspection::options(build)?;
    for kinds in PROGRAM_OPTIONS {
        let own = options.iter().filter(|it| it.section == "user" && !it.name.contains(':'));
        let on = own.filter(|it| is_option_for(&it.name, kinds)).filter_map(|option| {
            let is_feature = option.value == "disabled" || option.value == "auto";
            let value = if is_feature { "enabled" } else { "true" };
            (is_feature || option.value == false).then(|| format!("-D{}={value}", option.name))
        });
        let on = Vec::from_iter(on);
        // They must not make the project fetch what the user's own build does not.
        let arguments = [arguments, &on, &["-Dwrap_mode=nodownload".into()]].concat();
        if !on.is_empty()
            && let Some(build) = unless_failed(set_up(project, &arguments, builder))?
            && has_wanted(&programs(&build, project)?, builder)
        {
            return Ok(Some(build));
        }
    }
    Ok(None)
}

/// It names the build folder that the programs were last listed from.
fn choice_file(project: &Path, builder: &Builder) -> Result<PathBuf> {
    Ok(BuildFolder::parent("meson", project, builder)?.join("chosen"))
}

fn chosen_folder(project: &Path, builder: &Builder) -> Result<PathBuf> {
    let file = choice_file(project, builder)?;
    Ok(file.with_file_name(fs::read_to_string(&file).map_err(files_error(&file))?))
}

fn describe(build: &Path, builder: &mut Builder) -> Result<BuildDescription> {
    let mut command = Command::new("ninja");
    command.arg("-C").arg(build).args(["-t", "compdb", "-x"]);
    let commands: Vec<_> = serde_json::from_slice(&builder.ask(command, CURE)?)
        .map_err(|cause| BuildError::Description { tool: "ninja", cause })?;
    let record = record::record(build, &commands, &introspection::targets(build)?);
    Ok(BuildDescription { record, build_files: introspection::build_files(build)? })
}

/// Modules are built with each: the program may load them, though it does not depend on them.
fn programs(build: &Path, project: &Path) -> Result<Vec<BuildTarget>> {
    let targets = introspection::targets(build)?;
    let goal = |file: &PathBuf| file.strip_prefix(build).unwrap_or(file).display().to_string();
    let modules = targets.iter().filter(|it| it.r#type == "shared module" && it.build_by_default);
    let modules = Vec::from_iter(modules.flat_map(|module| &module.filename).map(goal));
    let executables = Vec::from_iter(targets.iter().filter(|it| it.r#type == "executable"));
    let programs = executables.iter().filter_map(|target| {
        let file = target.filename.first()?;
        // Two folders may each have a program of one name.
        let is_unique = executables.iter().filter(|other| other.name == target.name).count() == 1;
        let name = if is_unique { target.name.clone() } else { goal(file) };
        let defined_in = users_path(&target.defined_in);
        let folder = defined_in.parent()?.strip_prefix(project).unwrap_or("".as_ref());
        let mut sources = target.target_sources.iter().flat_map(|group| &group.sources);
        let program = BuiltProgram::named(&name, file.clone());
        Some(BuildTarget {
            kind: "Meson target",
            is_default: target.build_by_default && is_main_program(&target.name, folder),
            source: sources.next().map(|source| users_path(source)),
            selection: [vec![goal(file)], modules.clone()].concat(),
            program: BuiltProgram { directory: Some(project.to_owned()), ..program },
            name,
        })
    });
    Ok(programs.collect())
}
