//! `looplens import`: another tool's profile as the survey.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_host::Cancel;
use looplens_jobs::survey::{ImportRequest, import_profile};

use super::report::print_survey;
use crate::cli::arguments::Common;
use crate::cli::commands::Status;

/// Take a perf.data, a gmon.out, gprof's text or a folder of MPI ranks' files as the survey
#[derive(Args)]
pub struct Arguments {
    /// The profile
    file: PathBuf,
    /// The executable that was profiled
    #[arg(long, value_name = "EXE")]
    program: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { file, program, common } = arguments;
    let reporter = &common.reporter()?;
    let workspace = &reporter.workspace;
    let request = ImportRequest { file, program, root: workspace.root().to_owned() };
    print_survey(
        reporter,
        &import_profile(workspace, &request, &Cancel::on_interrupt())?,
        common.format,
    )
}
