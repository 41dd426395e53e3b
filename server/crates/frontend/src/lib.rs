//! Lowers C, C++ and Rust text to the IR. The only crate that knows tree-sitter.

pub mod c_family;
pub mod opencl;
pub mod rust;
