//! `looplens survey`: builds, runs and samples a program, and ranks its loops.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use looplens_engine::{Cancel, Input, SurveyRequest, Target, split_words, survey};

use super::Status;
use super::options::CompilerFlags;
use super::output::Format;
use super::progress::ProgressLine;
use super::report::print_survey;

/// Build, run and sample a program, and rank its loops
#[derive(Args)]
pub struct Arguments {
    /// An executable, a source file, or the folder of a Cargo, CMake or Make project
    #[arg(default_value = ".")]
    target: PathBuf,
    /// Which of the project's programs to run
    #[arg(long, value_name = "NAME")]
    program: Option<String>,
    /// A command that starts the program, such as "mpirun -n 4"
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    flags: CompilerFlags,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.flags.workspace()?;
    let launcher = split_words(&arguments.launcher.unwrap_or_default())
        .map_err(|cause| anyhow!("cannot read --launcher: {cause}"))?;
    let request = SurveyRequest {
        target: Target { path: arguments.target, name: arguments.program },
        root: None,
        arguments: arguments.arguments,
        launcher,
        input: Input::Ours,
    };
    let mut line = ProgressLine::default();
    let result = survey(&workspace, &request, &Cancel::on_interrupt(), &mut |p| line.show(p));
    line.finish();
    print_survey(&workspace, &result?, arguments.format)
}
