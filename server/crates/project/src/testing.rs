//! A project that is only text, for the tests.

use std::path::Path;
use std::sync::Arc;

use looplens_source::{Language, SourceFile, apply_edits, without_dots};

use crate::change::{BuildChange, OpenMpRequest};
use crate::files::{CFile, FileReader};
use crate::system::BuildSystem;

/// Each file's path and text. The project's root is `/p`.
pub struct Texts<'a>(pub &'a [(&'a str, &'a str)]);

impl Texts<'_> {
    pub fn c_file<'a>(&'a self, path: &'a str) -> CFile<'a> {
        let path = Path::new(path);
        CFile {
            files: self,
            path,
            language: Language::of(path).unwrap(),
            root: Path::new("/p"),
            beside: None,
        }
    }

    /// The best edit that a system has for a file, when the build has not been asked.
    pub fn first_edit(&self, system: &dyn BuildSystem, path: &str) -> Option<BuildChange> {
        let (file, units) = (&self.c_file(path), &[path.into()]);
        let units = if file.is_header() { &[][..] } else { units };
        let request = OpenMpRequest {
            file,
            units,
            record: None,
            is_for_units_only: false,
            hides_macro: false,
        };
        system.openmp_edits(&request).into_iter().next()
    }

    /// A file's text once the change is made.
    pub fn after(&self, change: &BuildChange, path: &str) -> String {
        let before = self.read(path.as_ref()).unwrap();
        let file = change.files.iter().find(|file| file.source.path() == path);
        let edits = file.map_or(&[][..], |file| &file.edits);
        String::from_utf8(apply_edits(before.bytes(), edits).unwrap()).unwrap()
    }
}

impl FileReader for Texts<'_> {
    fn exists(&self, path: &Path) -> bool {
        self.read(path).is_ok()
    }

    fn read(&self, path: &Path) -> Result<Arc<SourceFile>, String> {
        let path = without_dots(path);
        let (_, text) =
            self.0.iter().find(|(own, _)| path == Path::new(own)).ok_or("no such file")?;
        Ok(Arc::new(SourceFile::new(path, *text)))
    }

    fn display_path(&self, path: &Path) -> String {
        path.display().to_string()
    }
}

/// A text before and after an edit, from one that has what goes in `‹›` and what comes in `«»`.
pub fn marked(text: &str) -> (String, String) {
    let without = |[open, close]: [char; 2]| {
        let parts = text.split(open).map(|part| part.split_once(close).map_or(part, |it| it.1));
        String::from_iter(parts).replace(['‹', '›', '«', '»'], "")
    };
    (without(['«', '»']), without(['‹', '›']))
}
