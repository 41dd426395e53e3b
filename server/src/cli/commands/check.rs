//! `looplens check`: one loop's dependences, as a run shows them.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use clap::Args;
use looplens_analysis::AnalyzedLoop;
use looplens_depend::Verdict;
use looplens_jobs::check::{CheckBudget, Observation, check};
use looplens_report::json::Report;
use looplens_report::{LoopResults, sentences};
use looplens_source::SourceFile;

use super::Status;
use crate::cli::arguments::{Common, LoopLocator, LoopRunOptions};
use crate::cli::asking;
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::style::{colour, write_detail};
use crate::cli::text::verdicts::{write_fixes, write_heading};

/// Run the program, and watch whether one loop's iterations touch the same memory
#[derive(Args)]
pub struct Arguments {
    /// The loop. FILE:LINE:COLUMN picks among loops on one line. Several share one build
    #[arg(value_name = "FILE:LINE", required = true)]
    locations: Vec<LoopLocator>,
    /// Trace the loop to the program's end, with no budget
    #[arg(long, conflicts_with_all = ["max_accesses", "max_entries"])]
    full: bool,
    /// Stop after about this many memory accesses
    #[arg(long, value_name = "COUNT", default_value_t = CheckBudget::DEFAULT.accesses)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_accesses: u64,
    /// Stop after this many entries of the loop
    #[arg(long, value_name = "COUNT", default_value_t = CheckBudget::DEFAULT.entries)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_entries: u64,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: LoopRunOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { ref locations, max_accesses: accesses, max_entries: entries, .. } = arguments;
    let budget = if arguments.full { CheckBudget::FULL } else { CheckBudget { accesses, entries } };
    let reporter = &arguments.common.reporter()?;
    let workspace = &reporter.workspace;
    let files = locations.iter().map(|it| it.file.as_path());
    asking::learn_flags(workspace, arguments.run.asking(workspace), files)?;
    let loops: Vec<_> =
        locations.iter().map(|it| it.saved_loop(workspace)).collect::<Result<_>>()?;
    if let Some(twice) = (1..loops.len()).find(|index| loops[..*index].contains(&loops[*index])) {
        bail!("the loop at {} is named twice. Name it once", locations[twice]);
    }
    let request = arguments.run.request(workspace, &locations[0].file)?;
    let failures = progress::run_job(workspace, request, |job, progress| {
        check(job, &loops, budget, progress)
    })?;

    let (mut report, mut status) = (Report::default(), Status::Done);
    for (location, failure) in locations.iter().zip(failures) {
        if let Some(failure) = failure {
            writeln!(io::stderr(), "error: {location}: {failure}")?;
            status = Status::Failed;
            continue;
        }
        let checked = location.saved_loop(workspace)?;
        let (file, source) = (reporter.annotate(checked.analysis.clone()), checked.source());
        let (found, results) = (checked.get(), &file.results.loops[checked.index]);
        let observed = results
            .observed
            .as_ref()
            .context("the file was edited during the check. Check it again")?;
        report.add_place(workspace, &file, found.span);
        if arguments.common.format == Format::Text {
            print(&workspace.display_path(source.path()), source, (found, results), observed)?;
        }
        if observed.contradicts {
            writeln!(
                io::stderr(),
                "LOOPLENS IS WRONG about {location}: the run contradicts its proof."
            )?;
        }
        if !observed.dependences.is_empty() && status == Status::Done {
            status = Status::Negative;
        }
    }
    if arguments.common.format == Format::Json && !report.loops.is_empty() {
        print_json(&report)?;
    }
    Ok(status)
}

/// The verdict is left out, so that nobody takes a run for a proof.
fn print(
    file: &str,
    source: &SourceFile,
    (found, results): (&AnalyzedLoop, &LoopResults),
    observed: &Observation,
) -> io::Result<()> {
    let out = &mut anstream::stdout().lock();
    let like = match observed.dependences.is_empty() {
        true if observed.is_clean() => Verdict::Conditional,
        true => Verdict::Unknown,
        false => Verdict::Dependent,
    };
    write_heading(out, file, source, found, colour(like), &sentences::check::summary(observed))?;
    for remark in sentences::check::remarks(observed, source.path()) {
        write_detail(out, remark.label, &remark.text)?;
    }
    write_fixes(out, found, results)
}
