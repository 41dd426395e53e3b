//! Puts the findings of `depend` into English.
//!
//! This crate decides nothing, and reads no source text: all that it says is in the data it is given.

mod claim;
mod finding;
mod reason;
mod risk;
mod unproved;

pub use claim::claim;
pub use finding::{nesting, race, summary};
pub use reason::{ReasonText, reason};
pub use risk::warnings;
pub use unproved::unproved;
