//! `looplens tune`: the set of verified fixes that makes the program fastest, as one diff.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_host::Input;
use looplens_jobs::predict::PredictOptions;
use looplens_jobs::tune::{Tuned, tune};
use looplens_report::json::{EditEntry, Report};
use looplens_report::sentences;

use super::Status;
use crate::cli::arguments::{Common, MachineOption, TargetOptions};
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::style::{BOLD, printable, write_detail};
use crate::cli::text::trials::{write_comparison, write_trial};

/// Find the set of verified fixes that makes a program fastest
#[derive(Args)]
pub struct Arguments {
    /// Also try fixes that rest on an unchecked condition or change a random stream
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    /// Change the files: all of them, or none
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    machine: MachineOption,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    let request = arguments.run.request(Input::recorded())?;
    let tuned = progress::run_job(workspace, request, |job, progress| -> Result<_> {
        let mut options = PredictOptions::new(job, arguments.machine.file.as_deref(), progress)?;
        options.allows_unsafe = arguments.allow_unsafe;
        Ok(tune(job, &options, progress)?)
    })?;
    let fix = tuned.result.as_ref().map(|(fix, _)| fix);
    let diff = fix.map(|fix| workspace.diff(fix)).transpose()?.unwrap_or_default();
    let mut report = Report::of_tuning(reporter, &tuned);
    // A refusal must not lose what took so long to find.
    let written = fix.filter(|_| arguments.write).map(|fix| workspace.write(fix));
    let is_written = matches!(written, Some(Ok(())));
    report.edit = fix.map(|fix| EditEntry::new(fix, &diff, is_written));
    match arguments.common.format {
        Format::Json => print_json(&report)?,
        Format::Text => print(&tuned, &diff, is_written)?,
    }
    written.transpose()?;
    Ok(Status::Done)
}

/// `git apply` and `patch` pass over the text before the diff.
fn print(tuned: &Tuned, diff: &[u8], is_written: bool) -> io::Result<()> {
    let out = &mut anstream::stdout().lock();
    for (trial, is_kept) in &tuned.trials {
        write!(out, "{} ", sentences::trial::decision(&trial.result, *is_kept))?;
        write_trial(out, trial)?;
        let notes = trial.result.notes.iter().filter(|_| !is_kept);
        notes.into_iter().try_for_each(|note| write_detail(out, "note", note))?;
    }
    for skipped in &tuned.skipped {
        let (file, reason) = (printable(&skipped.file), printable(&skipped.reason));
        writeln!(out, "Not tried {BOLD}{file}:{}{BOLD:#}: {reason}", skipped.line)?;
    }
    let Some((fix, total)) = &tuned.result else {
        return writeln!(
            out,
            "{}, so there is nothing to change.",
            sentences::trial::why_none(tuned)
        );
    };
    writeln!(out, "\n{BOLD}In all: {}{BOLD:#}", total.summary())?;
    write_comparison(out, total)?;
    fix.follow_up.iter().try_for_each(|step| write_detail(out, "to do", step))?;
    writeln!(out, "{}\n", if is_written { "Written." } else { "Add --write to apply it." })?;
    io::stdout().write_all(diff)
}
