//! The user's files as an analysis sees them: unsaved buffers over the disk, the configuration, and
//! the tracking of reads that tells when a cached result has gone stale.

mod cache;
mod config;
mod inputs;
mod sources;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::SourceFile;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use self::cache::{FileCache, Weight};
pub use self::config::{CONFIG_FILE, Config, split_words};
pub use self::inputs::Inputs;
pub use self::sources::{is_kernel_file, is_source, walk};
use crate::error::Error;

pub(crate) const MAX_SOURCE_BYTES: u64 = 8 << 20;
/// Of a compile database, a stored result or a profile that is read whole.
pub const MAX_DATA_BYTES: u64 = 512 << 20;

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
    /// The name of the build system to use, in place of that in looplens.toml.
    pub build_system: Option<String>,
}

/// The open buffers, and behind them the files as they are saved.
pub struct Files {
    root: PathBuf,
    settings: Mutex<Settings>,
    buffers: Mutex<FxHashMap<PathBuf, Arc<SourceFile>>>,
}

impl Files {
    pub(crate) fn new(root: &Path, settings: Settings) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Self { root, settings: Mutex::new(settings), buffers: Mutex::default() }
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

    /// The one path by which a file is known: absolute, and without links if it exists.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let path = self.root.join(path);
        path.canonicalize().unwrap_or(path)
    }

    /// A path as reports show it: relative to the root when it lies under it.
    pub fn display_path(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// Makes `bytes` stand for the file, until the next call or until it is closed.
    pub fn open(&self, path: &Path, bytes: Vec<u8>) -> Arc<SourceFile> {
        let path = self.resolve(path);
        let source = Arc::new(SourceFile::new(&path, bytes));
        self.buffers.lock().insert(path, source.clone());
        source
    }

    pub(crate) fn drop_buffer(&self, path: &Path) {
        self.buffers.lock().remove(&self.resolve(path));
    }

    fn buffer(&self, resolved: &Path) -> Option<Arc<SourceFile>> {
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
pub fn read_saved(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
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
