//! Turns a plan into edits. This crate decides a fix's form. It must not know whether a loop is
//! independent, or how safe a fix is: it says which conditions its edit tests, and is told the risks.

mod c_family;
mod callees;
mod fix;
pub mod mpi;
pub mod nest;
pub mod opencl;
pub mod openmp;
pub mod rayon;
mod stack;
mod text;

pub use fix::{Fix, FixKind, Refusal, proved};
