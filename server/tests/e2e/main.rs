//! End-to-end tests of the `looplens` binary. They are one program because linking is slow.

mod bad_input;
mod scratch;
