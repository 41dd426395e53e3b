//! Build systems.
