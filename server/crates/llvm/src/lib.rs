//! Reads the LLVM text that clang and rustc print, and finds what a piece of code can reach.
//!
//! It keeps only who calls, names or stores to which symbol, and at which line. It starts no
//! compiler, and must not know loops or verdicts.

mod body;
mod module;
mod names;
mod reach;
mod read;
mod text;

pub use crate::module::{Location, Module, Origin, Region, Symbol};
pub use crate::names::crate_of;
pub use crate::reach::{Reached, Visit, reach};
