//! End-to-end tests of the `looplens` binary. They are one program because linking is slow.

mod affine_nests;
mod architecture;
mod bad_input;
mod c_projects;
mod check;
mod commands;
mod edits;
mod expectations;
mod faults;
mod fixtures;
mod fuzz;
mod gains;
mod limits;
mod machine;
mod mpi;
mod opencl;
mod openmp_fixes;
mod origins;
mod rayon;
mod roofline;
mod scaling;
mod scratch;
mod survey;
mod tools;
mod transformations;
mod work;
