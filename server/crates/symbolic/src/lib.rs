//! Runs the IR on symbolic values, and says which accesses may touch the same memory.
//!
//! This crate gives no verdict, never asks which language it sees, and reads no source text.

pub mod alias;
mod callers;
pub mod context;
pub mod execute;
mod origins;
pub mod program;
pub mod values;
