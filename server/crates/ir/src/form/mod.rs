//! How a loop is written, for the code that rewrites it. The analysis only passes over the hidden ones.

pub mod c_family;
pub mod rust;

#[derive(Debug, Default)]
pub enum Form {
    /// Nothing can be rewritten.
    #[default]
    None,
    /// The loop models something, or is a copy of one that stands elsewhere. It gets no verdict.
    Hidden,
    CFamily(Box<c_family::LoopForm>),
    Rust(Box<rust::LoopForm>),
}
