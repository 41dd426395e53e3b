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
    of: Described,
}

#[derive(Clone, Copy, ValueEnum)]
enum Described {
    /// looplens.toml
    Config,
    /// What a command prints with --format json
    Report,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    print_json(&match arguments.of {
        Described::Config => schema::of_config(),
        Described::Report => schema::of_report(),
    })?;
    Ok(Status::Done)
}
