//! `looplens fix`: one loop's best fix, as a diff or written to disk.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_report::json::{EditEntry, Report};
use looplens_report::sentences;

use super::Status;
use crate::cli::arguments::{BuildOption, Choice, Common};
use crate::cli::output::{Format, print_json};
use crate::cli::text::style::printable;

/// Print a loop's best fix as a diff, or apply it with its build change
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Accept a fix that rests on an unchecked condition or changes a random stream
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    /// Change the files
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    build: BuildOption,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    arguments.choice.ask(workspace, arguments.build.asking())?;
    let Some(placed) =
        arguments.choice.find(reporter, arguments.allow_unsafe, arguments.common.format)?
    else {
        return Ok(Status::Negative);
    };
    let (file, fix) = (reporter.annotate(placed.analysis), &workspace.tidy(&placed.fix));
    let mut report = Report::of_place(workspace, &file, placed.span);
    let diff = workspace.diff(fix)?;
    if arguments.write {
        workspace.write(fix)?;
    }
    if arguments.common.format == Format::Json {
        report.edit = Some(EditEntry::new(fix, &diff, arguments.write));
        print_json(&report)?;
    } else {
        io::stdout().write_all(&diff)?;
        let state = if arguments.write { "Written" } else { "Add --write to apply it" };
        writeln!(io::stderr(), "{}. {state}.", printable(&fix.title))?;
        let prediction = file.loop_at(placed.span).and_then(|(_, it)| it.prediction.as_ref());
        if let Some(prediction) = prediction.filter(|it| it.advises_against() && fix.is_threading())
        {
            writeln!(
                io::stderr(),
                "note: {}",
                printable(&sentences::prediction::explanation(prediction)[1..].join(" "))
            )?;
        }
        fix.follow_up.iter().try_for_each(|step| writeln!(io::stderr(), "{}", printable(step)))?;
    }
    Ok(Status::Done)
}
