//! `looplens analyze`: verdicts, fixes and diagnostics.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use looplens_report::json::{NoteEntry, Report};

use super::Status;
use crate::cli::arguments::{BuildOption, CompilerFlags};
use crate::cli::asking;
use crate::cli::output::print_json;
use crate::cli::sarif;
use crate::cli::text::verdicts;

/// Say which loops can run in parallel, and why the others cannot
#[derive(Args)]
pub struct Arguments {
    /// Source files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: AnalyzeFormat,
    #[command(flatten)]
    build: BuildOption,
    #[command(flatten)]
    flags: CompilerFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum AnalyzeFormat {
    Text,
    Json,
    Sarif,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.flags.reporter()?;
    let workspace = &reporter.workspace;
    let mut seen = BTreeSet::new();
    let mut files: Vec<_> = arguments.paths.iter().flat_map(|p| workspace.sources(p)).collect();
    files.retain(|file| seen.insert(file.clone()));
    asking::learn_flags(workspace, arguments.build.asking(), files.iter().map(PathBuf::as_path))?;

    let mut report = Report::default();
    let mut failures = 0;
    for file in &files {
        match reporter.file(file) {
            Ok(annotated) => {
                report.add(workspace, &annotated);
                if arguments.format == AnalyzeFormat::Text {
                    verdicts::print_file(&workspace.display_path(file), &annotated)?;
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
        AnalyzeFormat::Text => verdicts::print_totals(&report, files.len() - failures)?,
        AnalyzeFormat::Json => print_json(&report)?,
        AnalyzeFormat::Sarif => print_json(&sarif::log(&report))?,
    }
    Ok(if failures == 0 { Status::Done } else { Status::Failed })
}
