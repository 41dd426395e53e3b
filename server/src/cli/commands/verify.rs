//! `looplens verify`: builds a fix, compares the output, and times it.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_analysis::PlacedFix;
use looplens_jobs::verify::{Trial, TrialOutcome, verify};
use looplens_report::json::{EditEntry, Report, TrialEntry};

use super::Status;
use crate::cli::arguments::{Choice, Common, LoopRunOptions, MachineOption};
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::trials::{write_comparison, write_trial};

/// Build a loop's fix without changing your files, compare the program's output, and time it
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Changes nothing, since an unsafe fix is tried too
    #[arg(long = "unsafe", hide = true)]
    _allow_unsafe: bool,
    #[command(flatten)]
    machine: MachineOption,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: LoopRunOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    arguments.choice.ask(workspace, arguments.run.asking(workspace))?;
    let Some(placed) = arguments.choice.find(reporter, true, arguments.common.format)? else {
        return Ok(Status::Negative);
    };
    let request = arguments.run.request(workspace, placed.analysis.source.path())?;
    let (trial, PlacedFix { analysis, span, fix }) =
        progress::run_job(workspace, request, |job, progress| {
            verify(job, placed, arguments.machine.file.as_deref(), progress)
        })?;
    let status = if trial.result.verified { Status::Done } else { Status::Negative };
    if arguments.common.format == Format::Text {
        print(&trial)?;
        return Ok(status);
    }

    print_json(&Report {
        trials: Some(vec![TrialEntry { trial, kept: None }]),
        edit: Some(EditEntry::new(&fix, &workspace.diff(&fix)?, false)),
        ..Report::of_place(workspace, &reporter.annotate(analysis), span)
    })?;
    Ok(status)
}

fn print(trial: &Trial) -> io::Result<()> {
    let out = &mut anstream::stdout().lock();
    write_trial(out, trial)?;
    write_comparison(out, &trial.result)?;
    let advice = match trial.result.outcome {
        TrialOutcome::Faster => "The fix is verified. `looplens fix` with --write applies it.",
        _ if trial.result.verified => "The results are the same, but the fix does not pay.",
        TrialOutcome::NotExercised | TrialOutcome::Inconclusive => "The fix is not verified.",
        _ => "The fix is rejected.",
    };
    writeln!(out, "{advice}")
}
