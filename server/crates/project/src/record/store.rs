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

use super::{BuildRecord, environment};
use crate::files::FileReader;

const INDEX: &str = "builds.json";
const FOLDER: &str = "builds";
const RECORD: &str = "record.json";
const VERSION: u32 = 1;
/// Besides those that hold for the files as they are saved.
const MOST_KEPT: usize = 24;
const MOST_BYTES: u64 = 512 << 20;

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
/// A path with a `*` stands for the names of the files that fit it.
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
    /// The hash of a build file. An editor's text may differ from the saved one in its line ends,
    /// its byte order mark and its encoding, so those do not count. What it may read of the
    /// environment does.
    pub fn hash_of(text: &[u8]) -> ContentHash {
        let counted = text.iter().copied().filter(|byte| byte.is_ascii() && *byte != b'\r');
        ContentHash::of(&Vec::from_iter(counted.chain(environment::read_by(text))))
    }

    /// The hash of the names that fit, if the path is a pattern and any does.
    pub(crate) fn hash_of_matches(path: &Path) -> Option<ContentHash> {
        let parts = path.to_str().filter(|it| it.contains('*'))?.split('*');
        let pattern = Vec::from_iter(parts.map(glob::Pattern::escape)).join("*");
        let found = glob::glob(&pattern.replace("**", "*")).ok()?.flatten();
        let shown = found
            .filter(|it| !it.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".")));
        let names = String::from_iter(shown.map(|it| format!("{}\n", it.display())));
        (!names.is_empty()).then(|| ContentHash::of(names.as_bytes()))
    }

    /// The folder for its record, and for the headers that its build has generated.
    /// `own` is `.looplens/`.
    pub fn folder(&self, own: &Path) -> PathBuf {
        let text = serde_json::to_vec(self).unwrap_or_default();
        own.join(FOLDER).join(ContentHash::of(&text).to_string())
    }

    /// A repository can ship `.looplens/`, and what a link there leads to is not ours.
    pub(crate) fn make_folder(&self, own: &Path) -> io::Result<PathBuf> {
        let folder = self.folder(own);
        [&own.join(FOLDER), &folder]
            .into_iter()
            .filter(|it| it.is_symlink())
            .for_each(|it| remove_tree(it));
        fs::create_dir_all(&folder).map(|()| folder)
    }

    /// The index is a cache, so one that cannot be read is begun again.
    pub fn save(self, own: &Path, answer: Result<&BuildRecord, String>) -> io::Result<()> {
        if let Ok(record) = answer {
            replace_entry(&self.make_folder(own)?.join(RECORD), &serde_json::to_vec(record)?)?;
        }
        let path = own.join(INDEX);
        let is_outdated =
            |old: &Entry| old.state == self || old.failure.is_some() && self.agrees(&old.state);
        let mut entries = BuildIndex::read(&path).entries;
        entries.retain(|old| !is_outdated(old));
        entries.insert(0, Entry { state: self, failure: answer.err() });
        let oldest = entries.split_off(entries.len().min(MOST_KEPT));
        let (current, dropped): (Vec<_>, _) =
            oldest.into_iter().partition(|it| it.state.is_saved());
        for old in dropped {
            remove_tree(&old.state.make_folder(own)?);
        }
        entries.extend(current);
        replace_entry(&path, &serde_json::to_vec(&BuildIndex { version: VERSION, entries })?)
    }

    /// Both are of one build, and no file that both know differs.
    fn agrees(&self, other: &Self) -> bool {
        (&self.project, &self.system) == (&other.project, &other.system)
            && self
                .files
                .iter()
                .all(|(path, hash)| other.files.get(path).is_none_or(|it| it == hash))
    }

    fn is_saved(&self) -> bool {
        let saved = |path| Some(Self::hash_of(&read_regular(path)?));
        self.files
            .iter()
            .all(|(path, hash)| saved(path).or_else(|| Self::hash_of_matches(path)) == *hash)
    }
}

/// A pipe or a device could block, or never end.
fn read_regular(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MOST_BYTES)?;
    fs::read(path).ok()
}

/// The file's hash once the edits are made. It is `None` if the file is absent.
fn hash_after(path: &Path, files: &dyn FileReader, edits: &[FileEdit]) -> Option<ContentHash> {
    let Ok(source) = files.read(path) else { return BuildState::hash_of_matches(path) };
    match edits.iter().find(|it| it.source.path() == source.path()) {
        Some(FileEdit { source, edits }) => {
            apply_edits(source.bytes(), edits).ok().map(|it| BuildState::hash_of(&it))
        }
        None => Some(BuildState::hash_of(source.bytes())),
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

    /// The same for one that is absent.
    pub fn read(path: &Path) -> Self {
        Self::parse(&read_regular(path).unwrap_or_default())
    }

    /// The newest answer in `.looplens/`, which is `own`, whether or not it holds.
    pub fn newest(own: &Path) -> Option<(BuildState, Result<BuildRecord, String>)> {
        let Entry { state, failure } = Self::read(&own.join(INDEX)).entries.into_iter().next()?;
        let record =
            || serde_json::from_slice(&read_regular(&state.folder(own).join(RECORD))?).ok();
        let answer = failure.map_or_else(|| record().map(Ok), |message| Some(Err(message)))?;
        Some((state, answer))
    }

    pub fn has_project(&self, folder: &Path) -> bool {
        self.entries.iter().any(|entry| entry.state.project == folder)
    }

    /// The answers that hold once the edits are made, each with its state. `path` is the index's own.
    pub fn answers<'a>(
        &'a self,
        path: &'a Path,
        files: &'a dyn FileReader,
        edits: &'a [FileEdit],
    ) -> impl Iterator<Item = (&'a BuildState, Answer)> {
        let own = path.parent().unwrap_or(path);
        let mut hashes = BTreeMap::new();
        let holding = self.entries.iter().filter(move |&entry| {
            entry.state.files.iter().all(|(path, hash)| {
                hashes.entry(path).or_insert_with(|| hash_after(path, files, edits)) == hash
            })
        });
        holding.map(|Entry { state, failure }| {
            let record = || Answer::Record(state.folder(own).join(RECORD));
            (state, failure.clone().map_or_else(record, Answer::Failed))
        })
    }
}

