//! The trial of a fix as text for a terminal.

use std::io::{self, Write};

use looplens_jobs::verify::{Trial, TrialResult};

use super::style::{BOLD, printable, write_detail};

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
