//! Verdicts as text for a terminal.

use std::io::{self, Write};

use anstyle::Style;
use looplens_analysis::AnalyzedLoop;
use looplens_depend::{Safety, Verdict};
use looplens_report::json::Report;
use looplens_report::{AnnotatedFile, LoopResults, sentences};
use looplens_source::SourceFile;

use super::kernels::write_kernel;
use super::snippet::write_snippet;
use super::style::{BOLD, colour, printable, within, write_detail, write_quote};

pub fn print_file(file: &str, annotated: &AnnotatedFile) -> io::Result<()> {
    let analysis = &annotated.analysis;
    let out = &mut anstream::stdout().lock();
    let file = printable(file);
    for note in &analysis.notes {
        writeln!(out, "{BOLD}{file}{BOLD:#}: note: {}\n", printable(note))?;
    }
    for found in annotated.loops() {
        write_loop(out, &file, &analysis.source, found)?;
        writeln!(out)?;
    }
    for call in analysis.calls.iter().filter(|call| call.fix.is_some() || call.no_fix.is_some()) {
        let at = analysis.source.position(call.span.start);
        write!(out, "{BOLD}{file}:{}:{}{BOLD:#}: {}", at.line, at.column, call.summary())?;
        writeln!(out, "{}", within(&call.function))?;
        write_quote(out, &analysis.source, at.line)?;
        call.obstacle.iter().try_for_each(|why| write_detail(out, "until", why))?;
        match call.fix() {
            Ok(fix) => write_detail(out, "fix", &fix.title)?,
            Err(why) => write_detail(out, "no fix", why)?,
        }
        writeln!(out)?;
    }
    analysis.kernels.iter().try_for_each(|it| write_kernel(out, &file, &analysis.source, it))?;
    for diagnostic in &analysis.diagnostics {
        let at = analysis.source.position(diagnostic.span.start);
        let (style, code) = (colour(Verdict::Dependent), diagnostic.code);
        write!(out, "{BOLD}{file}:{}:{}{BOLD:#}: ", at.line, at.column)?;
        writeln!(out, "{style}warning[{code}]{style:#}: {}", printable(&diagnostic.message))?;
        write_quote(out, &analysis.source, at.line)?;
        if let Some(fix) = &diagnostic.fix {
            write_detail(out, "fix", &fix.title)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_loop(
    out: &mut impl Write,
    file: &str,
    source: &SourceFile,
    (found, results): (&AnalyzedLoop, &LoopResults),
) -> io::Result<()> {
    write_heading(out, file, source, found, colour(found.verdict), &found.summary)?;
    for reason in &found.reasons {
        write_detail(out, "why", &reason.message)?;
        let marks = reason.spans.iter().copied().zip(reason.labels.iter().copied());
        write_snippet(out, source, &Vec::from_iter(marks.filter(|(_, label)| !label.is_empty())))?;
        if let Some(advice) = &reason.advice {
            write_detail(out, "try", advice)?;
        }
    }
    if found.conditions.len() > 1 {
        found.conditions.iter().try_for_each(|condition| write_detail(out, "if", condition))?;
    }
    let reductions =
        found.reductions.iter().map(|it| format!("reduction({}) {}", it.operator, it.variable));
    let privates =
        (!found.privates.is_empty()).then(|| format!("private {}", found.privates.join(", ")));
    let roles: Vec<_> = reductions.chain(privates).collect();
    if !roles.is_empty() {
        write_detail(out, "with", &roles.join("; "))?;
    }
    if let Some(observed) = &results.observed {
        write_detail(out, "checked", &sentences::check::summary(observed))?;
    }
    write_fixes(out, found, results)
}

pub fn write_heading(
    out: &mut impl Write,
    file: &str,
    source: &SourceFile,
    found: &AnalyzedLoop,
    style: Style,
    answer: &str,
) -> io::Result<()> {
    let at = source.position(found.span.start);
    write!(out, "{BOLD}{file}:{}:{}{BOLD:#}: ", at.line, at.column)?;
    write!(out, "{style}{}{style:#}", printable(answer))?;
    writeln!(out, "{}", within(&found.function))?;
    write_quote(out, source, at.line)
}

pub fn write_fixes(
    out: &mut impl Write,
    found: &AnalyzedLoop,
    results: &LoopResults,
) -> io::Result<()> {
    for fix in &found.fixes {
        let flag = if fix.safety == Safety::Unsafe { " (needs --unsafe)" } else { "" };
        write_detail(out, "fix", &format!("{}{flag}", fix.title))?;
    }
    for (fix, why) in found.promising_fixes() {
        let kind = serde_json::json!(fix.kind);
        let flag = kind.as_str().unwrap_or_default();
        write_detail(out, "also", &format!("{} (--kind {flag}): {why}", fix.title))?;
    }
    if let Some(prediction) = &results.prediction {
        write_detail(out, "predicted", &prediction.summary())?;
    }
    found.no_fix.iter().try_for_each(|why| write_detail(out, "no fix", why))
}

pub fn print_totals(report: &Report, files: usize) -> io::Result<()> {
    let out = &mut io::stdout();
    if files == 0 {
        return writeln!(out, "No C, C++ or Rust files were found.");
    }
    write!(out, "{} in {}", counted(report.loops.len(), "loop"), counted(files, "file"))?;
    let mut separator = ':';
    for (verdict, name) in [
        (Verdict::Independent, "independent"),
        (Verdict::Conditional, "conditional"),
        (Verdict::Dependent, "dependent"),
        (Verdict::Unknown, "unknown"),
    ] {
        let count = report.loops.iter().filter(|entry| entry.verdict == verdict).count();
        if count > 0 {
            write!(out, "{separator} {count} {name}")?;
            separator = ',';
        }
    }
    if !report.kernels.is_empty() {
        write!(out, "; {}", counted(report.kernels.len(), "kernel"))?;
    }
    if !report.diagnostics.is_empty() {
        write!(out, "; {}", counted(report.diagnostics.len(), "warning"))?;
    }
    writeln!(out, ".")?;
    if report.loops.iter().any(|entry| !entry.fixes.is_empty()) {
        writeln!(out, "`looplens fix FILE:LINE` shows a fix as a diff.")?;
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
