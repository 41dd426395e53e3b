//! A second process that clears up when this one ends, even by SIGKILL or for lack of memory.
//!
//! We keep it told, over a pipe, what would be left if we ended now. When the pipe closes it sees to that.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::Cancel;
use super::brood::Brood;
use crate::scratch::remove_abandoned;
use crate::scratch::replace::Original;

const NAME: &str = "looplens-warden";

static PIPE: Mutex<Option<ChildStdin>> = Mutex::new(None);

/// Dropping it lets the warden do what is left, and waits for that.
pub struct Warden(Option<Child>);

impl Warden {
    /// `main` calls this first, since the warden is this same program. In the warden it returns
    /// `None` when all is done. If none can be started, the next job sweeps up instead.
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

impl Drop for Warden {
    fn drop(&mut self) {
        pipe().take();
        self.0.as_mut().map(Child::wait);
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Duty {
    End(Brood),
    Remove(OsString),
    PutBack(Vec<Original>),
}

/// The warden has the duty until this is dropped.
pub(crate) struct Charge(u64);

impl Charge {
    pub fn new(duty: Duty) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        tell((number, Some(duty)));
        Self(number)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        tell((self.0, None));
    }
}

/// A line of JSON.
type Message = (u64, Option<Duty>);

fn pipe() -> MutexGuard<'static, Option<ChildStdin>> {
    PIPE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tell(message: Message) {
    if let (Some(pipe), Ok(line)) = (&mut *pipe(), serde_json::to_string(&message)) {
        // The work goes on without a warden that has been killed.
        let _ = pipe.write_all((line + "\n").as_bytes());
    }
}

fn serve() {
    // A signal that is sent to a whole session must not end the warden first.
    Cancel::on_interrupt();
    let mut duties = BTreeMap::new();
    let lines = io::stdin().lock().lines().map_while(Result::ok);
    for message in lines.filter_map(|line| serde_json::from_str::<Message>(&line).ok()) {
        match message {
            (number, Some(duty)) => duties.insert(number, duty),
            (number, None) => duties.remove(&number),
        };
    }
    // The latest first: a program ends before the folder that it writes in goes.
    for duty in duties.into_values().rev() {
        match duty {
            Duty::End(brood) => brood.end(),
            Duty::Remove(path) => remove_abandoned(path.as_ref()),
            Duty::PutBack(originals) => originals.iter().for_each(Original::put_back),
        }
    }
}
