//! A job's progress on standard error, below the output of the programs that it runs.

use std::io::{self, IsTerminal, Write};

use looplens_analysis::Workspace;
use looplens_host::Cancel;
use looplens_jobs::run::{Job, OnProgress, Progress, RunRequest};

use super::style::printable;

pub fn run_job<T, E: Into<anyhow::Error>>(
    workspace: &Workspace,
    request: RunRequest,
    work: impl FnOnce(&Job, OnProgress) -> Result<T, E>,
) -> anyhow::Result<T> {
    run(|cancel, progress| work(&Job::new(workspace, request, cancel)?, progress).map_err(E::into))
}

/// Runs work that Ctrl-C cancels.
pub fn run<T>(work: impl FnOnce(&Cancel, OnProgress) -> T) -> T {
    run_until(&Cancel::on_interrupt(), work)
}

/// The same for work that comes before a command's own. Ctrl-C ends the process, during it and after
/// it, and what is left running is then cleared up.
pub fn run_first<T>(work: impl FnOnce(&Cancel, OnProgress) -> T) -> T {
    run_until(&Cancel::default(), work)
}

fn run_until<T>(cancel: &Cancel, work: impl FnOnce(&Cancel, OnProgress) -> T) -> T {
    let mut line = ProgressLine::default();
    let result = work(cancel, &mut |progress| line.show(progress));
    line.finish();
    result
}

#[derive(Default)]
struct ProgressLine {
    is_drawn: bool,
    /// The program has begun a line, perhaps a prompt, which must not be drawn over.
    is_mid_line: bool,
}

impl ProgressLine {
    /// With standard error closed the job still goes on.
    fn show(&mut self, progress: Progress) {
        let _ = self.write(progress, &mut io::stderr().lock());
    }

    fn finish(mut self) {
        self.show(Progress::Output(if self.is_mid_line { b"\n" } else { b"" }));
    }

    fn write(&mut self, progress: Progress, out: &mut io::StderrLock) -> io::Result<()> {
        if std::mem::take(&mut self.is_drawn) {
            write!(out, "\r\x1b[K")?;
        }
        match progress {
            Progress::Stage(stage) => writeln!(out, "looplens: {}", printable(stage)),
            Progress::Output(bytes) => {
                self.is_mid_line = bytes.last().is_some_and(|last| *last != b'\n');
                out.write_all(bytes)
            }
            Progress::Sampling { seconds, samples } if out.is_terminal() && !self.is_mid_line => {
                self.is_drawn = true;
                write!(out, "looplens: {seconds:.1} s, {samples} samples (Ctrl-C reports now) ")
            }
            Progress::Sampling { .. } => Ok(()),
        }
    }
}
