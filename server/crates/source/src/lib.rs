//! Source files as bytes, with spans, positions, hashes and edits.
//!
//! No encoding is ever guessed: text is made only for display. This crate does no I/O.

pub mod c_text;
mod edit;
mod file;
mod semantics;
mod span;

pub use edit::{Edit, EditError, FileEdit, apply_edits};
pub use file::{ContentHash, Language, Position, SourceFile, is_translation_unit, without_dots};
pub use semantics::{Semantics, Sizes};
pub use span::Span;
