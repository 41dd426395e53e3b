//! A compile database: the command that compiles each file of a project.

use std::path::{Path, PathBuf};

use serde::Deserialize;

pub struct CompileDatabase(Vec<Entry>);

#[derive(Deserialize)]
pub(crate) struct Entry {
    pub directory: PathBuf,
    pub file: PathBuf,
    arguments: Option<Vec<String>>,
    #[serde(default)]
    command: String,
}

impl CompileDatabase {
    pub(crate) const FILE_NAME: &str = "compile_commands.json";

    /// `resolve` gives the one path by which the caller knows a file.
    pub fn parse(
        path: &Path,
        bytes: &[u8],
        resolve: impl Fn(&Path) -> PathBuf,
    ) -> serde_json::Result<Self> {
        let json = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let mut entries: Vec<Entry> = serde_json::from_slice(json)?;
        for entry in &mut entries {
            entry.directory = path.with_file_name("").join(&entry.directory);
            entry.file = resolve(&entry.directory.join(&entry.file));
        }
        Ok(Self(entries))
    }

    /// The first of the entries whose file ranks highest.
    pub(crate) fn best_entry<Rank: Ord>(&self, rank: impl Fn(&Path) -> Rank) -> Option<&Entry> {
        self.0.iter().rev().max_by_key(|entry| rank(&entry.file))
    }
}

impl Entry {
    /// `None` if the command leaves a quotation open.
    pub fn words(&self) -> Option<Vec<String>> {
        self.arguments.clone().or_else(|| shlex::split(&self.command))
    }
}
