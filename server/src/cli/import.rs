//! `looplens import`: another tool's profile as the survey.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_engine::{Cancel, ImportRequest, import};

use super::Status;
use super::options::CompilerFlags;
use super::output::Format;
use super::report::print_survey;

/// Take a perf.data, a gmon.out or gprof's text as the survey
#[derive(Args)]
pub struct Arguments {
    /// The profile
    file: PathBuf,
    /// The executable that was profiled
    #[arg(long, value_name = "EXE")]
    program: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    flags: CompilerFlags,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { file, program, format, flags } = arguments;
    let workspace = flags.workspace()?;
    let request = ImportRequest { file, program, root: workspace.root().to_owned() };
    print_survey(&workspace, &import(&workspace, &request, &Cancel::on_interrupt())?, format)
}
