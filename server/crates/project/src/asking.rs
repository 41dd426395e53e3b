//! Asks a build system for its record, and stores that.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_source::ContentHash;

use crate::build::{Builder, Result, files_error};
use crate::generated;
use crate::record::{BuildDescription, BuildState};

/// `also` are more files that the record rests on.
pub fn store(
    (system, project): (&str, &Path),
    BuildDescription { mut record, build_files }: BuildDescription,
    also: &[PathBuf],
    builder: &mut Builder,
) -> Result<()> {
    let own = &builder.own_folder().to_owned();
    let view = builder.view()?;
    let hash = |path: &Path| Some(ContentHash::of(&fs::read(view.locate(path)?).ok()?));
    let files = build_files.iter().chain(also).map(|path| (path.clone(), hash(path))).collect();
    let state = BuildState { project: project.to_owned(), system: system.to_owned(), files };
    generated::keep(&mut record, view, own, &state.folder(own)).map_err(files_error(own))?;
    state.save(own, Ok(&record)).map_err(files_error(own))
}
