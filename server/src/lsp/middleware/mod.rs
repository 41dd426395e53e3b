//! Layers that every message passes through before the router sees it.

mod catch_panic;
mod exit;
pub use self::catch_panic::CatchPanic;
pub use self::exit::{ExitKind, WatchExit};
