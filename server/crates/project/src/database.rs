//! A compile database: the command that compiles each file of a project.

use std::path::{Path, PathBuf};

use looplens_host::split_command;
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
            entry.directory = path.with_file_name("").join(with_slashes(&entry.directory));
            entry.file = resolve(&entry.directory.join(with_slashes(&entry.file)));
        }
        Ok(Self(entries))
    }

    /// A file that several targets compile has an entry for each.
    pub(crate) fn entries_of<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Entry> {
        self.0.iter().filter(move |entry| entry.file == file)
    }

    /// The first of the entries whose file ranks highest.
    pub(crate) fn best_entry<Rank: Ord>(&self, rank: impl Fn(&Path) -> Rank) -> Option<&Entry> {
        self.0.iter().rev().max_by_key(|entry| rank(&entry.file))
    }
}

impl Entry {
    /// `None` if the command leaves a quotation open.
    pub fn words(&self) -> Option<Vec<String>> {
        self.arguments.clone().or_else(|| split_command(&self.command))
    }
}

/// A database that was written on Windows has backslashes.
fn with_slashes(path: &Path) -> PathBuf {
    path.to_string_lossy().replace('\\', "/").into()
}

#[cfg(test)]
mod tests {
    use looplens_source::without_dots;

    use super::*;

    #[test]
    fn a_file_has_all_its_entries_however_they_spell_its_path() {
        let json = br#"[
            {"directory": "/p", "file": "src/a.c", "command": "cc -DONE"},
            {"directory": "/p", "file": "src/b.c", "command": "cc -DOTHER"},
            {"directory": "out", "file": "..\\src\\a.c", "command": "cl /I..\\inc"}
        ]"#;
        let database = CompileDatabase::parse("/p/db.json".as_ref(), json, without_dots).unwrap();
        let commands = database.entries_of("/p/src/a.c".as_ref()).flat_map(Entry::words);
        assert_eq!(Vec::from_iter(commands), [["cc", "-DONE"], ["cl", "/I..\\inc"]]);
    }
}
