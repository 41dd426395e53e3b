//! The `looplens` binary: the command line and the language server, two views of one engine.

mod cli;
mod lsp;
mod report_page;

fn main() -> std::process::ExitCode {
    cli::main()
}
