//! The command line: one module for each command, and the exit status.

mod analyze;
mod check;
mod completions;
mod doctor;
mod examples;
mod fix;
mod hotspots;
mod import;
mod kernels;
mod location;
mod lsp;
mod machine;
mod options;
mod output;
mod predict;
mod progress;
mod rank;
mod ranks;
mod report;
mod roofline;
mod sarif;
mod scale;
mod schema;
mod survey;
mod tune;
mod verdicts;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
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
    Report(report::Arguments),
    Fix(fix::Arguments),
    Check(check::Arguments),
    Predict(predict::Arguments),
    Verify(verify::Arguments),
    Tune(tune::Arguments),
    Scale(scale::Arguments),
    Roofline(roofline::Arguments),
    Import(import::Arguments),
    Rank(rank::Arguments),
    Machine(machine::Arguments),
    Doctor(doctor::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
    Lsp(lsp::Arguments),
}

/// How a command ended. An error is [`Status::Failed`] too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done,
    /// The answer is no: there is no fix, say.
    Negative,
    /// The command could not do all of its job, and has said why.
    Failed,
    /// The command stands in for a program, which ended so.
    OfProgram(u8),
}

impl Command {
    fn run(self) -> Result<Status> {
        match self {
            Self::Analyze(arguments) => analyze::run(arguments),
            Self::Survey(arguments) => survey::run(arguments),
            Self::Import(arguments) => import::run(arguments),
            Self::Rank(arguments) => rank::run(arguments).map(Status::OfProgram),
            Self::Report(arguments) => report::run(arguments),
            Self::Fix(arguments) => fix::run(arguments),
            Self::Check(arguments) => check::run(arguments),
            Self::Roofline(arguments) => roofline::run(arguments),
            Self::Scale(arguments) => scale::run(arguments),
            Self::Predict(arguments) => predict::run(arguments),
            Self::Verify(arguments) => verify::run(arguments),
            Self::Tune(arguments) => tune::run(arguments),
            Self::Machine(arguments) => machine::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments),
            Self::Schema(arguments) => schema::run(arguments),
            Self::Completions(arguments) => completions::run(arguments),
            Self::Lsp(_) => lsp::run(),
        }
    }
}

fn command_line() -> clap::Command {
    examples::add_to(Cli::command())
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|it| it.exit());
    let status = run_on_deep_stack(cli.command).unwrap_or_else(|error| {
        let reader_left =
            error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe);
        if reader_left {
            return Status::Done;
        }
        // With standard error closed as well, only the status is left to tell of the failure.
        let _ = writeln!(io::stderr(), "error: {error:#}");
        Status::Failed
    });
    ExitCode::from(match status {
        Status::Done => 0,
        Status::Negative => 1,
        Status::Failed => 2,
        Status::OfProgram(status) => status,
    })
}

fn run_on_deep_stack(command: Command) -> Result<Status> {
    let worker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(|| command.run())?;
    worker.join().map_err(|_| anyhow!("this is a bug in looplens. Please report it"))?
}
