//! Puts the findings of `depend` into English.
//!
//! This crate decides nothing, and reads no source text: all that it says is in the data it is given.

mod risk;

pub use risk::warnings;
