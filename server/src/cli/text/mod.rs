//! Results as text for a terminal.

pub mod hotspots;
pub mod kernels;
pub mod progress;
pub mod ranks;
pub mod scaling;
mod snippet;
pub mod style;
pub mod trials;
pub mod verdicts;
