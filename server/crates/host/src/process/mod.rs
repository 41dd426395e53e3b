//! Runs child processes so that they can be cancelled and leave nothing behind.
//!
//! A child never shares our standard output, which may be the LSP stream.

mod preload;
mod running;
mod tool;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

pub use self::preload::Preload;
pub(crate) use self::running::{POLL, Running};
pub use self::tool::{compiler_from, find_installed, installed_tool, quote};
use crate::cancel::Cancel;
use crate::os::unix::{ProcessExit, is_readable};

/// What a child reads on its standard input.
#[derive(Clone, Debug, Default)]
pub enum Input {
    #[default]
    None,
    Bytes(Vec<u8>),
    File(PathBuf),
    /// This process's own: for the command line, never for the language server.
    Ours,
}

impl Input {
    /// What is piped or redirected to this process, kept for a program that runs many times.
    /// A terminal, or a pipe that stays silent, gives nothing.
    pub fn recorded() -> Self {
        let mut bytes = Vec::new();
        if !io::stdin().is_terminal() && is_readable(0, Duration::from_millis(200)) {
            // What came before an error is all that the program would have read too.
            let _ = io::stdin().read_to_end(&mut bytes);
        }
        if bytes.is_empty() { Self::None } else { Self::Bytes(bytes) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub(crate) type OnOutput<'a> = &'a mut dyn FnMut(Stream, &[u8]);

#[derive(Debug)]
pub struct Captured {
    pub exit: ProcessExit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("cannot start {program}: {source}. {}", cure(source))]
    Start { program: String, source: io::Error },
    #[error("cannot open {} for the program's standard input: {source}", path.display())]
    Input { path: PathBuf, source: io::Error },
    #[error("cancelled")]
    Cancelled,
}

fn cure(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound => "Install it, or check its path and the working folder",
        io::ErrorKind::PermissionDenied => "Make it executable with `chmod +x`",
        _ => "Check that it is a program for this machine",
    }
}

/// Runs a command to its end, passing on its output as it comes.
pub fn run(
    command: &mut Command,
    input: Input,
    cancel: &Cancel,
    on_output: OnOutput,
) -> Result<ProcessExit, ProcessError> {
    let child = Running::start(command, input)?;
    while child.poll(on_output) {
        if cancel.is_cancelled() {
            return Err(ProcessError::Cancelled);
        }
    }
    Ok(child.finish(on_output))
}

/// Runs a command that is being timed, so its output goes straight to files.
/// `None` if it was stopped at the limit.
pub fn run_into(
    command: &mut Command,
    input: Input,
    [stdout, stderr]: [File; 2],
    limit: Duration,
    cancel: &Cancel,
) -> Result<Option<ProcessExit>, ProcessError> {
    let (child, started) =
        (Running::start_with(command.stdout(stdout).stderr(stderr), input)?, Instant::now());
    while !child.ends_within(Duration::from_millis(50)) {
        if cancel.is_cancelled() {
            return Err(ProcessError::Cancelled);
        }
        if started.elapsed() > limit {
            return Ok(None);
        }
    }
    Ok(Some(child.finish(&mut |_, _| {})))
}

/// Runs a command to its end and collects its output.
pub fn capture(
    command: &mut Command,
    input: Input,
    cancel: &Cancel,
) -> Result<Captured, ProcessError> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let exit = run(command, input, cancel, &mut |stream, bytes| match stream {
        Stream::Stdout => stdout.extend(bytes),
        Stream::Stderr => stderr.extend(bytes),
    })?;
    Ok(Captured { exit, stdout, stderr })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    fn ends_soon(process: &str) -> bool {
        (0..1000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            let stat = std::fs::read_to_string(format!("/proc/{process}/stat"));
            stat.map_or(true, |stat| stat.contains(") Z"))
        })
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_with_the_exit_status() {
        let input = Input::Bytes(vec![b'x'; 1 << 20]);
        let done = capture(&mut shell("cat; echo no >&2; exit 3"), input, &Cancel::default());
        let done = done.unwrap();
        assert_eq!((done.stdout.len(), &done.stderr[..]), (1 << 20, &b"no\n"[..]));
        assert_eq!(done.exit.status.code(), Some(3));
    }

    #[test]
    fn cancelling_ends_descendants_even_outside_the_group() {
        let (cancel, mut ids) = (Cancel::default(), String::new());
        let script = "sleep 600 & a=$!; setsid sh -c \"echo $$ $a \\$\\$; exec sleep 600\" & wait";
        let result = run(&mut shell(script), Input::None, &cancel, &mut |_, bytes| {
            ids += &String::from_utf8_lossy(bytes);
            cancel.cancel();
        });
        assert!(matches!(result, Err(ProcessError::Cancelled)));
        assert_eq!(ids.split_whitespace().filter(|id| ends_soon(id)).count(), 3, "{ids}");
    }

    #[test]
    fn a_background_process_does_not_outlive_the_command() {
        let done = capture(&mut shell("sleep 600 & echo $!"), Input::None, &Cancel::default());
        assert!(ends_soon(String::from_utf8_lossy(&done.unwrap().stdout).trim()));
    }

    #[test]
    fn a_daemon_does_not_outlive_the_command() {
        let script = "echo $( (setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &) )";
        let done = capture(&mut shell(script), Input::None, &Cancel::default());
        let daemon: u32 = String::from_utf8_lossy(&done.unwrap().stdout).trim().parse().unwrap();
        assert!(ends_soon(&daemon.to_string()));
    }

    #[test]
    fn nor_does_one_that_has_cleared_its_environment() {
        let script = "echo $( (env -i setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &) )";
        let done = capture(&mut shell(script), Input::None, &Cancel::default());
        let daemon: u32 = String::from_utf8_lossy(&done.unwrap().stdout).trim().parse().unwrap();
        assert!(ends_soon(&daemon.to_string()));
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = capture(&mut Command::new("no-such-tool"), Input::None, &Cancel::default());
        assert!(error.unwrap_err().to_string().starts_with("cannot start no-such-tool"));
    }
}
