//! Lowers C, C++, OpenCL C and Rust text to the IR. The only crate that knows tree-sitter.
//!
//! It says what the code does, or that a construct is opaque, and knows nothing of verdicts or fixes.

pub mod c_family;
pub mod opencl;
pub mod rust;
