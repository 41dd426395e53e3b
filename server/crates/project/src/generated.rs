//! Keeps the headers that a build has generated, so that the analysis finds them without the view.
//!
//! Each is copied to `KEPT`, under its whole path. Say the build has made `/p/inc/config.h`:
//!
//! ```text
//! before    cc -Iinc -c src/a.c
//! after     cc -iquote KEPT/p/src -I KEPT/p/inc -I /p/inc -c src/a.c -idirafter KEPT/p/inc ...
//! ```
//!
//! The first folder stands for that of the source, and the last ones for those of other headers.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use looplens_host::{View, outside_copy, remove_tree};
use looplens_source::Language;
use walkdir::WalkDir;

use crate::record::{BuildRecord, CompileStep};

pub const FOLDER: &str = "generated";
const TAKE_A_FOLDER: [&str; 4] = ["-I", "-iquote", "-isystem", "-idirafter"];
const TAKE_A_FILE: [&str; 2] = ["-include", "-imacros"];
const OTHER_HEADERS: [&str; 8] = ["inc", "def", "tcc", "txx", "h++", "tbl", "gen", "moc"];

struct Keeper<'a> {
    view: &'a View,
    own: &'a Path,
    kept: PathBuf,
    /// The folders among the user's in which the build has made a header.
    beside: BTreeSet<PathBuf>,
    /// Those of looplens's own build folders that have been copied.
    copied: BTreeSet<PathBuf>,
}

/// `own` is `.looplens/`, and `folder` is the record's.
pub fn keep(record: &mut BuildRecord, view: &View, own: &Path, folder: &Path) -> io::Result<()> {
    // A repository can ship `.looplens/`, and what a link there leads to is not ours.
    let above = Vec::from_iter(folder.ancestors().take_while(|it| *it != own));
    above.into_iter().rev().filter(|it| it.is_symlink()).for_each(remove_tree);
    let (beside, copied) = Default::default();
    let mut keeper = Keeper { view, own, kept: folder.join(FOLDER), beside, copied };
    remove_tree(&keeper.kept);
    let written = view.changes().written;
    let is_link_to_folder = |path: &Path| view.locate(path).is_some_and(|real| real.is_dir());
    let mut links = Vec::new();
    for (path, _) in written.iter().filter(|(it, _)| is_header(it) || is_link_to_folder(it)) {
        keeper.beside.extend(path.parent().map(Path::to_owned));
        match view.resolve(path) {
            Some(target) if target != *path && target.exists() => links.push((target, path)),
            _ => keeper.copy(path)?,
        }
    }
    record.compiles.iter_mut().try_for_each(|step| keeper.redirect(step))?;
    // They come last, so that nothing is written through one.
    for (target, path) in links {
        let place = keeper.place(path);
        fs::create_dir_all(place.with_file_name(""))?;
        let _ = symlink(target, place);
    }
    Ok(())
}

impl Keeper<'_> {
    fn place(&self, path: &Path) -> PathBuf {
        self.kept.join(path.strip_prefix("/").unwrap_or(path))
    }

    fn copy(&self, file: &Path) -> io::Result<()> {
        let Some(real) = self.view.locate(file).filter(|it| it.is_file()) else { return Ok(()) };
        let place = self.place(file);
        fs::create_dir_all(place.with_file_name(""))?;
        fs::write(place, fs::read(real)?)
    }

    fn redirect(&mut self, step: &mut CompileStep) -> io::Result<()> {
        let text = |path: &Path| path.display().to_string();
        let mut old = std::mem::take(&mut step.words).into_iter().peekable();
        let mut words = Vec::new();
        while let Some(word) = old.next() {
            let is_its =
                |flag: &&&str| word.starts_with(**flag) && !word[flag.len()..].starts_with('-');
            let Some(flag) = TAKE_A_FOLDER.iter().chain(&TAKE_A_FILE).find(is_its) else {
                words.push(word);
                continue;
            };
            let joined = Some(word[flag.len()..].to_owned()).filter(|it| !it.is_empty());
            let between = old.next_if(|it| joined.is_none() && it == "-Xclang");
            let Some(value) = joined.or_else(|| old.next()) else { break };
            let paths = match self.view.resolve(&outside_copy(&step.directory.join(&value))) {
                Some(path) if TAKE_A_FILE.contains(flag) => vec![self.file_for(path)?],
                Some(path) => self.folders_for(path)?,
                None => vec![value.into()],
            };
            for (at, path) in paths.iter().enumerate() {
                words.extend(between.clone().filter(|_| at > 0));
                words.extend([flag.to_string()].into_iter().chain(between.clone()));
                words.push(text(path));
            }
        }
        if !self.beside.is_empty() {
            let near = self.place(step.file.parent().unwrap_or(&step.file));
            fs::create_dir_all(&near)?;
            let first = words.iter().position(|it| it.starts_with('-')).unwrap_or(words.len());
            words.splice(first..first, ["-iquote".to_owned(), text(&near)]);
            let last = self.beside.iter().map(|it| self.place(it));
            words.extend(last.flat_map(|it| ["-idirafter".to_owned(), text(&it)]));
        }
        step.words = words;
        Ok(())
    }

    fn file_for(&self, file: PathBuf) -> io::Result<PathBuf> {
        if !file.starts_with(self.own) && self.view.is_users(&file) {
            return Ok(file);
        }
        self.copy(&file).map(|()| self.place(&file))
    }

    /// The folders to search in this one's stead.
    fn folders_for(&mut self, folder: PathBuf) -> io::Result<Vec<PathBuf>> {
        let place = self.place(&folder);
        if !folder.starts_with(self.own) {
            let has_headers = self.beside.iter().any(|it| it.starts_with(&folder));
            return Ok(has_headers.then_some(place).into_iter().chain([folder]).collect());
        }
        if !self.copied.iter().any(|it| folder.starts_with(it)) {
            let entries = WalkDir::new(&folder).follow_links(true).into_iter();
            let entries = entries.filter_entry(|it| !it.path().starts_with(&self.kept)).flatten();
            entries.filter(|it| is_header(it.path())).try_for_each(|it| self.copy(it.path()))?;
            self.copied.insert(folder);
        }
        fs::create_dir_all(&place).map(|()| vec![place])
    }
}

fn is_header(file: &Path) -> bool {
    let is_other = file.extension().is_some_and(|end| OTHER_HEADERS.iter().any(|it| end == *it));
    is_other || Language::of(file).is_some_and(|language| language != Language::Rust)
}
