//! Copies of the user's files, in which a build or a run may write, and all else that is
//! on disk only for a while.

mod attributes;
pub(crate) mod mirror;
pub(crate) mod replace;
mod snapshot;
mod temporary;

pub use mirror::{Mirror, Reach};
pub use replace::{Replacement, check_room, replace_entry, replace_together, write_whole};
pub use snapshot::Snapshot;
pub use temporary::{Temporary, remove_abandoned};
