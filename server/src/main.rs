//! The `looplens` binary: the command line and the language server, two views of the same results.

mod cli;
mod lsp;

use std::process::ExitCode;

/// An analysis makes millions of small allocations, and takes a fifth longer with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Some(_cleanup) = looplens_host::CleanupProcess::start() else { return ExitCode::SUCCESS };
    cli::main()
}
