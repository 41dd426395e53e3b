//! `looplens lsp`: the language server.

use anyhow::Result;
use clap::Args;

use super::Status;
use crate::lsp::{ExitKind, serve};

/// Run the language server on standard input and output
#[derive(Args)]
pub struct Arguments {
    /// Changes nothing, but some editors always pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run() -> Result<Status> {
    Ok(if serve()? == Some(ExitKind::Abrupt) { Status::Negative } else { Status::Done })
}
