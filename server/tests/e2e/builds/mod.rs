//! Verdicts and fixes follow the real build.
mod waking;
mod ways;
