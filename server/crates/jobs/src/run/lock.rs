//! A project's jobs take turns: they share its build folder, and would spoil each other's timings.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use looplens_host::{Cancel, remove_abandoned};

use super::error::RunError;
use super::{OnProgress, Progress};
use crate::store;

/// A lock that the system gives up however the process ends. Clones share it.
#[derive(Clone)]
pub(crate) struct JobLock {
    _lock: Arc<File>,
}

impl JobLock {
    /// `None` if another job has it.
    pub fn if_free(root: &Path) -> Result<Option<Self>, RunError> {
        let impatient = Cancel::default();
        impatient.cancel();
        match Self::wait(root, &impatient, &mut |_| {}) {
            Err(RunError::Cancelled) => Ok(None),
            taken => taken.map(Some),
        }
    }

    /// `root` is the folder that has `.looplens/`.
    pub fn wait(root: &Path, cancel: &Cancel, progress: OnProgress) -> Result<Self, RunError> {
        let folder = store::create_folder(root)?;
        let file = store::open_lock(&folder).map_err(store::unwritable(&folder))?;
        let mut has_waited = false;
        // On a file system without locks, a job runs at once.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if cancel.is_cancelled() {
                return Err(RunError::Cancelled);
            }
            if !std::mem::replace(&mut has_waited, true) {
                progress(Progress::Stage("Waiting for another looplens job in this project"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        remove_abandoned(&folder.join(store::SCRATCH));
        Ok(Self { _lock: Arc::new(file) })
    }
}
