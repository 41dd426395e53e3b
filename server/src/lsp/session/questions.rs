//! What the session remembers between the times that it asks the build.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Questions {
    /// Told whenever an open file may have come to have a question.
    pub arisen: Notify,
    /// Held while the build is asked.
    pub turn: tokio::sync::Mutex<()>,
    is_retry_due: AtomicBool,
    /// Their questions were put and are still open, so asking again would only repeat that.
    given_up: Mutex<FxHashSet<PathBuf>>,
}

impl Questions {
    /// What has failed before may work with the new text.
    pub fn build_file_changed(&self) {
        self.given_up.lock().clear();
        self.is_retry_due.store(true, Ordering::Relaxed);
        self.arisen.notify_one();
    }

    pub fn take_retry(&self) -> bool {
        self.is_retry_due.swap(false, Ordering::Relaxed)
    }

    /// Unless a build file has changed since the question was put.
    pub fn give_up(&self, files: impl IntoIterator<Item = PathBuf>) {
        if !self.is_retry_due.load(Ordering::Relaxed) {
            self.given_up.lock().extend(files);
        }
    }

    pub fn has_given_up(&self, file: &Path) -> bool {
        self.given_up.lock().contains(file)
    }
}
