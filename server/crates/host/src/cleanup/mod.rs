//! A second process that clears up when this one ends, even by SIGKILL or for lack of memory.
//!
//! We keep it told, over a pipe, what would be left if we ended now. When the pipe closes it sees to that.

mod backup;
mod process_tree;
mod removal;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

pub use self::backup::Backup;
pub use self::process_tree::{ProcessTree, Tag};
pub use self::removal::{is_at, remove_abandoned, remove_if_unlocked, remove_tree};
use crate::cancel::Cancel;

/// As `ps` shows it, and as docs/cli.md names it.
const NAME: &str = "looplens-warden";

static PIPE: Mutex<Option<ChildStdin>> = Mutex::new(None);

/// Dropping it lets that process do what is left, and waits for that.
pub struct CleanupProcess(Option<Child>);

impl CleanupProcess {
    /// `main` calls this first, since the cleanup process is this same program. In that process it
    /// returns `None` when all is done. If none can be started, the next job sweeps up instead.
    pub fn start() -> Option<Self> {
        if env::args_os().next().is_some_and(|name| name == NAME) {
            serve();
            return None;
        }
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).process_group(0).current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().ok();
        *pipe() = child.as_mut().and_then(|child| child.stdin.take());
        Some(Self(child))
    }
}

impl Drop for CleanupProcess {
    fn drop(&mut self) {
        pipe().take();
        self.0.as_mut().map(Child::wait);
    }
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    End(ProcessTree),
    Remove(OsString),
    Restore(Vec<Backup>),
}

/// The cleanup process does the task if we end before this is dropped.
pub struct Registration(u64);

impl Registration {
    pub fn new(task: Task) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        tell((number, Some(task)));
        Self(number)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        tell((self.0, None));
    }
}

/// A line of JSON.
type TaskChange = (u64, Option<Task>);

fn pipe() -> MutexGuard<'static, Option<ChildStdin>> {
    PIPE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tell(message: TaskChange) {
    if let (Some(pipe), Ok(line)) = (&mut *pipe(), serde_json::to_string(&message)) {
        // The work goes on without a cleanup process that has been killed.
        let _ = pipe.write_all((line + "\n").as_bytes());
    }
}

fn serve() {
    // A signal that is sent to a whole session must not end this process first.
    Cancel::on_interrupt();
    let mut tasks = BTreeMap::new();
    let lines = io::stdin().lock().lines().map_while(Result::ok);
    for message in lines.filter_map(|line| serde_json::from_str::<TaskChange>(&line).ok()) {
        match message {
            (number, Some(task)) => tasks.insert(number, task),
            (number, None) => tasks.remove(&number),
        };
    }
    // The latest first: a program ends before the folder that it writes in goes.
    for task in tasks.into_values().rev() {
        match task {
            Task::End(processes) => processes.end(),
            Task::Remove(path) => remove_abandoned(path.as_ref()),
            Task::Restore(backups) => backups.iter().for_each(Backup::restore),
        }
    }
}
