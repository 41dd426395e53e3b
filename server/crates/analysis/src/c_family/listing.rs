//! The files of a project, and those among them that an `#include` could mean.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::files::{Inputs, walk};

const MAX_LISTED_ENTRIES: usize = 100_000;
const TEMPLATE_MARKS: [&str; 7] = ["in", "hin", "cmake", "cmakein", "meson", "template", "tmpl"];

#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    pub is_complete: bool,
    /// The indices of the files, by what comes before the first dot in their names.
    by_stem: FxHashMap<String, Vec<usize>>,
}

impl Listing {
    pub fn of(inputs: &Inputs, root: &Path) -> Self {
        let (mut entries, mut listing) = (walk(root), Self::default());
        for entry in entries.by_ref().take(MAX_LISTED_ENTRIES) {
            if entry.file_type().is_dir() {
                inputs.watch(entry.path());
            } else {
                listing.by_stem.entry(split(entry.path()).0).or_default().push(listing.files.len());
                listing.files.push(entry.into_path());
            }
        }
        Self { is_complete: entries.next().is_none(), ..listing }
    }

    fn with_stem_of(&self, name: &str) -> impl Iterator<Item = &PathBuf> + use<'_> {
        let indices = self.by_stem.get(&split(Path::new(name)).0);
        indices.into_iter().flatten().map(|index| &self.files[*index])
    }

    /// The files that `#include "name"` could reach from some folder.
    pub fn headers_called(&self, name: &str) -> impl Iterator<Item = &PathBuf> {
        self.with_stem_of(name).filter(move |path| path.ends_with(name))
    }

    /// The files from which a build might make that header: `config.h.in` for `config.h`.
    pub fn templates_of(&self, name: &str) -> impl Iterator<Item = &PathBuf> {
        let wanted = split(Path::new(name)).1;
        self.with_stem_of(name).filter(move |path| {
            let (marks, own): (Vec<_>, Vec<_>) =
                split(path).1.into_iter().partition(|it| TEMPLATE_MARKS.contains(&&**it));
            !marks.is_empty() && !wanted.is_empty() && (own == wanted || marks == ["hin"])
        })
    }
}

/// A file's name at its dots: the stem, and the endings.
fn split(path: &Path) -> (String, Vec<String>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut parts = name.split('.').map(str::to_owned);
    (parts.next().unwrap_or_default(), parts.collect())
}
