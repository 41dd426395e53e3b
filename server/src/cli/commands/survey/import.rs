//! `looplens import`: another tool's profile as the survey.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_engine::{Cancel, ImportRequest, import};

use super::Status;
use super::options::Common;
use super::report::print_survey;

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
    let workspace = common.workspace()?;
    let request = ImportRequest { file, program, root: workspace.root().to_owned() };
    print_survey(&workspace, &import(&workspace, &request, &Cancel::on_interrupt())?, common.format)
}
