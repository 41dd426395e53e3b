//! `looplens roofline`: places the hot loops against this machine's ceilings.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_analysis::Workspace;
use looplens_host::Input;
use looplens_jobs::roofline::roofline;
use looplens_report::RooflineView;
use looplens_report::json::Report;
use looplens_report::profile::ProfileView;

use super::Status;
use crate::cli::arguments::{Common, MachineOption, TargetOptions};
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::style::{BOLD, DIM, printable, three_digits, within, write_detail};

/// Say whether each hot loop is bound by memory or by arithmetic, and how far it is from its ceiling
#[derive(Args)]
pub struct Arguments {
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
    let machine = arguments.machine.file.as_deref();
    let survey =
        progress::run_job(workspace, request, |job, progress| roofline(job, machine, progress))?;
    let view = RooflineView::of(reporter, &survey).filter(|view| !view.points.is_empty());
    match (arguments.common.format, &view) {
        (Format::Json, _) => {
            print_json(&Report::of_survey(reporter, &survey, &ProfileView::of(reporter, &survey)))?
        }
        (Format::Text, Some(view)) => print(workspace, view)?,
        (Format::Text, None) => {}
    }
    if view.is_none() {
        writeln!(
            io::stderr(),
            "No loop that can be counted takes 1% of the time. `looplens report` shows where it went."
        )?;
    }
    Ok(Status::Done)
}

fn print(workspace: &Workspace, view: &RooflineView) -> io::Result<()> {
    let out = &mut anstream::stdout().lock();
    for point in &view.points {
        let (at, file) =
            (&point.location, printable(&workspace.display_path(&point.location.file)));
        write!(
            out,
            "{BOLD}{file}:{}:{}{BOLD:#}: {:.1}% time · {}",
            at.line, at.column, point.total_percent, point.summary
        )?;
        point.vectors.iter().try_for_each(|vectors| write!(out, " · {vectors}"))?;
        writeln!(out, "{}", within(&point.function))?;
        writeln!(out, "{DIM}{:>8} |{DIM:#} {}", at.line, printable(&point.name))?;
        write_detail(out, "measured", &point.figures)?;
        point.advice.iter().try_for_each(|sentence| write_detail(out, "note", sentence))?;
        writeln!(out)?;
    }
    let list = |lines: &[(String, f64)]| {
        let each = lines.iter().map(|(name, rate)| format!("{name} {}", three_digits(*rate)));
        printable(&each.collect::<Vec<_>>().join(", "))
    };
    writeln!(out, "Ceilings of one core:")?;
    write_detail(out, "GB/s", &list(&view.ceilings.gigabytes_per_second))?;
    write_detail(out, "GFLOP/s", &list(&view.ceilings.gflops))?;
    writeln!(out, "`looplens report --html FILE` draws the plot.")
}
