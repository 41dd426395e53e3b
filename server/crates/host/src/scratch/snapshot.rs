//! The state of a mirror, to tell what a build or a run wrote there and to take that back.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::mirror::{Mirror, is_compiled};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Folder,
    /// Its length and the time of its last change, through a link.
    File(u64, i64, i64),
}

#[derive(Default)]
pub struct Snapshot(BTreeMap<PathBuf, State>);

impl Snapshot {
    pub fn of(mirror: &Mirror) -> Self {
        let state = |found: Metadata| match found.is_file() {
            true => State::File(found.len(), found.ctime(), found.ctime_nsec()),
            false => State::Folder,
        };
        let paths = WalkDir::new(&mirror.root).into_iter().flatten().map(|it| it.into_path());
        Self(
            paths
                .map(|path| (path.clone(), path.metadata().map_or(State::Folder, state)))
                .collect(),
        )
    }

    /// Puts the mirror back as it was. Each file written since is first shown to `written`.
    /// One that was there before becomes the user's again, with today's date.
    pub fn restore(
        &mut self,
        mirror: &Mirror,
        mut written: impl FnMut(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let now = Self::of(mirror);
        for (path, state) in now.0.iter().rev().filter(|(path, it)| self.0.get(*path) != Some(it)) {
            // Behind a link outside the copied trees, anyone may have been the writer.
            if *state != State::Folder
                && (!path.is_symlink() || mirror.holds(&mirror.original_of(path)))
            {
                written(path)?;
            }
            match path.symlink_metadata() {
                Ok(_) if self.0.contains_key(path) => {}
                Ok(found) if found.is_dir() => fs::remove_dir(path)?,
                Ok(_) => fs::remove_file(path)?,
                Err(_) => {}
            }
        }
        for (path, state) in self.0.iter().filter(|(path, it)| now.0.get(*path) != Some(it)) {
            let original = mirror.original_of(path);
            match state {
                State::Folder if !path.is_symlink() => fs::create_dir_all(path)?,
                // What a build made here must not give way to what the user's own build made.
                State::File(..)
                    if !path.is_symlink() && original.is_file() && !is_compiled(&original) =>
                {
                    fs::copy(original, path).map(drop)?;
                }
                _ => {}
            }
        }
        *self = Self::of(mirror);
        Ok(())
    }
}
