//! Verdicts and fixes follow the real build.
