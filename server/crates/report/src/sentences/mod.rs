//! Results in words, for the terminal, the editor and the page alike.

pub mod check;
pub mod grounds;
pub mod prediction;
pub mod roofline;
pub mod scaling;
pub mod trial;
pub mod units;
