//! What `/proc` says about the threads that are sampled.

use std::fs;
use std::time::{Duration, Instant};

use looplens_profile::Nanos;
use rustix::fs::{FileType, major, minor};

use crate::os::linux::procfs::{family, field, state};
use crate::stacks::CodeMapping;

/// A thread that hands work to a pool is older than the pool, so it is looked for among so many.
pub const FIRST_THREADS: usize = 3;

/// The oldest first.
pub fn threads_of(process: i32) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Every thread of a process and of its descendants, after its process.
pub fn threads(root: i32) -> Vec<(i32, i32)> {
    let of = |process| threads_of(process).map(move |thread| (process, thread));
    family(root).into_iter().flat_map(of).collect()
}

/// It is on a processor, or waits for one.
pub fn is_runnable(process: i32, thread: i32) -> bool {
    state(process, thread) == Some(b'R')
}

/// As a thread does that has handed work to a pool. After a stop, such a wait keeps its deadline.
pub fn waits_on_futex(thread: i32) -> bool {
    first_number(&format!("/proc/{thread}/syscall")) == Some(libc::SYS_futex as u64)
}

pub fn cpu_time(process: i32, thread: i32) -> Option<Nanos> {
    first_number(&format!("/proc/{process}/task/{thread}/schedstat")).filter(|time| *time > 0)
}

fn first_number(path: &str) -> Option<u64> {
    fs::read_to_string(path).ok()?.split_whitespace().next()?.parse().ok()
}

pub fn executable_mappings(process: i32) -> Vec<CodeMapping> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let parse = |line: &str| {
        let [addresses, access, offset, _, _, path] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let number = |text| u64::from_str_radix(text, 16).ok();
        let (start, end) = addresses.split_once('-').filter(|_| access.contains('x'))?;
        let (addresses, file_offset) = (number(start)?..number(end)?, number(offset)?);
        Some(CodeMapping { addresses, file_offset, path: path.trim_start().into() })
    };
    String::from_utf8_lossy(&maps).lines().filter_map(parse).collect()
}

/// Adds up the wall time in which no thread could run. Waiting for a processor on a busy machine
/// is not being blocked, so wall time less CPU time would not do.
pub struct BlockedClock {
    root: i32,
    last_look: Instant,
    last_runnable: (i32, i32),
    pub blocked: Duration,
}

impl BlockedClock {
    const INTERVAL: Duration = Duration::from_millis(10);

    pub fn new(root: i32) -> Self {
        let (last_look, blocked) = (Instant::now(), Duration::ZERO);
        Self { root, last_look, last_runnable: (root, root), blocked }
    }

    pub fn look(&mut self) {
        let elapsed = self.last_look.elapsed();
        if elapsed < Self::INTERVAL {
            return;
        }
        self.last_look += elapsed;
        let runs = |(process, thread): &(i32, i32)| is_runnable(*process, *thread);
        if !runs(&self.last_runnable) {
            match threads(self.root).into_iter().find(runs) {
                Some(runnable) => self.last_runnable = runnable,
                None => self.blocked += elapsed,
            }
        }
    }
}

/// What one of a thread's file descriptors leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Regular,
    Pipe,
    StreamSocket,
    OtherSocket,
    /// `/dev/zero`, `/dev/full`, `/dev/random` or `/dev/urandom`, which never run out.
    Generator,
    Terminal,
}

pub fn file_kind(thread: i32, descriptor: i32) -> Option<FileKind> {
    let path = format!("/proc/{thread}/fd/{descriptor}");
    let file = rustix::fs::stat(&path).ok()?;
    Some(match (FileType::from_raw_mode(file.st_mode), major(file.st_rdev), minor(file.st_rdev)) {
        (FileType::RegularFile, ..) => FileKind::Regular,
        (FileType::Fifo, ..) => FileKind::Pipe,
        (FileType::CharacterDevice, 1, 5 | 7 | 8 | 9) => FileKind::Generator,
        // Consoles, pseudo-terminals and serial ports, from the kernel's list of devices.
        (FileType::CharacterDevice, 4 | 5 | 136..=143 | 166 | 188, _) => FileKind::Terminal,
        (FileType::Socket, ..) => {
            let mut name = [0; 32];
            rustix::fs::getxattr(&path, "system.sockprotoname", &mut name).ok()?;
            let streams = ["TCP", "MPTCP", "UNIX-STREAM"];
            let is_stream = streams.iter().any(|it| name.starts_with(it.as_bytes()));
            if is_stream { FileKind::StreamSocket } else { FileKind::OtherSocket }
        }
        _ => return None,
    })
}

pub fn is_blocking(thread: i32, descriptor: i32) -> bool {
    let flags = field(thread, &format!("fdinfo/{descriptor}"), "flags", 8);
    flags.is_some_and(|flags| flags & libc::O_NONBLOCK as u64 == 0)
}
