//! A flag that stops a job from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Self>>,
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
        Self { flag: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub fn cancel(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.flag.load(Ordering::Relaxed) || self.parent.as_deref().is_some_and(Self::is_cancelled)
    }
}
