//! A project's jobs take turns: they share its build folder, and would spoil each other's timings.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use looplens_host::{Cancel, remove_abandoned};

use super::error::RunError;
use super::{OnProgress, Progress};
use crate::store;

const POLL: Duration = Duration::from_millis(100);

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

    /// Does `work` once no other job wants the lock, and sets `cancel` as soon as one does.
    pub fn while_unwanted<T>(
        root: &Path,
        cancel: &Cancel,
        work: impl FnOnce() -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let _lock = loop {
            match Self::if_free(root)? {
                Some(lock) => break lock,
                None if cancel.is_cancelled() => return Err(RunError::Cancelled),
                None => thread::sleep(POLL),
            }
        };
        let folder = store::create_folder(root)?;
        let queue = store::open_queue(&folder).map_err(store::unwritable(&folder))?;
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while done.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    match queue.try_lock() {
                        Err(TryLockError::WouldBlock) => cancel.cancel(),
                        _ => drop(queue.unlock()),
                    }
                }
            });
            let _working = working;
            work()
        })
    }

    /// `root` is the folder that has `.looplens/`.
    pub fn wait(root: &Path, cancel: &Cancel, progress: OnProgress) -> Result<Self, RunError> {
        let folder = store::create_folder(root)?;
        let file = store::open_lock(&folder).map_err(store::unwritable(&folder))?;
        let mut queue = None;
        // On a file system without locks, a job runs at once.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if cancel.is_cancelled() {
                return Err(RunError::Cancelled);
            }
            if queue.is_none() {
                progress(Progress::Stage("Waiting for another looplens job in this project"));
                let opened = store::open_queue(&folder).map_err(store::unwritable(&folder))?;
                // Without it, this job only waits longer.
                let _ = queue.insert(opened).lock_shared();
            }
            thread::sleep(POLL);
        }
        remove_abandoned(&folder.join(store::SCRATCH));
        Ok(Self { _lock: Arc::new(file) })
    }
}
