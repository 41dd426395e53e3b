//! Stores what a build has answered, under the hashes of the files that the answer rests on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use looplens_source::{Language, without_dots};

use crate::build::{BuildError, Builder, Result, files_error};
use crate::generated;
use crate::record::{BuildDescription, BuildState};
use crate::system::About;

pub fn store_record(
    (about, project): (About, &Path),
    BuildDescription { mut record, build_files }: BuildDescription,
    builder: &mut Builder,
) -> Result<()> {
    let written = builder.view()?.changes().written;
    let made = BTreeSet::from_iter(written.iter().map(|(path, _)| path));
    let own = builder.own_folder().to_owned();
    // What the build makes may differ from the user's copy, or come with their next build.
    let sources = build_files.into_iter().filter(|it| !made.contains(it) && !it.starts_with(&own));
    let Some(state) = state_of((about, project), sources, builder) else { return Ok(()) };
    let folder = state.make_folder(&own).map_err(files_error(&own))?;
    generated::keep(&mut record, builder.view()?, &own, &folder).map_err(files_error(&folder))?;
    state.save(&own, Ok(&record)).map_err(files_error(&own))
}

/// A failure also rests on the source that its first error names, so it goes when that is mended.
pub fn store_failure(
    (about, project): (About, &Path),
    failure: &BuildError,
    builder: &Builder,
) -> Result<()> {
    let faulty = match failure {
        BuildError::Failed { first_error: Some(line), .. } => line.split(':').next(),
        _ => None,
    };
    let faulty = faulty.map(|name| without_dots(&project.join(name)));
    let faulty = faulty.filter(|path| Language::of(path).is_some() && path.is_file());
    let files = about.build_files.iter().map(|name| project.join(name)).chain(faulty);
    let Some(state) = state_of((about, project), files, builder) else { return Ok(()) };
    let own = builder.own_folder();
    state.save(own, Err(failure.to_string())).map_err(files_error(own))
}

/// There is none if a file was saved during the build, which may have read either text.
fn state_of(
    (about, project): (About, &Path),
    files: impl Iterator<Item = PathBuf>,
    builder: &Builder,
) -> Option<BuildState> {
    let (edits, during) = (builder.build_edits()?, builder.started()..SystemTime::now());
    let mut hashes = BTreeMap::new();
    for path in files.chain(builder.options().config_files.clone()).chain(edits.keys().cloned()) {
        let saved = fs::metadata(&path).ok().filter(|it| it.is_file());
        if saved.as_ref().and_then(|it| it.modified().ok()).is_some_and(|it| during.contains(&it)) {
            return None;
        }
        let edited = path.canonicalize().ok().and_then(|it| edits.get(&it).copied());
        let hash = edited
            .or_else(|| Some(BuildState::hash_of(&saved.and_then(|_| fs::read(&path).ok())?)))
            .or_else(|| BuildState::hash_of_matches(&path));
        hashes.insert(path, hash);
    }
    Some(BuildState { project: project.to_owned(), system: about.name.to_owned(), files: hashes })
}
