//! Runs `meson setup` in a folder of ours, with the options of the user's own build folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::remove_tree;
use looplens_source::ContentHash;

use super::introspection;
use crate::build::{Builder, Result};
use crate::systems::configuring::{BuildFolder, in_build_folders};

pub const CURE: &str = "Mend the error. If the project needs Meson options, give them as \
    `build-args` in looplens.toml";
/// Where Meson keeps the options that a build folder was given.
pub const GIVEN_OPTIONS: &str = "meson-private/cmd_line.txt";

/// That file in each of the user's build folders for the project, the newest first.
pub fn users_option_files(project: &Path) -> Vec<PathBuf> {
    let mut files = in_build_folders(project, GIVEN_OPTIONS);
    files.retain(|file| {
        let source = file.ancestors().nth(2).and_then(introspection::source_folder);
        source.is_some_and(|source| source == project)
    });
    files
}

/// The arguments that give the options in such a file.
pub fn arguments_in(file: &Path) -> Vec<String> {
    let (text, mut arguments) = (fs::read_to_string(file).unwrap_or_default(), Vec::new());
    for (name, value) in text.lines().filter_map(|line| line.split_once(" = ")) {
        match name {
            "cross_file" | "native_file" => {
                let files = value.split('\'').skip(1).step_by(2);
                arguments.extend(files.map(|file| format!("--{}={file}", name.replace('_', "-"))));
            }
            "backend" => {}
            _ => arguments.push(format!("-D{name}={value}")),
        }
    }
    // The folder also keeps each default that the project's options had when it was set up.
    let options = file.ancestors().nth(2).and_then(|folder| introspection::options(folder).ok());
    let own = options.iter().flatten().filter(|it| it.section == "user" && !it.name.contains(':'));
    arguments.extend(own.filter_map(|it| Some(format!("-D{}={}", it.name, it.text()?))));
    arguments
}

/// What `build-args` set wins, and Meson refuses an option that comes in both spellings.
pub fn with_build_args(mut arguments: Vec<String>, builder: &Builder) -> Vec<String> {
    let name = |it: &str| {
        let name = it.strip_prefix("-D").unwrap_or(it).trim_start_matches('-');
        name.split('=').next().unwrap_or(name).replace('-', "_")
    };
    let given = &builder.options().arguments;
    arguments.retain(|own| given.iter().all(|other| name(other) != name(own)));
    [arguments, given.clone()].concat()
}

/// Returns the build folder.
pub fn set_up(project: &Path, arguments: &[String], builder: &mut Builder) -> Result<PathBuf> {
    let way = format!("{:?}", (project, arguments));
    let name = ContentHash::of(way.as_bytes()).to_string();
    let path = BuildFolder::parent("meson", project, builder)?.join(name);
    let folder = BuildFolder::open(path, &way, builder)?;
    let private = folder.path.join("meson-private");
    if folder.is_outdated {
        remove_tree(&private);
    }
    let mut command = Command::new("meson");
    command.current_dir(project).arg("setup").args(private.exists().then_some("--reconfigure"));
    command.args(arguments).arg(&folder.path).arg(project);
    builder.step(command, CURE)?;
    folder.configured_from(&introspection::build_files(&folder.path)?, builder)?;
    Ok(folder.path)
}
