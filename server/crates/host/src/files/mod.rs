//! Temporary files and folders, and how a file is replaced safely.

mod attributes;
mod replace;
mod temporary;

pub use replace::{Replacement, check_room, replace_entry, replace_together, write_whole};
pub use temporary::Temporary;
