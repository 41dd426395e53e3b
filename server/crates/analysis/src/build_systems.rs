//! What the analysis needs in order to ask the build systems, and to use their answers.

use std::path::Path;
use std::sync::Arc;

use looplens_project::{BuildChange, CompileDatabase, FileReader};
use looplens_rewrite::Fix;
use looplens_source::{FileEdit, SourceFile};

use crate::error::Error;
use crate::files::{Inputs, MAX_DATA_BYTES, read_saved};

/// What only a run of the build can tell.
#[derive(Clone, Debug, PartialEq)]
pub enum BuildQuestion {
    /// How it compiles the files. No answer holds for the build files as they are.
    Flags,
    /// Whether these edits to the build files turn OpenMP on.
    Edit(Vec<FileEdit>),
}

impl FileReader for Inputs<'_> {
    fn exists(&self, path: &Path) -> bool {
        self.watch(path)
    }

    fn read(&self, path: &Path) -> Result<Arc<SourceFile>, String> {
        Inputs::read(self, path).map_err(|error| error.to_string())
    }

    fn display_path(&self, path: &Path) -> String {
        self.files.display_path(path)
    }
}

pub fn read_database(inputs: &Inputs, path: &Path) -> Result<CompileDatabase, Error> {
    inputs.watch(path);
    let bytes = read_saved(path, MAX_DATA_BYTES)?;
    CompileDatabase::parse(path, &bytes, |file| inputs.files.resolve(file))
        .map_err(|cause| Error::InvalidConfig { path: path.to_owned(), cause: cause.to_string() })
}

/// A fix that was carried over an edit has no edits, and gets none.
pub fn with_build_change(mut fix: Fix, change: &BuildChange) -> Fix {
    if !fix.files.is_empty() {
        fix.files.extend_from_slice(&change.files);
    }
    let steps = Vec::from_iter(change.follow_up.iter().chain(&fix.follow_up).map(String::as_str));
    let follow_up = (!steps.is_empty()).then(|| steps.join(" "));
    Fix { follow_up, flags_to_add: change.flags_to_add.clone(), ..fix }
}
