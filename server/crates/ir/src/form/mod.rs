//! How a loop is written, for the code that rewrites it. The analysis never looks here.

pub mod c_family;

#[derive(Debug, Default)]
pub enum Form {
    /// Nothing can be rewritten.
    #[default]
    None,
    CFamily(Box<c_family::LoopForm>),
}
