//! `looplens predict`: what threads would gain on each loop, and on the program.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_analysis::Workspace;
use looplens_host::Input;
use looplens_jobs::predict::{Advice, Forecast, PredictOptions, PredictedLoop, predict};
use looplens_model::Speedup;
use looplens_report::json::Report;
use looplens_report::sentences;

use super::Status;
use crate::cli::arguments::{Common, MachineOption, TargetOptions};
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::style::{BOLD, printable, within, write_detail, write_quote};

const MOST_LOOPS: usize = 10;
const SMALLEST_SHARE: f64 = 0.01;

/// Predict what threads would gain on each loop
#[derive(Args)]
pub struct Arguments {
    /// The thread counts to predict, such as 2,8,64
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=4096))]
    threads: Vec<u32>,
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
    let (forecast, cores) = progress::run_job(workspace, request, |job, progress| -> Result<_> {
        let mut options = PredictOptions::new(job, arguments.machine.file.as_deref(), progress)?;
        options.threads.clone_from(&arguments.threads);
        Ok((predict(job, &options, progress)?, options.cores()))
    })?;
    match (arguments.common.format, &arguments.threads[..]) {
        (Format::Json, threads) => print_json(&Report::of_forecast(reporter, &forecast, threads))?,
        (Format::Text, []) => print(workspace, &forecast, &[cores, 8, 64])?,
        (Format::Text, threads) => print(workspace, &forecast, threads)?,
    }
    Ok(Status::Done)
}

fn print(workspace: &Workspace, forecast: &Forecast, threads: &[u32]) -> io::Result<()> {
    let out = &mut anstream::stdout().lock();
    let command = printable(&forecast.survey.profile.run.command);
    writeln!(out, "{BOLD}Prediction for {command}{BOLD:#}, which takes {:.2} s", forecast.seconds)?;
    if forecast.loops.is_empty() {
        return writeln!(
            out,
            "No hot loop can run in parallel as it is. `looplens report` says why."
        );
    }
    let is_hot = |it: &&PredictedLoop| {
        it.prediction.iter().any(|it| it.seconds >= SMALLEST_SHARE * forecast.seconds)
    };
    for found in forecast.loops.iter().filter(is_hot).take(MOST_LOOPS) {
        write_loop(out, workspace, found, threads)?;
    }
    match forecast.recommended().count() {
        0 => return writeln!(out, "\nNo loop with a safe fix would gain from threads."),
        1 => {}
        count => {
            writeln!(out, "\n{BOLD}The {count} recommended loops together{BOLD:#}")?;
            write_speedups(out, &forecast.together, threads)?;
        }
    }
    writeln!(out, "\n`looplens tune` builds, checks and times the fixes.")
}

fn write_loop(
    out: &mut impl Write,
    workspace: &Workspace,
    PredictedLoop { found, prediction }: &PredictedLoop,
    threads: &[u32],
) -> io::Result<()> {
    let Some(prediction) = prediction else { return Ok(()) };
    let file = printable(&workspace.display_path(found.source().path()));
    let advice = match &prediction.advice {
        Advice::Recommended => ", recommended".to_owned(),
        Advice::Outdone { line, .. } => format!(", but the loop on line {line} gains more"),
        Advice::Possible if found.get().fixes.is_empty() => ", with no automatic fix".to_owned(),
        Advice::Possible => ", with an unsafe fix".to_owned(),
        Advice::TooSmall | Advice::NoGain => String::new(),
    };
    write!(out, "\n{BOLD}{file}:{}{BOLD:#}: {}{advice}", found.line(), prediction.summary())?;
    writeln!(out, "{}", within(&found.get().function))?;
    write_quote(out, found.source(), found.line())?;
    write_detail(out, "counted", &sentences::prediction::counted(prediction))?;
    if matches!(prediction.advice, Advice::Outdone { .. }) {
        return Ok(());
    }
    write_speedups(
        out,
        &prediction.speedups,
        if prediction.pays() { threads } else { &threads[..1] },
    )?;
    sentences::prediction::form(prediction)
        .iter()
        .try_for_each(|form| write_detail(out, "form", form))
}

fn write_speedups(out: &mut impl Write, speedups: &[Speedup], threads: &[u32]) -> io::Result<()> {
    for speedup in speedups.iter().filter(|it| threads.contains(&it.threads)) {
        write_detail(out, &format!("{} cores", speedup.threads), &speedup.words())?;
    }
    Ok(())
}
