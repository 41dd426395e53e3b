//! The clauses of a pragma, with the code that some of them need around the loop.

pub mod errno;
mod extremum;
mod ordered;
pub mod random;
pub mod reduction;
pub mod schedule;
pub mod sharing;
mod target;
pub mod threshold;
