//! What is on disk only for a while, and how a file is replaced.

mod attributes;
pub(crate) mod replace;
mod temporary;

pub use replace::{Replacement, check_room, replace_entry, replace_together, write_whole};
pub use temporary::{Temporary, remove_abandoned, remove_tree};
