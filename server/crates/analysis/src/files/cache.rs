//! Keeps results for as long as what they were computed from stays the same.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Settings;
use super::inputs::{Inputs, Stamp, Stamps};
use crate::error::Error;

const BYTES_PER_STAMP: usize = 80;

/// A rough size in memory.
pub trait Weight {
    fn bytes(&self) -> usize;
}

pub struct Cached<V> {
    pub value: Arc<V>,
    settings: Settings,
    stamps: Stamps,
    bytes: OnceLock<usize>,
}

impl<V> Cached<V> {
    /// Nothing has changed but what `is_excused`.
    pub fn holds(&self, inputs: &Inputs, is_excused: impl Fn(&Path) -> bool) -> bool {
        let has_changed = |(path, stamp): &(&Arc<Path>, &Stamp)| {
            Stamp::of(inputs.files, path) != **stamp && !is_excused(path)
        };
        if let Some((path, _)) = self.stamps.iter().find(has_changed) {
            tracing::debug!(changed = %path.display(), "a cached result is out of date");
            return false;
        }
        self.settings == inputs.settings
    }

    pub fn pass_to(&self, caller: &Inputs) -> Arc<V> {
        caller.note(self.stamps.iter().map(|(path, stamp)| (path.clone(), *stamp)));
        self.value.clone()
    }
}

/// An entry, and when it was last used.
type LastUse<V> = (Arc<Cached<V>>, Instant);

/// One value for each file or folder.
pub struct FileCache<V>(Mutex<FxHashMap<PathBuf, LastUse<V>>>);

impl<V> Default for FileCache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V> FileCache<V> {
    /// The caller's result comes to rest on all that this value, or the failure, rests on.
    pub fn get_or_compute(
        &self,
        caller: &Inputs,
        path: &Path,
        compute: impl FnOnce(&Inputs) -> Result<V, Error>,
    ) -> Result<Arc<V>, Error> {
        match self.entry(path).filter(|entry| entry.holds(caller, |_| false)) {
            Some(entry) => Ok(entry.pass_to(caller)),
            None => self.compute(caller, path, compute),
        }
    }

    /// Whether it still holds or not.
    pub fn entry(&self, path: &Path) -> Option<Arc<Cached<V>>> {
        let mut slots = self.0.lock();
        let (entry, used) = slots.get_mut(path)?;
        *used = Instant::now();
        Some(entry.clone())
    }

    pub fn compute<E>(
        &self,
        caller: &Inputs,
        path: &Path,
        compute: impl FnOnce(&Inputs) -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        let inputs = Inputs { settings: caller.settings.clone(), ..Inputs::new(caller.files) };
        let result = compute(&inputs);
        let (stamps, settings) = (inputs.stamps.into_inner(), inputs.settings);
        caller.note(stamps.clone());
        let value = Arc::new(result?);
        let entry = Cached { value: value.clone(), settings, stamps, bytes: OnceLock::new() };
        // The entry that this displaces is freed outside the lock.
        let _displaced = self.0.lock().insert(path.to_owned(), (Arc::new(entry), Instant::now()));
        Ok(value)
    }

    pub fn remove(&self, path: &Path) {
        self.0.lock().remove(path);
    }

    /// Frees those longest unused until the rest fit, but for any that have been used `since`.
    pub fn trim(&self, budget: usize, since: Instant)
    where
        V: Weight,
    {
        let mut slots = self.0.lock();
        let weigh = |entry: &Cached<V>| {
            *entry.bytes.get_or_init(|| entry.value.bytes() + entry.stamps.len() * BYTES_PER_STAMP)
        };
        let mut ages = Vec::from_iter(slots.values().map(|(entry, used)| (*used, weigh(entry))));
        ages.sort();
        let mut bytes = 0;
        let too_many = ages.iter().rfind(|(_, own)| {
            bytes += own;
            bytes > budget
        });
        if let Some((newest, _)) = too_many {
            slots.retain(|_, (_, used)| *used > *newest || *used >= since);
        }
    }
}
