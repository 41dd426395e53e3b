//! Finding the source files in a folder.

use std::path::{Path, PathBuf};

use looplens_source::Language;
use walkdir::{DirEntry, WalkDir};

use super::Files;

impl Files {
    /// The source files under a folder, in order. Any other path stands for itself.
    pub fn sources(&self, path: &Path) -> Vec<PathBuf> {
        let path = self.resolve(path);
        if !path.is_dir() {
            return vec![path];
        }
        let is_kernels = |entry: &DirEntry| is_kernel_file(entry.path()) && entry.path().is_file();
        walk(&path)
            .filter(|entry| is_source(entry) || is_kernels(entry))
            .map(DirEntry::into_path)
            .collect()
    }
}

/// A folder and all under it, but for what is hidden or made by a build.
pub fn walk(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    entries.filter_entry(|entry| entry.depth() == 0 || is_written_by_hand(entry)).flatten()
}

pub fn is_source(entry: &DirEntry) -> bool {
    Language::of(entry.path()).is_some() && entry.path().is_file()
}

fn is_written_by_hand(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_output = entry.file_type().is_dir()
        && (name == "node_modules"
            || entry.path().join("CACHEDIR.TAG").exists()
            || looplens_project::is_build_output(entry.path()));
    !(name.starts_with('.') || is_output)
}

pub fn is_kernel_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cl")
}
