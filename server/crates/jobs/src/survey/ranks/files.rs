//! Reads the two files that each rank leaves.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use looplens_analysis::Error;
use looplens_host::{CALLS_EXTENSION, SAMPLES_EXTENSION};
use looplens_profile::FormatError;
use looplens_profile::mpi::{RankLog, RankSamples};

pub(super) struct RankFiles {
    pub samples: Option<RankSamples>,
    pub log: Option<RankLog>,
}

/// One path for each process, the newest first.
pub(super) fn stems(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder)
        .map_err(|cause| Error::Unreadable { path: folder.to_owned(), cause })?;
    let mut written = BTreeMap::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|it| it == SAMPLES_EXTENSION || it == CALLS_EXTENSION) {
            let time = entry.metadata().and_then(|file| file.modified()).ok();
            let newest = written.entry(path.with_extension(SAMPLES_EXTENSION)).or_insert(time);
            *newest = time.max(*newest);
        }
    }
    let mut stems: Vec<_> = written.into_iter().collect();
    stems.sort_by_key(|(_, time)| Reverse(*time));
    Ok(stems.into_iter().map(|(stem, _)| stem).collect())
}

impl RankFiles {
    /// A file that cannot be used is left out, with a note.
    pub fn read(stem: &Path, notes: &mut Vec<String>) -> Self {
        Self {
            samples: read(&stem.with_extension(SAMPLES_EXTENSION), RankSamples::from_json, notes),
            log: read(&stem.with_extension(CALLS_EXTENSION), RankLog::read, notes),
        }
    }
}

fn read<T>(
    path: &Path,
    parse: fn(&[u8]) -> Result<T, FormatError>,
    notes: &mut Vec<String>,
) -> Option<T> {
    let result = match fs::read(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return None,
        Err(cause) => Err(cause.to_string()),
        Ok(bytes) => parse(&bytes).map_err(|cause| cause.to_string()),
    };
    let name = path.file_name().unwrap_or_default().display();
    result.inspect_err(|why| notes.push(format!("{name} was left out, as {why}."))).ok()
}
