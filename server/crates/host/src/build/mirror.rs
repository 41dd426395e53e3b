//! A copy of source trees, for builds that write beside their sources.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use looplens_source::{ContentHash, Language};
use walkdir::{DirEntry, WalkDir};

use super::{BuildError, files_error};
use crate::symbols::Binary;
use crate::{Cancel, ProcessError};

/// Larger files are data, and are linked to.
const LARGEST_COPY: u64 = 16 << 20;
const SKIPPED_FOLDERS: &[&str] = &[".git", ".hg", ".svn", ".looplens", "node_modules"];

pub fn is_copied(entry: &DirEntry) -> bool {
    !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name)
}

/// Each file keeps its whole path below the mirror's root, so that `../common` means the same.
pub struct Mirror {
    pub root: PathBuf,
    entries: Vec<DirEntry>,
}

impl Mirror {
    pub fn new(root: PathBuf, originals: &[PathBuf]) -> Self {
        let walk = |top| WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_copied);
        Self { root, entries: originals.iter().flat_map(walk).flatten().collect() }
    }

    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Changes when any of the files does.
    pub fn fingerprint(&self) -> ContentHash {
        let files = self.entries.iter().filter(|entry| !entry.file_type().is_dir());
        let stamps =
            files.map(|f| (f.path(), f.metadata().map(|m| (m.len(), m.modified().ok())).ok()));
        ContentHash::of(format!("{:?}", stamps.collect::<Vec<_>>()).as_bytes())
    }

    /// Starts afresh, and leaves out what the user's own build has compiled.
    pub fn copy(&self, cancel: &Cancel) -> Result<(), BuildError> {
        if self.root.exists() {
            fs::remove_dir_all(&self.root).map_err(files_error(&self.root))?;
        }
        for entry in &self.entries {
            if cancel.is_cancelled() {
                return Err(ProcessError::Cancelled.into());
            }
            self.copy_entry(entry).map_err(files_error(entry.path()))?;
        }
        Ok(())
    }

    /// The copy lies inside the project, where a makefile that uses `find` would compile it too.
    pub fn remove_sources(&self) -> Result<(), BuildError> {
        let files = WalkDir::new(&self.root).into_iter().flatten();
        let mut sources =
            files.filter(|f| !f.file_type().is_dir() && Language::of(f.path()).is_some());
        sources.try_for_each(|file| fs::remove_file(file.path()).map_err(files_error(file.path())))
    }

    fn copy_entry(&self, entry: &DirEntry) -> io::Result<()> {
        let (original, metadata) = (entry.path(), entry.metadata()?);
        let copy = self.path_of(original);
        let extension = original.extension().unwrap_or_default();
        if metadata.is_dir() {
            return fs::create_dir_all(copy);
        }
        if extension == "o" || extension == "d" || Binary::open(original).is_program() {
            return Ok(());
        }
        fs::create_dir_all(copy.parent().unwrap_or(&self.root))?;
        // A library may have come with the project. If there is a rule for it, it is out of date.
        let is_library = extension == "a" || entry.file_name().to_string_lossy().contains(".so");
        if metadata.is_symlink() {
            let target = fs::read_link(original)?;
            let resolved = original.canonicalize().unwrap_or_default();
            let is_inside = self.entries.iter().any(|other| other.path() == resolved);
            symlink(if is_inside && target.is_relative() { &target } else { original }, copy)
        } else if metadata.is_file() && (metadata.len() <= LARGEST_COPY || is_library) {
            fs::copy(original, &copy)?;
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400);
            File::open(copy)?.set_modified(if is_library {
                long_ago
            } else {
                metadata.modified()?
            })
        } else {
            symlink(original, copy)
        }
    }
}
