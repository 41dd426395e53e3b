//! The command line: one module for each command, and the exit status.

mod analyze;
mod doctor;
mod fix;
mod hotspots;
mod import;
mod location;
mod lsp;
mod options;
mod output;
mod progress;
mod report;
mod sarif;
mod survey;
mod verdicts;

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use anyhow::{Result, anyhow};
use clap::{Parser, Subcommand};
use looplens_engine::ANALYSIS_STACK_BYTES;

/// Finds the loops of C, C++ and Rust programs that can run in parallel, and writes the edit.
#[derive(Parser)]
#[command(name = "looplens", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Analyze(analyze::Arguments),
    Survey(survey::Arguments),
    Import(import::Arguments),
    Report(report::Arguments),
    Fix(fix::Arguments),
    Doctor(doctor::Arguments),
    Lsp(lsp::Arguments),
}

/// How a command ended. An error is [`Status::Failed`] too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// The answer is no: there is no fix, say.
    Negative = 1,
    /// The command could not do all of its job, and has said why.
    Failed = 2,
}

impl Command {
    fn run(self) -> Result<Status> {
        match self {
            Self::Analyze(arguments) => analyze::run(arguments),
            Self::Survey(arguments) => survey::run(arguments),
            Self::Import(arguments) => import::run(arguments),
            Self::Report(arguments) => report::run(arguments),
            Self::Fix(arguments) => fix::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments),
            Self::Lsp(_) => lsp::run(),
        }
    }
}

pub fn main() -> ExitCode {
    let status = run_on_deep_stack(Cli::parse().command).unwrap_or_else(|error| {
        let reader_left =
            error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe);
        if reader_left {
            return Status::Done;
        }
        // With standard error closed as well, only the status is left to tell of the failure.
        let _ = writeln!(io::stderr(), "error: {error:#}");
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn run_on_deep_stack(command: Command) -> Result<Status> {
    let worker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(|| command.run())?;
    worker.join().map_err(|_| anyhow!("this is a bug in looplens. Please report it"))?
}
