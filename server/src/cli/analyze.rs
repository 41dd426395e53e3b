//! `looplens analyze`: verdicts, fixes and diagnostics, without running the user's code.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_engine::Report;

use super::Status;
use super::options::CompilerFlags;
use super::output::{Format, print_json};

/// Say which loops can run in parallel, and why the others cannot
#[derive(Args)]
pub struct Arguments {
    /// Source files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    flags: CompilerFlags,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.flags.workspace()?;
    let mut report = Report::default();
    for path in &arguments.paths {
        report.add(&workspace, &*workspace.analyze(path)?);
    }
    match arguments.format {
        Format::Json => print_json(&report)?,
        Format::Text => {
            for entry in &report.loops {
                writeln!(io::stdout(), "{}:{}: {}", entry.file, entry.line, entry.summary)?;
            }
        }
    }
    Ok(Status::Done)
}
