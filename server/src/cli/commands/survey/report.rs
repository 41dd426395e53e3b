//! `looplens report`: the stored survey again, laid over today's source.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use looplens_host::write_whole;
use looplens_jobs::survey::Survey;
use looplens_report::Reporter;
use looplens_report::json::Report;
use looplens_report::profile::{Disclosure, ProfileView};

use crate::cli::arguments::Common;
use crate::cli::commands::Status;
use crate::cli::output::{Format, print_json};
use crate::cli::text::hotspots;
use crate::cli::text::style::printable;

/// Show the last survey again
#[derive(Args)]
pub struct Arguments {
    /// The project that was surveyed
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Also write the report, with call trees and a flame graph, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Put the program's whole command line in the page. It may hold tokens or passwords
    #[arg(long, requires = "html")]
    include_arguments: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    let folder = workspace.resolve(&arguments.folder);
    let survey = Survey::find(&folder)?.with_context(|| {
        format!("there is no survey in {}. Run `looplens survey` first", folder.display())
    })?;
    if let Some(file) = &arguments.html {
        let disclosure = Disclosure::asked(arguments.include_arguments);
        let page = looplens_report::page::render(&survey, reporter, disclosure)?;
        write_whole(file, page.as_bytes()).with_context(|| {
            format!("cannot write {}. Check its folder and its permissions", file.display())
        })?;
    }
    print_survey(reporter, &survey, arguments.common.format)
}

/// The notes go to standard error, as warnings do.
pub fn print_survey(reporter: &Reporter, survey: &Survey, format: Format) -> Result<Status> {
    let view = ProfileView::of(reporter, survey);
    match format {
        Format::Json => print_json(&Report::of_survey(reporter, survey, &view))?,
        Format::Text => hotspots::print(&reporter.workspace, &view)?,
    }
    for note in &view.notes {
        writeln!(io::stderr(), "note: {}", printable(note))?;
    }
    Ok(Status::Done)
}
