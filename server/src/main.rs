//! The `looplens` binary: the command line and the language server, two views of one engine.

fn main() {}
