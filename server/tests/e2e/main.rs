//! End-to-end tests of the `looplens` binary. They are one program because linking is slow.

mod bad_input;
#[allow(dead_code)]
mod expectations;
#[allow(dead_code)]
mod fixtures;
mod rayon;
mod scratch;
#[allow(dead_code)]
mod tools;
