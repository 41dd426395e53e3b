//! What CMake and Meson have in common: each is configured into a build folder of ours, and has
//! build files that are programs.

mod edited;
mod folder;
#[cfg(test)]
pub mod testing;
mod unity;

use std::fs;
use std::path::{Path, PathBuf};

use looplens_host::outside_copy;
use serde::de::DeserializeOwned;

pub use self::edited::{
    Edited, build_files_around, changed_macros, is_about_openmp, may_change_results,
    record_shows_off,
};
pub use self::folder::BuildFolder;
pub use self::unity::steps_of_unity_file;
use crate::build::{BuildError, BuildTarget, Builder, Result, files_error, is_named_like_a_test};
use crate::record::{BuildDescription, CompileStep, LinkStep};

/// The most ways to configure one project that a record covers.
pub const MOST_SETUPS: usize = 6;

/// What the names of options that add programs contain. Tests come last, as they often need more.
pub const PROGRAM_OPTIONS: [&[&str]; 3] = [
    &["EXAMPLE", "SAMPLE", "DEMO", "TOOL", "APP", "PROGRAM", "CLI", "EXE", "UTIL", "BIN"],
    &["BENCH", "PERF"],
    &["TEST"],
];

/// Whether a word of the option's name starts with one of `kinds`, and the name does not negate it.
pub fn is_option_for(name: &str, kinds: &[&str]) -> bool {
    let name = name.to_uppercase();
    let has = |test: &dyn Fn(&str) -> bool| name.split(['_', '-']).any(test);
    has(&|word| kinds.iter().any(|kind| word.starts_with(kind)))
        && !has(&|word| ["NO", "DISABLE", "SKIP", "WITHOUT", "INSTALL"].contains(&word))
}

/// The program that the job wants is among these, or any is if it names none.
pub fn has_wanted(programs: &[BuildTarget], builder: &Builder) -> bool {
    programs.iter().any(|it| builder.wanted_program().is_none_or(|name| name == it.name))
}

/// `folder` is where the target is defined, within the project.
pub fn is_main_program(name: &str, folder: &Path) -> bool {
    let is_aside = |part: &std::ffi::OsStr| {
        let part = part.to_string_lossy().to_lowercase();
        is_named_like_a_test(&part) || ["_deps", "subprojects", "third_party"].contains(&&*part)
    };
    !is_named_like_a_test(name) && !folder.iter().any(is_aside)
}

/// The files called `name` in the usual places of the user's own build folders, the newest first.
pub fn in_build_folders(project: &Path, name: &str) -> Vec<PathBuf> {
    let inside = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        Vec::from_iter(entries.map(|entry| entry.path()))
    };
    let parents = ["", "build", "out", "out/build"].map(|parent| project.join(parent));
    let folders = parents.iter().flat_map(|parent| inside(parent)).chain([project.to_owned()]);
    let dated = folders.map(|folder| folder.join(name)).filter_map(|file| {
        let date = file.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?;
        Some((date, file))
    });
    let mut dated = Vec::from_iter(dated);
    dated.sort();
    dated.into_iter().rev().map(|(_, file)| file).collect()
}

pub fn read_json<T: DeserializeOwned>(tool: &'static str, path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).map_err(files_error(path))?)
        .map_err(|cause| BuildError::Description { tool, cause })
}

/// `None` if the tool has failed. Other errors, such as the user's cancelling, still end the job.
pub fn unless_failed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(BuildError::Failed { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// A command's word with the user's path, where an unconfined build has that of its copy.
pub fn with_users_path(word: &str) -> String {
    let (option, path) = word.split_at(word.find('/').unwrap_or(word.len()));
    format!("{option}{}", outside_copy(path.as_ref()).display())
}

/// Adds what another way to configure the project does, unless it does all as one before it.
pub fn merge(all: &mut BuildDescription, mut more: BuildDescription) {
    all.build_files.append(&mut more.build_files);
    let known = &mut all.record;
    let same_compile = |a: &CompileStep| known.compiles.iter().any(|b| a == b);
    let same_link =
        |a: &LinkStep| known.links.iter().any(|b| (&a.target, &a.words) == (&b.target, &b.words));
    if more.record.compiles.iter().all(same_compile) && more.record.links.iter().all(same_link) {
        return;
    }
    known.append(more.record);
}
