//! A build folder of ours, which must behave as a new one would.
//!
//! A tool remembers each option's first value, and so would miss that a build file has a new
//! default. The folder therefore has a stamp of all that it was configured with.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_host::{remove_tree, replace_entry};
use looplens_source::ContentHash;
use serde::{Deserialize, Serialize};

use crate::build::{Builder, DEBUG_FLAGS, Result, files_error};
use crate::record::BuildState;
use crate::record::environment::ALWAYS_READ;

const STAMP: &str = "looplens-stamp.json";
const FLAGS: &str = "looplens-flags-";

pub struct BuildFolder {
    pub path: PathBuf,
    command: ContentHash,
    /// It was configured before, and a build file has changed since or that run has failed.
    pub is_outdated: bool,
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    command: ContentHash,
    /// `None` while the tool runs.
    files: Option<Vec<(PathBuf, Option<ContentHash>)>>,
}

impl BuildFolder {
    /// Where the folders of one tool for one project are.
    pub fn parent(tool: &str, project: &Path, builder: &Builder) -> Result<PathBuf> {
        let parent = builder.folder_for(tool, project)?;
        // A repository can ship `.looplens/`, and what a link there leads to is not ours.
        if parent.is_symlink() {
            remove_tree(&parent);
        }
        Ok(parent)
    }

    /// Empties the folder if it was configured in another way. `command` stands for that way.
    pub fn open(path: PathBuf, command: &str, builder: &mut Builder) -> Result<Self> {
        // The tools read these only when they first configure a folder.
        let is_read = |name: &str| {
            ALWAYS_READ.contains(&name) || name == "PATH" || name.starts_with("CMAKE_")
        };
        let variables = std::env::vars_os().filter(|(name, _)| is_read(&name.to_string_lossy()));
        let variables = std::collections::BTreeMap::from_iter(variables);
        let command = ContentHash::of(format!("{:?}", (&path, command, variables)).as_bytes());
        let stamp = fs::read(path.join(STAMP)).ok().filter(|_| !path.is_symlink());
        let stamp = stamp.and_then(|bytes| serde_json::from_slice::<Stamp>(&bytes).ok());
        let is_outdated = match stamp.filter(|stamp| stamp.command == command) {
            Some(Stamp { files: Some(files), .. }) => {
                hashes(files.iter().map(|(file, _)| file), builder)? != files
            }
            Some(_) => true,
            None => {
                remove_tree(&path);
                false
            }
        };
        let folder = Self { path, command, is_outdated };
        folder.stamp(None).map(|()| folder)
    }

    /// Says that the tool has succeeded, and which files it has read.
    pub fn configured_from(&self, files: &[PathBuf], builder: &mut Builder) -> Result<()> {
        self.stamp(Some(hashes(files, builder)?))
    }

    fn stamp(&self, files: Option<Vec<(PathBuf, Option<ContentHash>)>>) -> Result<()> {
        let stamp = serde_json::to_vec(&Stamp { command: self.command, files });
        Self::write(&self.path.join(STAMP), &stamp.unwrap_or_default())
    }

    pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)
            .and_then(|()| replace_entry(path, bytes))
            .map_err(files_error(path))
    }

    /// One word that gives a compiler `first`, our flags for sampling, and the user's `cflags`.
    /// Other flags make another word, so that the build tool compiles again.
    pub fn flags_word(folder: &Path, first: &[&str], builder: &Builder) -> Result<String> {
        let options = builder.options();
        let ours = first.iter().chain(&DEBUG_FLAGS).filter(|_| !options.is_plain).copied();
        let line =
            |flag: &str| format!("\"{}\"\n", flag.replace('\\', "\\\\").replace('"', "\\\""));
        let text: String =
            ours.chain(options.cflags.iter().map(String::as_str)).map(line).collect();
        let path = folder.join(format!("{FLAGS}{}", ContentHash::of(text.as_bytes())));
        Self::write(&path, text.as_bytes())?;
        Ok(format!("@{}", path.display()))
    }

    pub fn is_flags_word(word: &str) -> bool {
        word.starts_with('@') && word.contains(FLAGS)
    }
}

fn hashes<'a>(
    files: impl IntoIterator<Item = &'a PathBuf>,
    builder: &mut Builder,
) -> Result<Vec<(PathBuf, Option<ContentHash>)>> {
    let view = builder.view()?;
    let hash = |file: &Path| Some(BuildState::hash_of(&fs::read(view.locate(file)?).ok()?));
    Ok(files.into_iter().map(|file| (file.clone(), hash(file))).collect())
}
