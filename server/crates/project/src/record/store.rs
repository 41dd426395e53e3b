//! Keeps the records of a project in `.looplens/`, each under the build files' contents.
//!
//! A record holds while those files are as they were. So one that an edit has voided holds again
//! after an undo, and one that was made to prove an edit holds once that edit is written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use looplens_host::{remove_tree, replace_entry};
use looplens_source::{ContentHash, FileEdit, apply_edits};
use serde::{Deserialize, Serialize};

use super::BuildRecord;
use crate::files::FileReader;

const INDEX: &str = "builds.json";
const FOLDER: &str = "builds";
const RECORD: &str = "record.json";
const VERSION: u32 = 1;
const MOST_KEPT: usize = 16;

/// The answers that builds have given, the newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct BuildIndex {
    version: u32,
    entries: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    state: BuildState,
    /// Why the build failed, in which case it has no record.
    failure: Option<String>,
}

/// A project, with the hash of each of its build files. One that is absent has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildState {
    pub project: PathBuf,
    pub system: String,
    pub files: BTreeMap<PathBuf, Option<ContentHash>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The file of the [`BuildRecord`].
    Record(PathBuf),
    Failed(String),
}

impl BuildState {
    /// The folder for its record, and for the headers that its build has generated.
    /// `own` is `.looplens/`.
    pub fn folder(&self, own: &Path) -> PathBuf {
        let text = serde_json::to_vec(self).unwrap_or_default();
        own.join(FOLDER).join(ContentHash::of(&text).to_string())
    }

    /// The index is a cache, so one that cannot be read is begun again.
    pub fn save(self, own: &Path, answer: Result<&BuildRecord, String>) -> io::Result<()> {
        let folder = self.folder(own);
        if let Ok(record) = answer {
            // A repository can ship `.looplens/`, and what a link there leads to is not ours.
            let links = folder.ancestors().take(2).filter(|it| it.is_symlink());
            links.for_each(remove_tree);
            fs::create_dir_all(&folder)?;
            replace_entry(&folder.join(RECORD), &serde_json::to_vec(record)?)?;
        }
        let path = own.join(INDEX);
        let mut entries = BuildIndex::parse(&fs::read(&path).unwrap_or_default()).entries;
        entries.retain(|entry| entry.state != self);
        entries.insert(0, Entry { state: self, failure: answer.err() });
        for old in entries.split_off(entries.len().min(MOST_KEPT)) {
            remove_tree(&old.state.folder(own));
        }
        replace_entry(&path, &serde_json::to_vec(&BuildIndex { version: VERSION, entries })?)
    }

    fn holds(&self, files: &dyn FileReader, edits: &[FileEdit]) -> bool {
        self.files.iter().all(|(path, hash)| {
            let now = match edits.iter().find(|it| it.source.path() == path) {
                Some(FileEdit { source, edits }) => {
                    apply_edits(source.bytes(), edits).ok().map(|it| ContentHash::of(&it))
                }
                None => files.read(path).ok().map(|source| source.hash()),
            };
            now == *hash
        })
    }
}

impl BuildIndex {
    /// Where the index lies, for a job whose root is `folder`.
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join(".looplens").join(INDEX)
    }

    /// One that is damaged, or of a later version, is empty.
    pub fn parse(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes)
            .ok()
            .filter(|it: &Self| it.version == VERSION)
            .unwrap_or_default()
    }

    /// The answers that hold once the edits are made, each with its state. `path` is the index's own.
    pub fn answers<'a>(
        &'a self,
        path: &'a Path,
        files: &'a dyn FileReader,
        edits: &'a [FileEdit],
    ) -> impl Iterator<Item = (&'a BuildState, Answer)> {
        let own = path.parent().unwrap_or(path);
        let holding = self.entries.iter().filter(|entry| entry.state.holds(files, edits));
        holding.map(|Entry { state, failure }| {
            let record = || Answer::Record(state.folder(own).join(RECORD));
            (state, failure.clone().map_or_else(record, Answer::Failed))
        })
    }
}
