//! `looplens analyze`: verdicts, fixes and diagnostics, without running the user's code.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use looplens_engine::Report;
use looplens_engine::report::NoteEntry;

use super::options::CompilerFlags;
use super::output::print_json;
use super::{Status, sarif, verdicts};

/// Say which loops can run in parallel, and why the others cannot
#[derive(Args)]
pub struct Arguments {
    /// Source files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    flags: CompilerFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.flags.workspace()?;
    let mut seen = BTreeSet::new();
    let mut files: Vec<_> = arguments.paths.iter().flat_map(|p| workspace.sources(p)).collect();
    files.retain(|file| seen.insert(file.clone()));

    let mut report = Report::default();
    let mut failures = 0;
    for file in &files {
        match workspace.analyze(file) {
            Ok(analysis) => {
                report.add(&workspace, &analysis);
                if arguments.format == Format::Text {
                    verdicts::print_file(&workspace.display_path(file), &analysis)?;
                }
            }
            Err(error) => {
                failures += 1;
                writeln!(io::stderr(), "error: {error}")?;
                let file = workspace.display_path(file);
                report.notes.push(NoteEntry { file, message: error.to_string() });
            }
        }
        workspace.forget(file);
    }
    match arguments.format {
        _ if failures > 0 && failures == files.len() => {}
        Format::Text => verdicts::print_totals(&report, files.len() - failures)?,
        Format::Json => print_json(&report)?,
        Format::Sarif => print_json(&sarif::log(&report))?,
    }
    Ok(if failures == 0 { Status::Done } else { Status::Failed })
}
