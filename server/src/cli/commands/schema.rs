//! `looplens schema`: the JSON Schema of `looplens.toml` or of the report.

use anyhow::Result;
use clap::{Args, ValueEnum};
use looplens_report::json::schema;

use super::Status;
use crate::cli::output::print_json;

/// Print the JSON Schema of looplens.toml or of the JSON report
#[derive(Args)]
pub struct Arguments {
    /// What to describe
    of: PublicFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum PublicFormat {
    /// looplens.toml
    Config,
    /// What a command prints with --format json
    Report,
    /// The data in the report page. This and the next are for generating TypeScript, and may change.
    #[value(hide = true)]
    Page,
    /// What the language server offers beyond standard LSP
    #[value(hide = true)]
    Protocol,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    print_json(&match arguments.of {
        PublicFormat::Config => schema::of_config(),
        PublicFormat::Report => schema::of_report(),
        PublicFormat::Page => looplens_report::page::schema(),
        PublicFormat::Protocol => crate::lsp::schema(),
    })?;
    Ok(Status::Done)
}
