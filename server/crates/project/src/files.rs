//! How build files are read without starting a tool.

use std::path::Path;
use std::sync::Arc;

use looplens_source::{Language, SourceFile, is_translation_unit};

/// The files as the analysis sees them. It has the editor's unsaved texts, and it remembers each
/// path that is asked for, to know when an answer is out of date. An error is a message for the user.
pub trait FileReader {
    fn exists(&self, path: &Path) -> bool;

    fn read(&self, path: &Path) -> Result<Arc<SourceFile>, String>;

    /// A path as messages show it.
    fn display_path(&self, path: &Path) -> String;
}

/// A C or C++ file in its project.
pub struct CFile<'a> {
    pub files: &'a dyn FileReader,
    pub path: &'a Path,
    pub language: Language,
    /// No build file above this folder counts.
    pub root: &'a Path,
    /// The folder of its build, if that is not above it.
    pub beside: Option<&'a Path>,
}

impl CFile<'_> {
    pub(crate) fn is_cpp(&self) -> bool {
        self.language == Language::Cpp
    }

    pub(crate) fn is_header(&self) -> bool {
        !is_translation_unit(self.path)
    }

    /// From the file's folder up to the root, and then that of a build beside it.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        let above = self.path.ancestors().skip(1).take_while(|it| it.starts_with(self.root));
        above.chain(self.beside)
    }

    /// The first of the names that each of those folders has, the nearest first.
    pub(crate) fn build_files(&self, names: &[&str]) -> Vec<Arc<SourceFile>> {
        let first_in =
            |folder: &Path| names.iter().find_map(|name| self.files.read(&folder.join(name)).ok());
        self.folders().filter_map(first_in).collect()
    }
}

/// The number of leading components that two paths share.
pub fn nearness(one: &Path, other: &Path) -> usize {
    one.components().zip(other.components()).take_while(|(a, b)| a == b).count()
}
