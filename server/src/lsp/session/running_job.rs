//! The one job that a session may be running, and how to stop it.

use std::sync::Arc;

use looplens_host::Cancel;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tower_lsp_server::ls_types::ProgressToken;

#[derive(Default)]
pub struct RunningJob {
    /// Held by the job's thread until its programs have ended.
    turn: Arc<tokio::sync::Mutex<()>>,
    latest: Mutex<Option<(ProgressToken, Cancel)>>,
}

impl RunningJob {
    /// `None` if another job has its turn.
    pub fn begin(&self, token: &ProgressToken, cancel: &Cancel) -> Option<OwnedMutexGuard<()>> {
        let turn = self.turn.clone().try_lock_owned().ok()?;
        *self.latest.lock() = Some((token.clone(), cancel.clone()));
        Some(turn)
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
