//! Stops a run before it fills the disk.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use super::ConfineError;
use crate::cancel::Cancel;

const POLL: Duration = Duration::from_millis(100);
/// Looking at very many files takes no more of a core than one part in so many.
const CORE_SHARE_DIVISOR: u32 = 100;

pub struct OutputLimit<'a> {
    pub folders: Vec<PathBuf>,
    /// Bytes that come into the folders and do not count.
    pub copied: &'a AtomicU64,
    pub limit: u64,
}

impl OutputLimit<'_> {
    /// Sets `halt` if the folders grow past the limit while `work` goes on.
    pub fn watch<T>(&self, halt: &Cancel, work: impl FnOnce() -> T) -> Result<T, ConfineError> {
        let allowed = self.bytes().saturating_add(self.limit);
        let is_past = || self.bytes().saturating_sub(self.copied.load(Ordering::Relaxed)) > allowed;
        let (result, was_halted) = thread::scope(|scope| {
            let (working, finished) = channel::<()>();
            let watcher = scope.spawn(move || {
                let mut pause = POLL;
                while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let started = Instant::now();
                    if is_past() {
                        halt.cancel();
                        return true;
                    }
                    pause = POLL.max(started.elapsed() * CORE_SHARE_DIVISOR).min(POLL * 20);
                }
                is_past()
            });
            let result = work();
            drop(working);
            (result, watcher.join().unwrap_or(true))
        });
        if was_halted { Err(ConfineError::TooMuchOutput(self.limit)) } else { Ok(result) }
    }

    /// The holes of a sparse file do not count, nor the unused end of a block.
    fn bytes(&self) -> u64 {
        let entries = self.folders.iter().flat_map(WalkDir::new).flatten();
        let files = entries.filter_map(|entry| entry.metadata().ok()).filter(|it| it.is_file());
        files.map(|file| file.len().min(file.blocks() * 512)).sum()
    }
}
