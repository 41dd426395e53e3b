//! `looplens doctor`: what works on this machine, and how to get the rest.

use std::io::Write;

use anstyle::AnsiColor;
use anyhow::Result;
use clap::Args;
use looplens_host::Cancel;
use looplens_jobs::doctor::examine_machine;
use looplens_report::json::Report;

use super::Status;
use crate::cli::output::{Format, print_json};

/// Say what works on this machine, and how to get the rest
#[derive(Args)]
pub struct Arguments {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let checks = examine_machine(&Cancel::on_interrupt());
    if arguments.format == Format::Json {
        print_json(&Report { checks, ..Report::default() })?;
        return Ok(Status::Done);
    }
    let out = &mut anstream::stdout().lock();
    for check in checks {
        let (word, colour) =
            if check.works { ("yes", AnsiColor::Green) } else { ("no", AnsiColor::Red) };
        let style = colour.on_default();
        writeln!(out, "{style}{word:<4}{style:#}{:<14}{}", check.name, check.detail)?;
        check.cure.iter().try_for_each(|cure| writeln!(out, "{:18}{cure}", ""))?;
    }
    Ok(Status::Done)
}
