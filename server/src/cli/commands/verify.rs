//! `looplens verify`: builds a fix, compares the output, and times it.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_engine::report::EditEntry;
use looplens_engine::report::gains::TrialEntry;
use looplens_engine::{PlacedFix, Report, Trial, TrialOutcome, TrialResult, verify};

use super::fix::Choice;
use super::options::{Common, LoopRunOptions, MachineOption};
use super::output::{Format, print_json};
use super::verdicts::{BOLD, printable, write_detail};
use super::{Status, progress};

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
    let workspace = arguments.common.workspace()?;
    let Some(placed) = arguments.choice.find(&workspace, true, arguments.common.format)? else {
        return Ok(Status::Negative);
    };
    let request = arguments.run.request(&workspace, placed.analysis.source.path())?;
    let (trial, PlacedFix { analysis, span, fix }) = progress::run(|cancel, progress| {
        verify(&workspace, &request, placed, arguments.machine.file.as_deref(), cancel, progress)
    })?;
    let status = if trial.result.verified { Status::Done } else { Status::Negative };
    if arguments.common.format == Format::Text {
        print(&trial)?;
        return Ok(status);
    }

    print_json(&Report {
        trials: Some(vec![TrialEntry { trial, kept: None }]),
        edit: Some(EditEntry::new(&fix, &workspace.diff(&fix)?, false)),
        ..Report::of_place(&workspace, &analysis, span)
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

pub fn write_trial(out: &mut impl Write, trial: &Trial) -> io::Result<()> {
    let (file, summary) = (printable(&trial.file), printable(&trial.result.summary()));
    writeln!(out, "{BOLD}{file}:{}{BOLD:#}: {summary}", trial.line)?;
    write_detail(out, "fix", &trial.title)?;
    if let Some(measured) = trial.result.measured {
        let times = format!(
            "{:.3} s before, {:.3} s after",
            measured.seconds_before, measured.seconds_after
        );
        write_detail(out, "measured", &times)?;
    }
    let Some(predicted) = trial.predicted else { return Ok(()) };
    write_detail(
        out,
        "predicted",
        &format!("on {} cores, {}", predicted.threads, predicted.words()),
    )
}

pub fn write_comparison(out: &mut impl Write, result: &TrialResult) -> io::Result<()> {
    result.compared.iter().try_for_each(|what| write_detail(out, "compared", what))?;
    result.ignored.iter().try_for_each(|what| write_detail(out, "ignored", what))?;
    result.notes.iter().try_for_each(|note| write_detail(out, "note", note))
}
