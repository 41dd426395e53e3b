//! Turns a plan into edits. This crate decides a fix's form, never whether the loop is independent.

mod c_layout;
mod fix;
pub mod mpi;
pub mod nest;
pub mod opencl;
pub mod openmp;
pub mod rayon;
mod stack;
mod text;

pub use fix::{FileEdit, Fix, FixKind, Refusal};
pub use looplens_depend::Safety;
