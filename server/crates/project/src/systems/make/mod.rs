//! Make projects. A Makefile fixes its own flags, so scripts ahead of the compilers on `PATH` add
//! ours. Its programs are those that it writes.

mod openmp;
mod pinned;
mod syntax;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use looplens_host::is_program;
use looplens_source::{Language, is_translation_unit};

use self::pinned::PinnedCompiler;
use crate::build::wrappers::{prepend, step_with_journal};
use crate::build::{
    BuildCache, BuildTarget, Builder, BuiltProgram, IN_TREE_REBUILD, Result, files_error,
    is_named_like_a_test,
};
use crate::change::{BuildChange, OpenMpRequest};
use crate::journal;
use crate::record::BuildDescription;
use crate::system::{About, BuildSystem};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const CURE: &str = "Mend the error. If a plain `make` will not do, give its goal and variables as \
    `build-args` in looplens.toml, or your own `build` and `run` commands";

pub struct Make;

impl BuildSystem for Make {
    fn about(&self) -> About {
        About {
            name: "Make",
            build_files: &MAKEFILES,
            languages: &[Language::C, Language::Cpp],
            tool: "make",
            how_to_install: "Install make, to build Make and CMake projects.",
            ..About::default()
        }
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        if builder.is_up_to_date() {
            return written_programs(folder, builder);
        }
        if !builder.is_for_change() {
            builder.view()?.force_rebuild(IN_TREE_REBUILD);
            builder.view()?.copy_if_unconfined(&[folder.to_owned()]);
        }
        make(folder, None, builder)?;
        // A rule that names no source finds the user's own program good enough.
        if written_programs(folder, builder)?.is_empty() {
            make(folder, Some("--always-make"), builder)?;
        }
        if !builder.is_for_change() {
            remove_generated_sources(builder)?;
        }
        written_programs(folder, builder)
    }

    fn describe(&self, folder: &Path, builder: &mut Builder) -> Result<Option<BuildDescription>> {
        Ok(Some(journal::describe(builder.view()?, MAKEFILES.map(|name| folder.join(name)))))
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::InTree { command: "make" }
    }

    /// All were built in order to list them.
    fn build(&self, _: &Path, target: BuildTarget, _: &mut Builder) -> Result<BuiltProgram> {
        Ok(target.program)
    }

    fn openmp_edits(&self, OpenMpRequest { file, .. }: &OpenMpRequest) -> Vec<BuildChange> {
        Vec::from_iter(file.build_files(&MAKEFILES).iter().find_map(|it| openmp::add(it, file)))
    }
}

fn make(folder: &Path, option: Option<&str>, builder: &mut Builder) -> Result<()> {
    let view = builder.view()?;
    let makefile =
        MAKEFILES.iter().find_map(|name| fs::read(view.locate(&folder.join(name))?).ok());
    let pinned =
        PinnedCompiler::in_makefile(&String::from_utf8_lossy(&makefile.unwrap_or_default()));
    let scripts = Vec::from_iter(pinned.iter().map(PinnedCompiler::script));
    let mut command = Command::new("make");
    builder.wrap_compilers(&mut command, &builder.folder_for("make", folder)?, &scripts)?;
    command.args(option).args(pinned.iter().map(PinnedCompiler::argument));
    command.args(&builder.options().arguments).current_dir(folder);
    step_with_journal(builder, command, CURE)
}

/// They would stay inside the project, where a makefile that uses `find` would compile them twice.
fn remove_generated_sources(builder: &mut Builder) -> Result<()> {
    let written = builder.view()?.changes().written;
    let mut sources = written.iter().map(|(_, real)| real).filter(|it| is_translation_unit(it));
    sources.try_for_each(|file| fs::remove_file(file).map_err(files_error(file)))
}

fn written_programs(folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
    let file_name = |file: &Path| file.file_name().unwrap_or_default().display().to_string();
    let files =
        builder.view()?.changes().written.into_iter().filter(|(_, real)| !real.is_symlink());
    let (programs, others): (Vec<_>, Vec<_>) = files.partition(|(_, real)| is_program(real));
    let libraries = others.iter().map(|(_, real)| real).filter(|it| file_name(it).contains(".so"));
    let folders: BTreeSet<_> = libraries.filter_map(|library| library.parent()).collect();
    let environment = vec![("LD_LIBRARY_PATH".into(), prepend(folders, "LD_LIBRARY_PATH"))];
    // One elsewhere is then a copy that it installs, or a tool that it needs.
    let has_own = programs.iter().any(|(path, _)| path.starts_with(folder));
    let described = programs.into_iter().map(|(path, real)| {
        let inside = path.strip_prefix(folder).ok();
        let name = inside.map_or(file_name(&real), |it| it.display().to_string());
        let program = BuiltProgram {
            environment: environment.clone(),
            directory: Some(folder.to_owned()),
            spares_directory: true,
            ..BuiltProgram::named(&name, real)
        };
        let is_default = !is_named_like_a_test(&name) && (inside.is_some() || !has_own);
        BuildTarget { name, kind: "Make program", is_default, program, ..BuildTarget::default() }
    });
    let mut described: Vec<_> = described.collect();
    described.sort_by_key(|target| !target.is_default);
    let mut names = BTreeSet::new();
    described.retain(|target| names.insert(target.name.clone()));
    Ok(described)
}
