//! Joins a stored profile with today's text and verdicts.

mod types;

pub use types::*;
