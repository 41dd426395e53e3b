//! Stops a sampled run that takes too long, whether or not it shows any sign of life.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;

use looplens_host::Cancel;

use super::Job;
use super::error::RunError;

impl Job<'_> {
    /// The flag that `work` is given is set at the limit, or when the job is cancelled.
    pub(crate) fn within_time_limit<T, E: From<RunError>>(
        &self,
        work: impl FnOnce(&Cancel) -> Result<T, E>,
    ) -> Result<T, E> {
        let (limit, stop) = (self.config.time_limit(), &self.cancel.child());
        let result = thread::scope(|scope| {
            let (_working, finished) = channel::<()>();
            scope.spawn(move || {
                if finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    stop.cancel();
                }
            });
            work(stop)
        });
        match result {
            _ if self.cancel.is_cancelled() => Err(RunError::Cancelled.into()),
            _ if stop.is_cancelled() => Err(RunError::TimedOut(limit.as_secs_f64()).into()),
            result => result,
        }
    }
}
