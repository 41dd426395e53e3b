//! The commands in flight, and the sums of those that have ended.
//!
//! Each line of the file is one sum, with tabs between `kernel` or `transfer`, a name, the calls,
//! the bytes, the nanoseconds, and then each caller's binary and address.

use std::collections::{BTreeMap, VecDeque};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, process};

use crate::callers::Callers;
use crate::{Handle, real};

const STATUS: u32 = 0x11D3;
const STARTED: u32 = 0x1282;
const ENDED: u32 = 0x1283;
/// A program that is stopped or that crashes loses no more than so much of its run.
const WRITE_INTERVAL: Duration = Duration::from_millis(250);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Command {
    Kernel(String),
    Transfer { call: &'static str, callers: Callers, bytes: usize },
}

impl Command {
    pub fn transfer(call: &'static str, bytes: usize) -> Self {
        Self::Transfer { call, callers: Callers::here(), bytes }
    }
}

struct Ledger {
    process: u32,
    written: Instant,
    pending: VecDeque<(Handle, Command)>,
    /// Calls, bytes and nanoseconds. The keys' own bytes are zero.
    sums: BTreeMap<Command, [u64; 3]>,
}

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// Takes over one reference to the event.
pub fn add(event: Handle, command: Command) {
    let mut ledger = LEDGER.lock().unwrap_or_else(PoisonError::into_inner);
    let ledger = ledger.get_or_insert_with(|| {
        // The driver has started by now, so this runs before its own handlers take it down.
        atexit(finish);
        Ledger {
            process: process::id(),
            written: Instant::now(),
            pending: VecDeque::new(),
            sums: BTreeMap::new(),
        }
    });
    ledger.pending.push_back((event, command));
    while let Some((event, command)) = ledger.pending.pop_front_if(|(event, _)| has_ended(*event)) {
        ledger.settle(event, command);
    }
    if ledger.written.elapsed() > WRITE_INTERVAL {
        ledger.write();
    }
}

extern "C" fn finish() {
    // A forked child has its parent's ledger, perhaps locked, and no driver.
    let Ok(mut ledger) = LEDGER.try_lock() else { return };
    let Some(ledger) = ledger.as_mut().filter(|ledger| ledger.process == process::id()) else {
        return;
    };
    for (event, command) in std::mem::take(&mut ledger.pending) {
        if has_ended(event) {
            ledger.settle(event, command);
        }
    }
    ledger.write();
}

/// Complete is 0, and a failure is less.
fn has_ended(event: Handle) -> bool {
    let mut status = 0;
    let place = &raw mut status;
    real!(clGetEventInfo(event => Handle, STATUS => u32, 4 => usize, place => *mut i32, null_mut() => *mut usize) -> i32);
    status <= 0
}

impl Ledger {
    fn settle(&mut self, event: Handle, mut command: Command) {
        let [started, ended] = [STARTED, ENDED].map(|moment| {
            let mut time = 0;
            let place = &raw mut time;
            real!(clGetEventProfilingInfo(event => Handle, moment => u32, 8 => usize, place => *mut u64, null_mut() => *mut usize) -> i32);
            time
        });
        real!(clReleaseEvent(event => Handle) -> i32);
        let moved = match &mut command {
            Command::Kernel(_) => 0,
            Command::Transfer { bytes, .. } => std::mem::take(bytes) as u64,
        };
        let [calls, bytes, nanoseconds] = self.sums.entry(command).or_default();
        (*calls, *bytes, *nanoseconds) =
            (*calls + 1, *bytes + moved, *nanoseconds + ended.saturating_sub(started));
    }

    /// A failure to write must not disturb the program.
    fn write(&mut self) {
        let line = |(command, [calls, bytes, time]): (&Command, &[u64; 3])| match command {
            Command::Kernel(name) => format!("kernel\t{name}\t{calls}\t{bytes}\t{time}\n"),
            Command::Transfer { call, callers, .. } => {
                let places: String =
                    callers.places().map(|(path, at)| format!("\t{path}\t{at}")).collect();
                format!("transfer\t{call}\t{calls}\t{bytes}\t{time}{places}\n")
            }
        };
        if let Some(folder) = env::var_os("LOOPLENS_OPENCL") {
            let path = std::path::Path::new(&folder).join(self.process.to_string());
            let _ = fs::write(path, self.sums.iter().map(line).collect::<String>());
        }
        self.written = Instant::now();
    }
}
