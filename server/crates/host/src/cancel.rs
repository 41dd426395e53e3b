//! A flag that stops a job from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Self>>,
    deadline: Option<Instant>,
}

impl Cancel {
    /// The flag that Ctrl-C, a hang-up or `kill` sets from now on, instead of ending this process.
    /// Children have their own process groups, so the terminal's signals do not reach them.
    #[allow(unsafe_code)]
    pub fn on_interrupt() -> Self {
        static INTERRUPTED: OnceLock<Cancel> = OnceLock::new();
        extern "C" fn handle(_signal: libc::c_int) {
            if let Some(cancel) = INTERRUPTED.get() {
                cancel.cancel();
            }
        }
        let cancel = INTERRUPTED.get_or_init(Self::default).clone();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            // SAFETY: the handler only loads and stores atomics.
            unsafe { libc::signal(signal, handle as *const () as libc::sighandler_t) };
        }
        cancel
    }

    /// A flag that is set with this one, and can also be set alone.
    pub fn child(&self) -> Self {
        Self { parent: Some(Arc::new(self.clone())), ..Self::default() }
    }

    /// The same, but it also sets itself when the time is up.
    pub fn child_with_limit(&self, limit: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(limit), ..self.child() }
    }

    pub fn cancel(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
            || self.parent.as_deref().is_some_and(Self::is_cancelled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_reaches_its_children_and_not_its_parent() {
        let parent = Cancel::default();
        let [late, due] = [3600, 0].map(|it| parent.child_with_limit(Duration::from_secs(it)));
        assert!(due.is_cancelled() && !late.is_cancelled() && !parent.is_cancelled());
        parent.cancel();
        assert!(late.is_cancelled());
    }
}
