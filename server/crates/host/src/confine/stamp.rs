//! What a path held when it was looked at, to tell later whether it has changed.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use looplens_source::ContentHash;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum PathStamp {
    Absent,
    /// One that was only passed through.
    Folder,
    /// One that was listed, by the names in it.
    Listing(ContentHash),
    /// The inode, and the time of its last change.
    Contents(u64, i64, i64),
}

impl PathStamp {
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

    pub fn holds_for(self, path: &Path) -> bool {
        match self {
            Self::Listing(_) => self == Self::of_listing(path),
            _ => self == Self::of(path.symlink_metadata().ok().as_ref()),
        }
    }
}
