//! The command line: parses it, runs the command, and turns its end into an exit status.

mod arguments;
mod asking;
mod commands;
mod examples;
mod logging;
mod output;
mod sarif;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use anyhow::{Result, anyhow};
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};
use looplens_analysis::ANALYSIS_STACK_BYTES;

use self::commands::{CliCommand, Status};

/// Finds the loops of C, C++ and Rust programs that can run in parallel, and writes the edit.
#[derive(Parser)]
#[command(name = "looplens", version)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    /// Log to standard error. Repeat it for more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

fn command_line() -> clap::Command {
    examples::add_to(Cli::command())
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|it| it.exit());
    let outcome = logging::start(cli.verbose).and_then(|()| run_on_deep_stack(cli.command));
    let status = outcome.unwrap_or_else(|error| {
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

fn run_on_deep_stack(command: CliCommand) -> Result<Status> {
    let worker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(|| command.run())?;
    worker.join().map_err(|_| anyhow!("this is a bug in looplens. Please report it"))?
}
