//! `looplens schema`: the JSON Schema of `looplens.toml` or of the report.

use anyhow::Result;
use clap::{Args, ValueEnum};
use looplens_engine::schema;

use super::Status;
use super::output::print_json;

/// Print the JSON Schema of looplens.toml or of the JSON report
#[derive(Args)]
pub struct Arguments {
    /// What to describe
    of: Subject,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// looplens.toml
    Config,
    /// What a command prints with --format json
    Report,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    print_json(&match arguments.of {
        Subject::Config => schema::of_config(),
        Subject::Report => schema::of_report(),
    })?;
    Ok(Status::Done)
}
