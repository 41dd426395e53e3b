//! CMake projects, which are configured and built in folders of ours.

mod absent;
mod cache;
mod choice;
mod configure;
mod file_api;
mod openmp;
mod outline;
mod record;
mod setups;
mod syntax;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::outside_copy;
use looplens_source::Language;

use self::absent::absent_files;
use self::cache::CACHE;
use self::choice::{configure_best, with_more_programs};
use self::configure::{CURE, folder_of, try_to_configure};
use self::file_api::Reply;
use self::setups::{Origin, Setup};
use super::configuring::{BuildFolder, MOST_SETUPS, has_wanted, is_main_program, merge};
use super::make::running::SavedFiles;
use crate::build::{BuildCache, BuildTarget, Builder, BuiltProgram, Result, files_error};
use crate::change::{BuildChange, OpenMpRequest};
use crate::record::BuildDescription;
use crate::system::{About, BuildSystem};

const LISTS: &str = "CMakeLists.txt";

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
        let commands = syntax::parse(&fs::read(folder.join(LISTS)).unwrap_or_default());
        !commands.iter().any(|command| command.name == "project")
    }

    fn is_output(&self, folder: &Path) -> bool {
        folder.ends_with("CMakeFiles")
            || folder.join(CACHE).exists() && !folder.join(LISTS).exists()
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let (setup, reply) = configure_best(folder, builder)?;
        let programs = |setup: &Setup, reply: &Reply| programs(setup, reply, folder);
        let (setup, reply) = match has_wanted(&programs(&setup, &reply), builder) {
            true => (setup, reply),
            false => {
                with_more_programs(&setup, folder, builder, &programs)?.unwrap_or((setup, reply))
            }
        };
        let name = reply.build.file_name().unwrap_or_default();
        BuildFolder::write(&choice_file(folder, builder)?, name.as_encoded_bytes())?;
        Ok(programs(&setup, &reply))
    }

    /// With presets, the defaults count only if they are what is built.
    fn describe(&self, folder: &Path, builder: &mut Builder) -> Result<Option<BuildDescription>> {
        let built = chosen_reply(folder, builder)?;
        let mut all = record::describe(&built, folder);
        all.build_files.extend(setups::files(folder));
        all.build_files.extend(absent_files(folder, &SavedFiles(None)));
        let mut others = setups::find(folder, builder)?;
        if others.iter().any(|setup| setup.origin == Origin::Preset) {
            others.retain(|setup| setup.origin != Origin::Defaults);
        }
        // The user is likeliest to build in a way that they have built in before.
        others.sort_by_key(|setup| setup.origin != Origin::UsersFolder);
        for setup in others.iter().take(MOST_SETUPS) {
            if folder_of(setup, folder, builder)? != built.build
                && let Ok(reply) = try_to_configure(setup, folder, builder)?
            {
                merge(&mut all, record::describe(&reply, folder));
            }
        }
        all.record.may_assert = others.iter().all(|setup| setup.origin == Origin::Defaults);
        if others.len() > MOST_SETUPS || setups::has_too_many_presets(folder, builder) {
            all.record.admit_more_setups();
        }
        Ok(Some(all))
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
        let reply = chosen_reply(folder, builder)?;
        let (_, targets) = reply.optimised();
        // A project may put them among its sources, where the user's own would pass for up to date.
        for artifact in targets.iter().flat_map(|target| &target.artifacts) {
            builder.view()?.hide(&reply.build.join(&artifact.path))?;
        }
        let modules = targets.iter().filter(|target| target.r#type == "MODULE_LIBRARY");
        let mut command = Command::new("cmake");
        command.args(&target.selection).args(modules.map(|module| &module.name));
        builder.step(command, CURE)?;
        let program = target.program;
        let executable = builder.view()?.locate(&program.executable).unwrap_or(program.executable);
        Ok(BuiltProgram { executable, ..program })
    }

    fn openmp_edits(&self, request: &OpenMpRequest) -> Vec<BuildChange> {
        openmp::edits(request)
    }
}

/// It names the build folder that the programs were last listed from.
fn choice_file(project: &Path, builder: &Builder) -> Result<PathBuf> {
    Ok(BuildFolder::parent("cmake", project, builder)?.join("chosen"))
}

fn chosen_reply(project: &Path, builder: &Builder) -> Result<Reply> {
    let file = choice_file(project, builder)?;
    Reply::read(&file.with_file_name(fs::read_to_string(&file).map_err(files_error(&file))?))
}

fn programs(setup: &Setup, reply: &Reply, project: &Path) -> Vec<BuildTarget> {
    let (configuration, targets) = reply.optimised();
    let jobs = std::thread::available_parallelism().map_or(1, usize::from).to_string();
    let mut build = vec!["-E".to_owned(), "env".to_owned()];
    build.extend(setup.environment.iter().map(|it| format!("{}={}", it.name, it.value)));
    let folder = reply.build.to_string_lossy();
    build.extend(["cmake", "--build", &folder, "--parallel", &jobs].map(str::to_owned));
    if reply.configurations.len() > 1 {
        build.extend(["--config", configuration].map(str::to_owned));
    }
    let programs = targets.iter().filter(|it| it.r#type == "EXECUTABLE").filter_map(|target| {
        let executable = outside_copy(&reply.build.join(&target.artifacts.first()?.path));
        let program = BuiltProgram::named(&target.name, executable);
        let mut sources = target.sources.iter().map(|source| reply.source_path(&source.path));
        Some(BuildTarget {
            name: target.name.clone(),
            kind: "CMake target",
            is_default: is_main_program(&target.name, &target.paths.source),
            source: sources.find(|source| !source.starts_with(&reply.build)),
            selection: [&build[..], &["--target".into(), target.name.clone()]].concat(),
            program: BuiltProgram { directory: Some(project.to_owned()), ..program },
        })
    });
    programs.collect()
}
