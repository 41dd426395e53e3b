//! `looplens crosscheck`: holds the independent loops against the compilers' own IR.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_jobs::asking::AskOptions;
use looplens_jobs::crosscheck::{Crosscheck, Discrepancy, crosscheck};
use looplens_jobs::run::RunRequest;
use looplens_report::json::Report;

use super::Status;
use crate::cli::arguments::Common;
use crate::cli::asking;
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::style::{BOLD, printable, write_detail};

/// Compile the code, and say if an independent loop reaches anything that the analysis missed
#[derive(Args)]
pub struct Arguments {
    /// Source files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
    /// Build without confinement, so that your files can be changed
    #[arg(long)]
    unconfined: bool,
}

pub fn run(Arguments { paths, common, unconfined: is_unconfined }: Arguments) -> Result<Status> {
    let workspace = &common.reporter()?.workspace;
    let files = paths.iter().flat_map(|path| workspace.sources(path));
    let files = Vec::from_iter(BTreeSet::from_iter(files.map(|it| workspace.resolve(&it))));
    let options = AskOptions { is_unconfined, retries: true, ..AskOptions::default() };
    asking::learn_flags(workspace, Some(options), files.iter().map(PathBuf::as_path))?;
    let request = RunRequest { is_unconfined, ..RunRequest::default() };
    let result =
        progress::run_job(workspace, request, |job, progress| crosscheck(job, &files, progress))?;

    for failure in &result.failures {
        writeln!(io::stderr(), "error: {}", printable(failure))?;
    }
    let is_incomplete = result.not_compiled > 0 || result.held == 0 && !result.failures.is_empty();
    let status = match result.discrepancies.is_empty() {
        false => Status::Negative,
        true if is_incomplete => Status::Failed,
        true => Status::Done,
    };
    match common.format {
        Format::Text => print(&result)?,
        Format::Json => print_json(&Report { crosscheck: Some(result), ..Report::default() })?,
    }
    Ok(status)
}

fn print(result: &Crosscheck) -> io::Result<()> {
    let out = &mut anstream::stdout().lock();
    for Discrepancy { file, line, column, message, path, .. } in &result.discrepancies {
        let (file, message) = (printable(file), printable(message));
        writeln!(out, "{BOLD}{file}:{line}:{column}{BOLD:#}: the compiled loop {message}")?;
        path.iter().try_for_each(|step| write_detail(out, "reaches", step))?;
        writeln!(out)?;
    }
    write!(out, "Independent loops: {} held against the compiler", result.held)?;
    for (count, words) in
        [(result.without_code, "without code"), (result.not_compiled, "not compiled")]
    {
        if count > 0 {
            write!(out, ", {count} {words}")?;
        }
    }
    writeln!(out, ". Discrepancies: {}.", result.discrepancies.len())
}
