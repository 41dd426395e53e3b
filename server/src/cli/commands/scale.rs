//! `looplens scale`: fits complexity formulas, and predicts the time at other sizes.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_host::Input;
use looplens_jobs::scaling::{ScaleOptions, scale};
use looplens_report::json::Report;

use super::Status;
use crate::cli::arguments::{Common, MachineOption, TargetOptions};
use crate::cli::output::{Format, print_json};
use crate::cli::text::style::printable;
use crate::cli::text::{self, progress};

/// Run a program at several sizes, fit a formula to each hot loop, and predict other sizes
#[derive(Args)]
pub struct Arguments {
    /// Three or more values of a parameter, which {n} stands for in ARGS and in --cflags. Repeat it for each parameter
    #[arg(long, value_name = "n=200,400,800", required = true)]
    sizes: Vec<String>,
    /// The sizes to predict the time at [default: the largest]
    #[arg(long, value_name = "n=3000")]
    at: Vec<String>,
    #[command(flatten)]
    machine: MachineOption,
    /// Also predict the time on so many threads, with the fixes that would gain
    #[arg(long, value_name = "2,8", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=65536))]
    threads: Vec<u32>,
    /// Fit your own terms, such as "n^2 * log(n) + n", to the program, a function or FILE:LINE
    #[arg(long, value_name = "[PLACE=]TERMS")]
    formula: Vec<String>,
    /// How often to time each size [default: 3]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeat: Option<u32>,
    /// Run every size again, and use none of the runs that were kept
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    let request = arguments.run.request(Input::recorded())?;
    let options = ScaleOptions {
        sizes: arguments.sizes.join(" "),
        at: arguments.at.join(" "),
        formulas: arguments.formula,
        machine: arguments.machine.file,
        threads: arguments.threads,
        repeats: arguments.repeat,
        fresh: arguments.fresh,
    };
    let scaling =
        progress::run_job(workspace, request, |job, progress| scale(job, &options, progress))?;
    match arguments.common.format {
        Format::Json => print_json(&Report::of_scaling(reporter, &scaling))?,
        Format::Text => text::scaling::lines(workspace, &scaling)
            .iter()
            .try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?,
    }
    for note in &scaling.notes {
        writeln!(io::stderr(), "note: {}", printable(note))?;
    }
    Ok(if scaling.program.fit.is_some() || scaling.mpi.is_some() {
        Status::Done
    } else {
        Status::Negative
    })
}
