//! OpenCL kernels as text for a terminal.

use std::io::{self, Write};

use looplens_analysis::AnalyzedKernel;
use looplens_depend::Safety;
use looplens_report::profile::DeviceTimes;
use looplens_source::SourceFile;

use super::style::{BOLD, DIM, printable, write_detail};

pub fn write_kernel(
    out: &mut impl Write,
    file: &str,
    source: &SourceFile,
    kernel: &AnalyzedKernel,
) -> io::Result<()> {
    let at = source.position(kernel.span.start);
    write!(
        out,
        "{BOLD}{file}:{}:{}{BOLD:#}: {}",
        at.line,
        at.column,
        printable(&kernel.summary())
    )?;
    writeln!(out, " {DIM}(kernel {}){DIM:#}", printable(&kernel.name))?;
    kernel.findings().iter().try_for_each(|sentence| write_detail(out, "note", sentence))?;
    match kernel.fixes_at(source, at.line) {
        Ok(fixes) => fixes.iter().try_for_each(|fix| {
            let flag = if fix.safety == Safety::Unsafe { " (needs --unsafe)" } else { "" };
            write_detail(out, "fix", &format!("{}{flag}", fix.title))
        })?,
        Err(why) => write_detail(out, "no fix", why)?,
    }
    writeln!(out)
}

pub fn write_times(out: &mut impl Write, times: &DeviceTimes) -> io::Result<()> {
    for (title, list) in
        [("OpenCL kernels", &times.kernels), ("OpenCL transfers", &times.transfers)]
    {
        if !list.is_empty() {
            writeln!(out, "\n{BOLD}{title}{BOLD:#}\n{DIM}  device          ms     calls{DIM:#}")?;
        }
        for time in list {
            let (milliseconds, name) = (1e3 * time.seconds, printable(&time.name));
            write!(out, "{:>7.1}%{milliseconds:>12.3}{:>10}  {name}", time.percent, time.calls)?;
            time.bytes.iter().try_for_each(|bytes| write!(out, ", {bytes} bytes"))?;
            match time.file.as_ref().zip(time.line) {
                Some((file, line)) => writeln!(out, "  {DIM}{}:{line}{DIM:#}", printable(file))?,
                None => writeln!(out)?,
            }
        }
    }
    Ok(())
}
