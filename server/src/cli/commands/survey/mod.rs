//! `looplens survey`: builds, runs and samples a program, and ranks its loops.

pub mod import;
pub mod rank;
pub mod report;

use anyhow::Result;
use clap::Args;
use looplens_host::Input;
use looplens_jobs::survey::survey;

use self::report::print_survey;
use super::Status;
use crate::cli::arguments::{Common, TargetOptions};
use crate::cli::text::progress;

/// Build, run and sample a program, and rank its loops
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    let request = arguments.run.request(Input::Ours)?;
    let made = progress::run_job(workspace, request, survey)?;
    print_survey(reporter, &made, arguments.common.format)
}
