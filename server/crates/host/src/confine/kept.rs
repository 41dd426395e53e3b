//! Keeps what a build wrote from one job to the next, for as long as nothing that it read changes.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use looplens_source::ContentHash;
use serde::{Deserialize, Serialize};

use super::layers::Layers;

const FILE: &str = "inputs.json";

/// Changes when the file does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stamp {
    Absent,
    /// One that was only passed through.
    Folder,
    /// One that was listed, by the names in it.
    Listing(ContentHash),
    /// The inode, and the time of its last change.
    Contents(u64, i64, i64),
}

impl Stamp {
    pub fn of(found: Option<&Metadata>) -> Self {
        match found {
            None => Self::Absent,
            Some(found) if found.is_dir() => Self::Folder,
            Some(found) => Self::Contents(found.ino(), found.ctime(), found.ctime_nsec()),
        }
    }

    pub fn of_listing(folder: &Path) -> Self {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let names = BTreeSet::from_iter(entries.map(|entry| entry.file_name()));
        Self::Listing(ContentHash::of(format!("{names:?}").as_bytes()))
    }

    fn holds_for(self, path: &Path) -> bool {
        match self {
            Self::Listing(_) => self == Self::of_listing(path),
            _ => self == Self::of(path.symlink_metadata().ok().as_ref()),
        }
    }
}

/// It is a cache, so one that cannot be read only means a new build.
#[derive(Serialize, Deserialize)]
struct Kept {
    key: String,
    hidden: Vec<OsString>,
    consulted: Vec<(OsString, Stamp)>,
}

fn file_of(layers: &Layers) -> PathBuf {
    layers.top_layer().root.with_file_name(FILE)
}

/// `key` tells all else that the build rests on.
pub fn save(layers: &Layers, key: &str) -> io::Result<()> {
    let kept = Kept {
        key: key.to_owned(),
        hidden: layers.top_layer().hidden.iter().map(OsString::from).collect(),
        consulted: layers.consulted.iter().flatten().map(|(a, b)| (a.clone(), *b)).collect(),
    };
    fs::write(file_of(layers), serde_json::to_vec(&kept)?)
}

/// Says whether the top layer's files are still good. The record goes, so that a build that is
/// interrupted leaves none.
pub fn restore(layers: &mut Layers, key: &str) -> bool {
    let bytes = fs::read(file_of(layers)).unwrap_or_default();
    let _ = fs::remove_file(file_of(layers));
    let Ok(kept) = serde_json::from_slice::<Kept>(&bytes) else { return false };
    let is_good = kept.key == key
        && layers.top_layer().root.is_dir()
        && kept.consulted.iter().all(|(path, stamp)| stamp.holds_for(path.as_ref()));
    if is_good {
        kept.hidden.iter().for_each(|path| layers.hide(path.as_ref()));
        layers.consulted = Some(BTreeMap::from_iter(kept.consulted));
    }
    is_good
}
