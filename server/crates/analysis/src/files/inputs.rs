//! What a computation has read: its result stands until one of those files changes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use looplens_source::{ContentHash, SourceFile};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Files, Settings};
use crate::error::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stamp {
    /// Both count, because a compiler may read a header as saved even while it is open.
    Seen { buffer: Option<ContentHash>, saved: Option<(Option<SystemTime>, u64)> },
    /// The file changed while it was in use, so the result is current for no text.
    Torn,
}

impl Stamp {
    pub fn of(files: &Files, path: &Path) -> Self {
        Self::Seen {
            buffer: files.buffer(path).map(|buffer| buffer.hash()),
            saved: fs::metadata(path).ok().map(|found| (found.modified().ok(), found.len())),
        }
    }
}

pub(super) type Stamps = FxHashMap<Arc<Path>, Stamp>;

/// A view of the files that remembers what one computation looked at.
pub struct Inputs<'w> {
    pub files: &'w Files,
    pub settings: Settings,
    pub(super) stamps: Mutex<Stamps>,
}

impl<'w> Inputs<'w> {
    pub fn new(files: &'w Files) -> Self {
        Self { files, settings: files.settings(), stamps: Mutex::default() }
    }

    /// Makes the result rest on a file or on a folder's entries, and says whether it exists.
    pub fn watch(&self, path: &Path) -> bool {
        let stamp = Stamp::of(self.files, path);
        self.note([(path.into(), stamp)]);
        stamp != Stamp::Seen { buffer: None, saved: None }
    }

    pub fn read(&self, path: &Path) -> Result<Arc<SourceFile>, Error> {
        let path = self.files.resolve(path);
        self.watch(&path);
        let source = self.files.read(&path);
        self.watch(&path);
        source
    }

    /// Watches the files, and gives those that are open with a text that is not the saved one.
    pub fn unsaved(&self, paths: impl Iterator<Item = PathBuf>) -> Vec<(PathBuf, Arc<SourceFile>)> {
        let changed = |path: PathBuf| {
            let resolved = self.files.resolve(&path);
            self.watch(&resolved);
            let buffer = self.files.buffer(&resolved)?;
            fs::read(&resolved).is_ok_and(|saved| saved != buffer.bytes()).then_some((path, buffer))
        };
        paths.filter_map(changed).collect()
    }

    pub(super) fn note(&self, stamps: impl IntoIterator<Item = (Arc<Path>, Stamp)>) {
        let mut own = self.stamps.lock();
        for (path, stamp) in stamps {
            let known = own.entry(path).or_insert(stamp);
            if *known != stamp {
                *known = Stamp::Torn;
            }
        }
    }
}