#[cfg(test)]
mod tests {
    use looplens_source::Edit;

    use super::*;
    use crate::testing::Texts;

    const MAKEFILE: &str = "CFLAGS = -DN=8\napp: main.o\n";

    fn state(text: &str) -> BuildState {
        let files = [
            ("/p/Makefile".into(), Some(BuildState::hash_of(text.as_bytes()))),
            ("/p/looplens.toml".into(), None),
        ];
        BuildState { project: "/p".into(), system: "Make".into(), files: files.into() }
    }

    fn answers(own: &Path, texts: &[(&str, &str)], edits: &[FileEdit]) -> Vec<Answer> {
        let path = own.join(INDEX);
        BuildIndex::read(&path).answers(&path, &Texts(texts), edits).map(|(_, it)| it).collect()
    }

    #[test]
    fn format_1_is_read() {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../fixtures/formats/builds-1");
        let [Answer::Record(path)] = &answers(&own, &[("/p/Makefile", MAKEFILE)], &[])[..] else {
            panic!("the sample has no record")
        };
        let record: BuildRecord = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let (number, step) = record.compiles_of("/p/main.c".as_ref()).next().unwrap();
        assert_eq!(step.words, ["cc", "-DN=8", "-c", "-o", "main.o", "main.c"]);
        assert!(record.links_of(number).map(|link| &link.target.name).eq(["app"]));
        let failed = answers(&own, &[("/p/Makefile", "app: gone.o\n")], &[]);
        assert_eq!(failed, [Answer::Failed("the build failed in make.".into())]);
    }

    #[test]
    fn an_answer_holds_for_the_same_text_however_it_is_saved() {
        let own = tempfile::tempdir().unwrap();
        state("# caf\u{e9}\napp: main.o\n").save(own.path(), Ok(&BuildRecord::default())).unwrap();
        let count = |texts: &[_]| answers(own.path(), texts, &[]).len();
        assert_eq!(count(&[("/p/Makefile", "\u{feff}# caf\u{fffd}\r\napp: main.o\r\n")]), 1);
        assert_eq!(count(&[("/p/Makefile", "# caf\u{e9}\napp: other.o\n")]), 0);
        assert_eq!(
            count(&[("/p/Makefile", "# caf\u{e9}\napp: main.o\n"), ("/p/looplens.toml", "")]),
            0
        );
    }

    #[test]
    fn the_failure_of_an_edit_holds_only_with_that_edit_and_until_it_builds() {
        let (own, texts) = (tempfile::tempdir().unwrap(), [("/p/Makefile", MAKEFILE)]);
        let (own, edited) = (own.path(), state(&format!("LDFLAGS = -fopenmp\n{MAKEFILE}")));
        let source = Texts(&texts).read("/p/Makefile".as_ref()).unwrap();
        let edit = [FileEdit { source, edits: vec![Edit::insert(0, "LDFLAGS = -fopenmp\n")] }];
        edited.clone().save(own, Err("no".into())).unwrap();
        state(MAKEFILE).save(own, Ok(&BuildRecord::default())).unwrap();
        assert!(matches!(answers(own, &texts, &[])[..], [Answer::Record(_)]));
        assert_eq!(answers(own, &texts, &edit), [Answer::Failed("no".into())]);
        edited.save(own, Ok(&BuildRecord::default())).unwrap();
        assert!(matches!(answers(own, &texts, &edit)[..], [Answer::Record(_)]));
    }

    #[test]
    fn a_new_file_that_fits_a_pattern_voids_an_answer() {
        let folder = tempfile::tempdir().unwrap();
        let (own, pattern) = (folder.path(), folder.path().join("*.mk"));
        fs::write(own.join("a.mk"), "").unwrap();
        let files = [(pattern.clone(), BuildState::hash_of_matches(&pattern))].into();
        BuildState { files, ..state("") }.save(own, Ok(&BuildRecord::default())).unwrap();
        assert_eq!(answers(own, &[], &[]).len(), 1);
        fs::write(own.join("b.mk"), "").unwrap();
        assert_eq!(answers(own, &[], &[]), []);
    }

    #[test]
    fn old_answers_make_room_unless_they_hold() {
        let own = tempfile::tempdir().unwrap();
        let holding = BuildState { files: BTreeMap::new(), ..state("") };
        let others = (0..2 * MOST_KEPT).map(|number| state(&number.to_string()));
        for state in [holding].into_iter().chain(others) {
            state.save(own.path(), Ok(&BuildRecord::default())).unwrap();
        }
        assert_eq!(answers(own.path(), &[], &[]).len(), 1);
        assert_eq!(fs::read_dir(own.path().join(FOLDER)).unwrap().count(), MOST_KEPT + 1);
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        let [own, users] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(users.path(), own.path().join(FOLDER)).unwrap();
        state(MAKEFILE).save(own.path(), Ok(&BuildRecord::default())).unwrap();
        assert_eq!(fs::read_dir(users.path()).unwrap().count(), 0);
    }
}
