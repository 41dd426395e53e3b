//! What one confined run did.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use looplens_host::{ProcessExit, View, remove_tree};

use crate::run::{OnProgress, Progress, RunError, exit};

/// The bytes of output that are shown when a run fails.
pub(crate) const SHOWN_OUTPUT_BYTES: usize = 4000;
/// A program that fails after less CPU time has not begun its work.
const SHORTEST_WORK: Duration = Duration::from_millis(20);

/// The files go when it is dropped.
pub(crate) struct RunOutcome {
    /// `None` if it was stopped at the limit.
    pub exit: Option<ProcessExit>,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
    /// Each file that it wrote: where that would be in the user's tree, and where it is kept.
    pub written: Vec<(PathBuf, PathBuf)>,
    /// Each file or folder that was there before it, and that it deleted or renamed.
    pub removed: Vec<PathBuf>,
    /// The files as it left them.
    pub(super) view: View,
    pub(super) folder: PathBuf,
    /// The folder of the copy that it ran in.
    pub(super) copy: PathBuf,
}

impl RunOutcome {
    /// Completes "The program ...".
    pub fn failure(&self) -> Option<String> {
        let stopped = "did not end in time (see `timeout` in looplens.toml)";
        self.exit.map_or(Some(stopped.into()), |exit| exit::failure(exit.status))
    }

    /// The run's wall time. If it failed, the end of its output is shown.
    pub fn succeeded(&self, progress: OnProgress) -> Result<Duration, RunError> {
        let Some(failure) = self.failure() else {
            return Ok(self.exit.map(|exit| exit.wall).unwrap_or_default());
        };
        self.show_end_of_output(progress);
        Err(RunError::RunFailed { failure })
    }

    /// The same, but a program that has done its work may exit with any status.
    pub fn completed(&self, progress: OnProgress) -> Result<Duration, RunError> {
        let has_worked =
            |exit: &ProcessExit| exit.status.signal().is_none() && exit.user > SHORTEST_WORK;
        self.exit.filter(has_worked).map_or_else(|| self.succeeded(progress), |exit| Ok(exit.wall))
    }

    pub(super) fn show_end_of_output(&self, progress: OnProgress) {
        for words in [&self.stdout, &self.stderr].map(|file| self.read(file)) {
            progress(Progress::Output(&words[words.len().saturating_sub(SHOWN_OUTPUT_BYTES)..]));
        }
    }

    /// One of its files, without what tells one version from another in `argv[0]`. A link is read as
    /// the path that it holds.
    pub fn read(&self, file: &Path) -> Vec<u8> {
        let target = fs::read_link(file).map(|target| target.into_os_string().into_encoded_bytes());
        let mut bytes = target.or_else(|_| fs::read(file)).unwrap_or_default();
        let own = self.copy.as_os_str().as_encoded_bytes();
        let number = self.copy.file_name().unwrap_or_default().len();
        for end in Vec::from_iter(memchr::memmem::find_iter(&bytes, own).map(|at| at + own.len())) {
            bytes[end - number..end].fill(b'0');
        }
        bytes
    }
}

impl Drop for RunOutcome {
    fn drop(&mut self) {
        remove_tree(&self.folder);
    }
}
