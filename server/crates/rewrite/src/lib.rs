//! Turns a plan into edits. This crate decides a fix's form, never whether the loop is independent.

mod fix;
pub mod openmp;
pub mod rayon;
mod stack;

pub use fix::{FileEdit, Fix, FixKind, Refusal, Safety};
