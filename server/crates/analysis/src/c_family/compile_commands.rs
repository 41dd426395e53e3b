//! A file's compiler flags: from `compile_commands.json`, then `looplens.toml`, then the settings.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_host::Flags;
use looplens_source::Language;
use serde::Deserialize;

use super::build_file;
use super::project::Project;
use crate::error::Error;
use crate::files::{Inputs, MAX_DATA_BYTES, read_saved, split_words};
use crate::lowered::{FlagGroup, FlagOrigin};

const FILE_NAME: &str = "compile_commands.json";

pub struct Database(Vec<Entry>);

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    #[serde(default)]
    command: String,
}

/// With the flags come the words that they were read from. A database that cannot be used leaves a note.
pub fn flags(
    project: &Project,
    language: Language,
    notes: &mut Vec<String>,
) -> (Flags, Vec<FlagGroup>) {
    let (mut flags, mut groups) = (Flags::default(), Vec::new());
    if let Some(path) = locate(project) {
        match command_in(&path, project, language) {
            Ok(command) => groups.extend(command),
            Err(why) => notes.push(format!("{why}. Its flags were not used.")),
        }
    } else {
        for file in build_file::around(project) {
            let lines = file.bytes().split(|byte| *byte == b'\n');
            let code = lines.filter_map(|line| line.split(|byte| *byte == b'#').next());
            code.for_each(|code| flags.semantics.weaken_by(code));
        }
    }
    let Project { config, inputs, root, .. } = project;
    for (origin, words, folder) in [
        (FlagOrigin::Config, &config.cflags, config.folder.as_deref().unwrap_or(root)),
        (FlagOrigin::Settings, &inputs.settings.cflags, inputs.files.root()),
    ] {
        let group = FlagGroup { origin, words: words.clone() };
        groups.extend((!words.is_empty()).then(|| (group, folder.to_owned())));
    }
    groups.iter().for_each(|(group, folder)| flags.extend(&group.words, folder));
    (flags, groups.into_iter().map(|(group, _)| group).collect())
}

/// The file's command in the database at `path`, and the folder that its paths count from.
/// A header or a new file borrows that of the nearest file, preferably of its own name.
fn command_in(
    path: &Path,
    project: &Project,
    language: Language,
) -> Result<Option<(FlagGroup, PathBuf)>, String> {
    let read = |inputs: &Inputs| Database::read(inputs, path);
    let database =
        (project.caches.databases.get_or_compute(project.inputs, &path.to_owned(), read))
            .map_err(|error| error.to_string())?;
    let likeness = |entry: &&Entry| {
        let same_stem = entry.file.file_stem() == project.file.file_stem();
        (project.nearness(&entry.file), same_stem, Language::of(&entry.file) == Some(language))
    };
    let Some(entry) = database.0.iter().rev().max_by_key(likeness) else { return Ok(None) };
    let words = entry.arguments.clone().map_or_else(|| split_words(&entry.command), Ok);
    let words = words.map_err(|why| {
        format!("In {}, the command for {} is wrong: {why}", path.display(), entry.file.display())
    })?;
    let origin = FlagOrigin::Database { path: path.to_owned(), file: entry.file.clone() };
    Ok(Some((FlagGroup { origin, words }, entry.directory.clone())))
}

/// The database that the configuration names, or the nearest in a folder or in its build folders.
fn locate(project: &Project) -> Option<PathBuf> {
    if let (Some(folder), Some(path)) = (&project.config.folder, &project.config.compile_commands) {
        let path = folder.join(path);
        return Some(if path.is_dir() { path.join(FILE_NAME) } else { path });
    }
    let places = project.folders().flat_map(|folder| {
        [folder.to_owned(), folder.join("build")].into_iter().chain(other_build_folders(folder))
    });
    let by_survey = project.folders().map(|folder| folder.join(".looplens/build/cmake"));
    places
        .chain(by_survey)
        .map(|folder| folder.join(FILE_NAME))
        .find(|path| project.inputs.watch(path))
}

fn other_build_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let beside = entries(folder).filter(|it| it.file_name().to_string_lossy().contains("build"));
    let mut folders: Vec<_> =
        beside.chain(entries(&folder.join("build"))).map(|it| it.path()).collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    folders
}

impl Database {
    fn read(inputs: &Inputs, path: &Path) -> Result<Self, Error> {
        inputs.watch(path);
        let bytes = read_saved(path, MAX_DATA_BYTES)?;
        let json = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
        let mut entries: Vec<Entry> = serde_json::from_slice(json).map_err(|cause| {
            Error::InvalidConfig { path: path.to_owned(), cause: cause.to_string() }
        })?;
        for entry in &mut entries {
            entry.directory = path.with_file_name("").join(&entry.directory);
            entry.file = inputs.files.resolve(&entry.directory.join(&entry.file));
        }
        Ok(Self(entries))
    }
}
