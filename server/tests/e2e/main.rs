//! End-to-end tests of the `looplens` binary. They are one program because linking is slow.

mod affine_nests;
mod architecture;
mod bad_input;
mod c_projects;
mod commands;
mod expectations;
mod fixtures;
mod openmp_fixes;
mod rayon;
mod scratch;
mod survey;
mod tools;
