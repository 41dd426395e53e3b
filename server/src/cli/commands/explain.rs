//! `looplens explain`: the evidence for one loop's verdict.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use clap::Args;
use looplens_analysis::is_kernel_file;
use looplens_report::sentences::grounds::{GroundsSection, sections};

use super::Status;
use crate::cli::arguments::{BuildOption, CompilerFlags, LoopLocator};
use crate::cli::asking;
use crate::cli::text::style::{BOLD, printable};
use crate::cli::text::verdicts::write_loop;

/// Show what a loop's verdict rests on: flags, accesses, calls, library models and assumptions
#[derive(Args)]
pub struct Arguments {
    /// The loop
    #[arg(value_name = "FILE:LINE[:COLUMN]")]
    location: LoopLocator,
    /// Also print the IR of the loop's function and of all that the loop calls
    #[arg(long)]
    ir: bool,
    #[command(flatten)]
    build: BuildOption,
    #[command(flatten)]
    flags: CompilerFlags,
}

pub fn run(Arguments { location, ir, build, flags }: Arguments) -> Result<Status> {
    ensure!(
        !is_kernel_file(&location.file),
        "explain is for the loops of C, C++ and Rust. `looplens analyze` describes a kernel"
    );
    let reporter = flags.reporter()?;
    let workspace = &reporter.workspace;
    asking::learn_flags(workspace, build.asking(), [location.file.as_path()])?;
    let annotated = reporter.file(&location.file)?;
    for note in &annotated.analysis.notes {
        writeln!(io::stderr(), "note: {}", printable(note))?;
    }
    let found = location.saved_loop(workspace)?;
    let changed = || format!("{} changed while it was read. Try again", location.file.display());
    let with_results = annotated.loop_at(found.get().span).with_context(changed)?;
    let (source, grounds) = (found.source(), workspace.grounds(&found, ir)?.with_context(changed)?);

    let out = &mut anstream::stdout().lock();
    write_loop(out, &printable(&workspace.display_path(source.path())), source, with_results)?;
    for GroundsSection { title, lines } in sections(workspace, &found, &grounds) {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    Ok(Status::Done)
}
