//! The one job that a session may be running, and how to stop it.

use std::sync::Arc;
use std::time::Duration;

use looplens_host::Cancel;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tower_lsp_server::ls_types::ProgressToken;

const POLL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct RunningJob {
    /// Held by the job's thread until its programs have ended.
    turn: Arc<tokio::sync::Mutex<()>>,
    latest: Mutex<Option<(ProgressToken, Cancel)>>,
    /// Stops the latest job, if the user did not start that.
    in_background: Mutex<Option<Cancel>>,
}

impl RunningJob {
    /// `None` if another job of the user's has its turn.
    pub async fn begin(
        &self,
        token: &ProgressToken,
        cancel: &Cancel,
    ) -> Option<OwnedMutexGuard<()>> {
        self.give_way().await;
        self.try_begin(token, cancel)
    }

    /// Waits until no job runs. `interrupt` is set when the user starts one.
    pub async fn begin_in_background(
        &self,
        token: &ProgressToken,
        cancel: &Cancel,
        interrupt: &Cancel,
    ) -> OwnedMutexGuard<()> {
        loop {
            // To queue for the turn would be to take it ahead of the user's next job.
            if let Some(turn) = self.try_begin(token, cancel) {
                *self.in_background.lock() = Some(interrupt.clone());
                return turn;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn try_begin(&self, token: &ProgressToken, cancel: &Cancel) -> Option<OwnedMutexGuard<()>> {
        let turn = self.turn.clone().try_lock_owned().ok()?;
        *self.latest.lock() = Some((token.clone(), cancel.clone()));
        *self.in_background.lock() = None;
        Some(turn)
    }

    /// Returns once no job is left that the user did not start.
    pub async fn give_way(&self) {
        let Some(interrupt) = self.in_background.lock().take() else { return };
        interrupt.cancel();
        drop(self.turn.lock().await);
    }

    pub fn cancel(&self, token: &ProgressToken) {
        if let Some((_, cancel)) = self.latest.lock().as_ref().filter(|(own, _)| own == token) {
            cancel.cancel();
        }
    }

    /// Returns once no program of ours is left.
    pub async fn stop(&self) {
        if let Some((_, cancel)) = self.latest.lock().take() {
            cancel.cancel();
        }
        drop(self.turn.lock().await);
    }
}
