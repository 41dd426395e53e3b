//! What only Linux offers.
#![allow(unsafe_code)]

pub mod procfs;
#[cfg(target_arch = "x86_64")]
pub mod ptrace;

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::fs::{IFlags, ioctl_getflags};
use rustix::process::{Pid, PidfdFlags, Resource, pidfd_open};

pub use self::procfs::{process_status, processes};
use super::unix::{is_readable, limit_softly};

/// The calling thread, and all that it starts, give way to any other work. That cannot be undone.
pub fn lower_thread_priority() {
    // Linux keeps this value for each thread. One that is refused only competes as before.
    let _ = rustix::process::setpriority_process(None, 19);
}

/// The child gets SIGTERM if this process is killed.
pub fn end_with_this_process(command: &mut Command) {
    // SAFETY: `prctl` is async-signal-safe, and the closure allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        });
    }
}

/// Fails at once where the kernel cannot wake us for that.
pub fn sleep_until_exit(child: i32, patience: Duration) -> io::Result<()> {
    let child = Pid::from_raw(child).ok_or(io::ErrorKind::NotFound)?;
    is_readable(pidfd_open(child, PidfdFlags::empty())?.as_raw_fd(), patience);
    Ok(())
}

/// Gives a child a number that all its descendants inherit. It is the limit on file locks, which
/// Linux has long ceased to apply. A daemon keeps it when it leaves its group, its parent and its
/// environment.
pub fn put_tag(command: &mut Command, tag: u64) {
    limit_softly(command, Resource::Locks, tag);
}

pub fn tag_of(process: i32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{process}/limits")).ok()?;
    let locks = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    locks.split_whitespace().next()?.parse().ok()
}

/// Those that `chattr` sets. The others tell how the file system has laid the file out.
pub fn file_flags(file: &File) -> io::Result<u32> {
    Ok(ioctl_getflags(file).map_or(0, |flags| (flags & IFlags::all()).bits()))
}
