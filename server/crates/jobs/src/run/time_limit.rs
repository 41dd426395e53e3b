//! Stops a sampled run that takes too long, whether or not it shows any sign of life.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use looplens_host::Cancel;

use super::error::RunError;

pub(crate) struct TimeLimit(pub Duration);

impl TimeLimit {
    /// The flag that `work` is given is set at the limit, or when the job is cancelled.
    pub fn run<T, E: From<RunError>>(
        &self,
        cancel: &Cancel,
        work: impl FnOnce(&Cancel) -> Result<T, E>,
    ) -> Result<T, E> {
        let stop = &cancel.child();
        let result = thread::scope(|scope| {
            let (_working, finished) = channel::<()>();
            scope.spawn(move || {
                if finished.recv_timeout(self.0) == Err(RecvTimeoutError::Timeout) {
                    stop.cancel();
                }
            });
            work(stop)
        });
        match result {
            _ if cancel.is_cancelled() => Err(RunError::Cancelled.into()),
            _ if stop.is_cancelled() => Err(RunError::TimedOut(self.0.as_secs_f64()).into()),
            result => result,
        }
    }
}
