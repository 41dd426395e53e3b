//! What all fixes for C and C++ share. Each part of a plan adds to a draft, which is then laid out.

pub mod body;
pub mod c_loop;
pub mod canonical_loop;
pub mod draft;
pub mod guard;
pub mod layout;
pub mod lines;
mod macros;
pub mod preamble;
pub mod spelling;
pub mod term;
