//! `looplens survey`: builds, runs and samples a program, and ranks its loops.

use anyhow::Result;
use clap::Args;
use looplens_engine::{Input, survey};

use super::options::{Common, TargetOptions};
use super::report::print_survey;
use super::{Status, progress};

/// Build, run and sample a program, and rank its loops
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.common.workspace()?;
    let request = arguments.run.request(Input::Ours)?;
    let made = progress::run(|cancel, progress| survey(&workspace, &request, cancel, progress))?;
    print_survey(&workspace, &made, arguments.common.format)
}
