//! Make projects. A makefile fixes its own flags, so scripts ahead of the compilers on `PATH` add
//! ours. Its programs are those that it writes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use looplens_source::is_translation_unit;

use super::wrappers::{self, Pinned, prepend};
use super::{BuildError, Builder, Built, Program, cmake, files_error};
use crate::Afresh;
use crate::symbols::Binary;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const CURE: &str = "Mend the error. If a plain `make` will not do, give its goal and variables as \
    `build-args` in looplens.toml, or your own `build` and `run` commands";

pub fn programs(builder: &mut Builder, folder: &Path) -> Result<Vec<(Program, Built)>, BuildError> {
    if !builder.is_up_to_date {
        if builder.scratch.is_none() {
            builder.view()?.start_afresh(Afresh::OldObjects);
            builder.view()?.copy_if_unconfined(&[folder.to_owned()]);
        }
        make(builder, folder, None)?;
        // A rule that names no source finds the user's own program good enough.
        if built_programs(builder, folder)?.is_empty() {
            make(builder, folder, Some("--always-make"))?;
        }
        if builder.scratch.is_none() {
            remove_generated_sources(builder)?;
        }
    }
    built_programs(builder, folder)
}

fn make(builder: &mut Builder, folder: &Path, option: Option<&str>) -> Result<(), BuildError> {
    let view = builder.view()?;
    let makefile =
        MAKEFILES.iter().find_map(|name| fs::read(view.locate(&folder.join(name))?).ok());
    let pinned = Pinned::in_makefile(&String::from_utf8_lossy(&makefile.unwrap_or_default()));
    let bin = builder.folder_for_wrappers(builder.folder_for("make", folder)?)?;
    let mut command = Command::new("make");
    command.env("PATH", wrappers::for_c(&bin, &builder.cflags, &pinned)?);
    command.args(option).args(pinned.iter().map(Pinned::argument));
    command.args(&builder.arguments).current_dir(folder);
    builder.step(command, CURE)
}

/// They would stay inside the project, where a makefile that uses `find` would compile them twice.
fn remove_generated_sources(builder: &mut Builder) -> Result<(), BuildError> {
    let written = builder.view()?.changes().written;
    let mut sources = written.iter().map(|(_, real)| real).filter(|it| is_translation_unit(it));
    sources.try_for_each(|file| fs::remove_file(file).map_err(files_error(file)))
}

fn built_programs(
    builder: &mut Builder,
    folder: &Path,
) -> Result<Vec<(Program, Built)>, BuildError> {
    let files =
        builder.view()?.changes().written.into_iter().filter(|(_, real)| !real.is_symlink());
    let binaries = files.map(|(path, real)| (path, Binary::open(&real)));
    let (programs, others): (Vec<_>, Vec<_>) = binaries.partition(|(_, it)| it.is_program());
    let libraries = others.iter().filter(|(_, binary)| binary.name().contains(".so"));
    let folders: BTreeSet<_> = libraries.filter_map(|(_, library)| library.path.parent()).collect();
    let environment = vec![("LD_LIBRARY_PATH", prepend(folders, "LD_LIBRARY_PATH"))];
    // One elsewhere is then a copy that it installs, or a tool that it needs.
    let has_own = programs.iter().any(|(path, _)| path.starts_with(folder));
    let described = programs.into_iter().map(|(path, binary)| {
        let inside = path.strip_prefix(folder).ok();
        let name = inside.map_or(binary.name(), |it| it.display().to_string());
        let program = Program {
            is_default: !cmake::is_test(&name) && (inside.is_some() || !has_own),
            name,
            kind: "Make program",
            source: None,
        };
        let built = Built {
            executable: binary.path,
            environment: environment.clone(),
            directory: Some(folder.to_owned()),
            spares_directory: true,
            ..Built::default()
        };
        (program, built)
    });
    let mut described: Vec<_> = described.collect();
    described.sort_by_key(|(program, _)| !program.is_default);
    let mut names = BTreeSet::new();
    described.retain(|(program, _)| names.insert(program.name.clone()));
    Ok(described)
}
