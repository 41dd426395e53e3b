//! The translation units that a file's text may be part of, going by the names in `#include` lines.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{Language, is_translation_unit};

use crate::c_family::name_index::NameIndex;
use crate::c_family::source_tree::SourceTree;

const MAX_INDEXED_FILES: usize = 4_000;
const OTHER_INCLUDED: [&str; 7] = ["inc", "def", "inl", "ipp", "tcc", "tpp", "txx"];

/// The project's sources and headers.
pub struct IncludeGraph {
    files: Vec<(PathBuf, Arc<NameIndex>)>,
    pub is_complete: bool,
}

impl IncludeGraph {
    pub fn of(tree: &SourceTree) -> Self {
        let listing = tree.listing();
        let is_code = |path: &&PathBuf| {
            let is_included =
                path.extension().is_some_and(|end| OTHER_INCLUDED.iter().any(|it| end == *it));
            is_c(path) || is_included || is_template(path)
        };
        let paths = Vec::from_iter(listing.files.iter().filter(is_code));
        let indexed = paths.iter().take(MAX_INDEXED_FILES);
        let files =
            Vec::from_iter(indexed.filter_map(|it| Some(((*it).clone(), tree.name_index(it)?))));
        Self { is_complete: listing.is_complete && files.len() == paths.len(), files }
    }

    /// The file if it is compiled, and those that include it.
    pub fn units_of(&self, file: &Path) -> Vec<PathBuf> {
        let mut units = self.units_with(|path, _| path == file);
        units.extend((units.is_empty() && is_translation_unit(file)).then(|| file.to_owned()));
        units
    }

    /// One from which the build makes a source file.
    pub fn template_with(&self, is_wanted: impl Fn(&NameIndex) -> bool) -> Option<&Path> {
        let found = self.files.iter().find(|(path, names)| is_template(path) && is_wanted(names));
        found.map(|(path, _)| &**path)
    }

    /// The units that are among the files which `is_start` picks, or that include one of them.
    pub fn units_with(&self, is_start: impl Fn(&Path, &NameIndex) -> bool) -> Vec<PathBuf> {
        let (mut reached, mut rest): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|(path, names)| is_start(path, names));
        let mut next = 0;
        while let Some((path, _)) = reached.get(next) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            reached.extend(rest.extract_if(.., |(_, names)| names.includes(&name)));
            next += 1;
        }
        reached
            .into_iter()
            .map(|(path, _)| path.clone())
            .filter(|it| is_translation_unit(it))
            .collect()
    }
}

fn is_c(path: &Path) -> bool {
    matches!(Language::of(path), Some(Language::C | Language::Cpp))
}

fn is_template(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "in") && is_translation_unit(&path.with_extension(""))
}
