//! The state behind every command and request: settings, unsaved buffers and cached analyses.

mod analyze;
pub(crate) mod cache;
pub(crate) mod config;
pub(crate) mod inputs;
pub(crate) mod sources;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::SourceFile;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::cache::Cache;
use crate::Error;
use crate::analysis::c_family;

pub(crate) const MAX_SOURCE_BYTES: u64 = 8 << 20;
/// Of a compile database, a stored result or a profile that is read whole.
pub(crate) const MAX_DATA_BYTES: u64 = 512 << 20;

/// The stack that a thread needs to call [`Workspace::analyze`], which recurses as deep as the code nests.
pub const ANALYSIS_STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    #[default]
    Trusted,
    /// No program may be started, not even the compiler.
    Untrusted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub trust: Trust,
    /// Compiler flags that come after the project's own. Their paths count from the root.
    pub cflags: Vec<String>,
}

/// Can be shared between threads. No lock is held while a file is analysed.
#[derive(Default)]
pub struct Workspace {
    root: PathBuf,
    settings: Mutex<Settings>,
    buffers: Mutex<FxHashMap<PathBuf, Arc<SourceFile>>>,
    pub(crate) rust_files: crate::analysis::rust::ParsedFiles,
    analyses: Cache<PathBuf, analyze::Analyzed>,
    pub(crate) c_family: c_family::Caches,
}

impl Workspace {
    /// `root` is the editor's folder or the working directory. Files need not lie under it.
    pub fn new(root: &Path, settings: Settings) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Self { root, settings: Mutex::new(settings), ..Self::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn settings(&self) -> Settings {
        self.settings.lock().clone()
    }

    pub fn configure(&self, settings: Settings) {
        *self.settings.lock() = settings;
    }

    /// The one path by which the engine knows a file: absolute, and without links if it exists.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let path = self.root.join(path);
        path.canonicalize().unwrap_or(path)
    }

    /// A path as reports show it: relative to the root when it lies under it.
    pub fn display_path(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// Makes `bytes` stand for the file, until the next call or [`Self::close`].
    pub fn open(&self, path: &Path, bytes: Vec<u8>) -> Arc<SourceFile> {
        let path = self.resolve(path);
        let source = Arc::new(SourceFile::new(&path, bytes));
        self.buffers.lock().insert(path, source.clone());
        source
    }

    pub fn close(&self, path: &Path) {
        let path = self.resolve(path);
        self.buffers.lock().remove(&path);
        self.forget(&path);
    }

    /// Frees the cached analysis of a file.
    pub fn forget(&self, path: &Path) {
        self.analyses.remove(&self.resolve(path));
    }

    pub(crate) fn buffer(&self, resolved: &Path) -> Option<Arc<SourceFile>> {
        self.buffers.lock().get(resolved).cloned()
    }

    /// The open buffer, or else the file as saved.
    pub fn read(&self, path: &Path) -> Result<Arc<SourceFile>, Error> {
        let path = self.resolve(path);
        let source = match self.buffer(&path) {
            Some(buffer) => buffer,
            None => Arc::new(SourceFile::new(&path, read_saved(&path, MAX_SOURCE_BYTES)?)),
        };
        match source.bytes() {
            bytes if bytes.len() as u64 > MAX_SOURCE_BYTES => {
                Err(Error::TooLarge(path, MAX_SOURCE_BYTES))
            }
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..] => {
                Err(Error::Utf16(path))
            }
            bytes if bytes.contains(&b'\r') && !bytes.contains(&b'\n') => {
                Err(Error::BareCarriageReturns(path))
            }
            _ => Ok(source),
        }
    }
}

/// Refuses a pipe or a device, which could block or never end.
pub(crate) fn read_saved(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let unreadable = |cause| Error::Unreadable { path: path.to_owned(), cause };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(unreadable(std::io::Error::other("it is not a regular file")));
    }
    if metadata.len() > limit {
        return Err(Error::TooLarge(path.to_owned(), limit));
    }
    fs::read(path).map_err(unreadable)
}
