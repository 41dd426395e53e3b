//! A child that has been started, with the threads that serve its pipes.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::{Input, OnOutput, ProcessError, Stream};
use crate::cleanup::{ProcessTree, Registration, Tag, Task};
use crate::os::system;
use crate::os::unix::{ProcessExit, has_ended, reap};

pub const POLL: Duration = Duration::from_millis(10);
/// How long to wait for the last output, should a daemon keep the pipes open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
/// More than the queue and the pipes can hold, should that daemon go on writing.
const LAST_PIECES: usize = 1024;

/// Dropping it ends the child and all that the child started.
pub struct Running {
    id: i32,
    started: Instant,
    output: Receiver<(Stream, Vec<u8>)>,
    /// `None` once it has been ended.
    tree: Option<(ProcessTree, Registration)>,
}

impl Running {
    pub fn start(command: &mut Command, input: Input) -> Result<Self, ProcessError> {
        Self::start_with(command.stdout(Stdio::piped()).stderr(Stdio::piped()), input)
    }

    /// Leaves the command's output where it was sent.
    pub fn start_with(command: &mut Command, input: Input) -> Result<Self, ProcessError> {
        // Its environment is left out, since that may hold secrets.
        tracing::debug!(
            program = ?command.get_program(),
            arguments = ?Vec::from_iter(command.get_args()),
            folder = command.get_current_dir().map(tracing::field::debug),
            "starting a command",
        );
        let (stdin, feed) = open(input)?;
        system::end_with_this_process(command.process_group(0));
        let tag = Tag::put_on(command.stdin(stdin));
        let mut child = command.spawn().map_err(|source| ProcessError::Start {
            program: command.get_program().to_string_lossy().into_owned(),
            source,
        })?;
        let (id, started) = (child.id() as i32, Instant::now());
        let tree = ProcessTree::of(id, tag);
        let registration = Registration::new(Task::End(tree.clone()));
        if let (Some(mut feed), Some(mut pipe)) = (feed, child.stdin.take()) {
            thread::spawn(move || io::copy(&mut feed, &mut pipe));
        }
        let (sender, output) = sync_channel(256);
        forward(child.stdout.take(), Stream::Stdout, sender.clone());
        forward(child.stderr.take(), Stream::Stderr, sender);
        Ok(Self { id, started, output, tree: Some((tree, registration)) })
    }

    pub fn id(&self) -> i32 {
        self.id
    }

    /// Waits a moment for output and passes it on. False once the child has ended.
    pub fn poll(&self, on_output: OnOutput) -> bool {
        self.poll_for(POLL, on_output)
    }

    pub fn poll_for(&self, patience: Duration, on_output: OnOutput) -> bool {
        match self.output.recv_timeout(patience) {
            Ok((stream, bytes)) => on_output(stream, &bytes),
            Err(RecvTimeoutError::Timeout) => {}
            // The pipes close just before the exit can be seen.
            Err(RecvTimeoutError::Disconnected) => thread::sleep(Duration::from_millis(1)),
        }
        !has_ended(self.id)
    }

    /// Sleeps until the child ends, so that a timed program has every core to itself.
    pub fn ends_within(&self, patience: Duration) -> bool {
        if system::sleep_until_exit(self.id, patience).is_err() {
            thread::sleep(patience.min(Duration::from_millis(1)));
        }
        has_ended(self.id)
    }

    /// Ends whatever still runs, and passes on the rest of the output.
    pub fn finish(mut self, on_output: OnOutput) -> ProcessExit {
        let exit = self.end();
        let mut patience = LAST_OUTPUT;
        for _ in 0..LAST_PIECES {
            let asked = Instant::now();
            let Ok((stream, bytes)) = self.output.recv_timeout(patience) else { break };
            patience = patience.saturating_sub(asked.elapsed());
            on_output(stream, &bytes);
        }
        exit
    }

    fn end(&mut self) -> ProcessExit {
        let wall = self.started.elapsed();
        if let Some((tree, _registration)) = self.tree.take() {
            tree.end();
        }
        reap(self.id, wall)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.tree.is_some() {
            self.end();
        }
    }
}

type Feed = Box<dyn Read + Send>;

fn open(input: Input) -> Result<(Stdio, Option<Feed>), ProcessError> {
    Ok(match input {
        Input::None => (Stdio::null(), None),
        Input::Bytes(bytes) => (Stdio::piped(), Some(Box::new(io::Cursor::new(bytes)))),
        Input::File(path) => match File::open(&path) {
            Ok(file) => (file.into(), None),
            Err(source) => return Err(ProcessError::Input { path, source }),
        },
        // A process outside the terminal's foreground group is stopped when it reads from it.
        Input::Ours if io::stdin().is_terminal() => (Stdio::piped(), Some(Box::new(io::stdin()))),
        Input::Ours => (Stdio::inherit(), None),
    })
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    stream: Stream,
    sender: SyncSender<(Stream, Vec<u8>)>,
) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && sender.send((stream, buffer[..length].to_vec())).is_ok()
        {}
    });
}
