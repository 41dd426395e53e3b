//! Caching by what was read: a result stands until one of the files behind it changes.

use std::cell::RefCell;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use looplens_source::{ContentHash, SourceFile};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{Error, Settings, Workspace};

/// Both count, because the preprocessor reads a header as saved even while it is open.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    buffer: Option<ContentHash>,
    saved: Option<(Option<SystemTime>, u64)>,
}

impl Stamp {
    fn of(workspace: &Workspace, path: &Path) -> Self {
        Self {
            buffer: workspace.buffer(path).map(|buffer| buffer.hash()),
            saved: fs::metadata(path).ok().map(|found| (found.modified().ok(), found.len())),
        }
    }
}

type Stamps = FxHashMap<PathBuf, Stamp>;

/// A view of the workspace that remembers what one computation looked at.
pub(crate) struct Inputs<'w> {
    pub workspace: &'w Workspace,
    pub settings: Settings,
    stamps: RefCell<Stamps>,
}

impl<'w> Inputs<'w> {
    pub fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, settings: workspace.settings(), stamps: RefCell::default() }
    }

    /// Makes the result rest on a file or on a folder's entries, and says whether it exists.
    pub fn watch(&self, path: &Path) -> bool {
        let mut stamps = self.stamps.borrow_mut();
        let stamp =
            stamps.entry(path.to_owned()).or_insert_with(|| Stamp::of(self.workspace, path));
        stamp.buffer.is_some() || stamp.saved.is_some()
    }

    pub fn read(&self, path: &Path) -> Result<Arc<SourceFile>, Error> {
        let path = self.workspace.resolve(path);
        self.watch(&path);
        self.workspace.read(&path)
    }

    fn inherit(&self, stamps: &Stamps) {
        let mut own = self.stamps.borrow_mut();
        for (path, stamp) in stamps {
            own.entry(path.clone()).or_insert(*stamp);
        }
    }
}

struct Entry<V> {
    value: Arc<V>,
    settings: Settings,
    stamps: Stamps,
}

impl<V> Entry<V> {
    fn is_current(&self, inputs: &Inputs) -> bool {
        self.settings == inputs.settings
            && self.stamps.iter().all(|(path, stamp)| Stamp::of(inputs.workspace, path) == *stamp)
    }
}

pub(crate) struct Cache<K, V>(Mutex<FxHashMap<K, Arc<Entry<V>>>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V> Cache<K, V> {
    /// The caller's result comes to rest on all that this value, or the failure, rests on.
    pub fn get_or_compute(
        &self,
        caller: &Inputs,
        key: &K,
        compute: impl FnOnce(&Inputs) -> Result<V, Error>,
    ) -> Result<Arc<V>, Error> {
        let cached = self.0.lock().get(key).cloned();
        if let Some(entry) = cached.filter(|entry| entry.is_current(caller)) {
            caller.inherit(&entry.stamps);
            return Ok(entry.value.clone());
        }
        let inputs = Inputs { settings: caller.settings.clone(), ..Inputs::new(caller.workspace) };
        let result = compute(&inputs);
        let stamps = inputs.stamps.into_inner();
        caller.inherit(&stamps);
        let value = Arc::new(result?);
        let entry = Entry { value: value.clone(), settings: inputs.settings, stamps };
        self.0.lock().insert(key.clone(), Arc::new(entry));
        Ok(value)
    }

    pub fn remove(&self, key: &K) {
        self.0.lock().remove(key);
    }
}
