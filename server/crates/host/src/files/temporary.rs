//! Folders and files that never outlast their use.
//!
//! Each is locked while its process lives. So the cleanup process, or else the next to make one
//! beside it, can tell that it has been abandoned.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::cleanup::{Registration, Task, is_at, remove_if_unlocked, remove_tree};

const PREFIX: &str = ".looplens-tmp-";

/// Dropping it removes whatever is at its path.
pub struct Temporary {
    path: PathBuf,
    handle: File,
    _registration: Registration,
}

impl Temporary {
    /// A private folder in the system's place for them.
    pub fn folder() -> io::Result<Self> {
        Self::folder_in(&std::env::temp_dir())
    }

    pub fn folder_in(parent: &Path) -> io::Result<Self> {
        Self::make(unused_path(parent)?, make_folder)
    }

    /// For a folder whose path must be the same each time. Waits while another has it.
    pub fn folder_at(path: &Path) -> io::Result<Self> {
        if let Ok(leftover) = File::open(path) {
            // The cleanup process of a job that was killed may be removing it.
            let _ = leftover.lock();
            remove_tree(path);
        }
        sweep(path.parent().unwrap_or(path));
        Self::make(std::path::absolute(path)?, make_folder)
    }

    pub(super) fn file_in(parent: &Path) -> io::Result<Self> {
        Self::make(unused_path(parent)?, |path| File::create_new(path))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn handle(&self) -> &File {
        &self.handle
    }

    fn make(path: PathBuf, create: fn(&Path) -> io::Result<File>) -> io::Result<Self> {
        let registration = Registration::new(Task::Remove(path.clone().into()));
        loop {
            // Until it is locked, another process can take it for abandoned.
            let handle = match create(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                created => created?,
            };
            // Where nothing can be locked, nothing is swept either.
            if handle.lock().is_err() || is_at(&handle, &path) {
                return Ok(Self { path, handle, _registration: registration });
            }
        }
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        remove_tree(&self.path);
    }
}

fn make_folder(path: &Path) -> io::Result<File> {
    fs::DirBuilder::new().mode(0o700).create(path)?;
    File::open(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => io::ErrorKind::Interrupted.into(),
        _ => cause,
    })
}

fn unused_path(parent: &Path) -> io::Result<PathBuf> {
    let parent = std::path::absolute(Path::new(".").join(parent))?;
    sweep(&parent);
    Ok(parent.join(format!("{PREFIX}{:016x}", RandomState::new().hash_one(()))))
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            remove_if_unlocked(&entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_no_process_holds_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let held = Temporary::folder_in(parent.path()).unwrap();
        let [abandoned, foreign] = [PREFIX, "looplens"].map(|name| parent.path().join(name));
        [&abandoned, &foreign].iter().for_each(|it| fs::create_dir_all(it.join("tree")).unwrap());
        drop(Temporary::file_in(parent.path()).unwrap());
        assert!(held.path().exists() && foreign.exists() && !abandoned.exists());
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 2);
    }
}
