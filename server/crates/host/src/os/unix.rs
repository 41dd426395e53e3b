//! Limits, signals and waiting for a child, as every Unix has them.
#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, waitpid};

/// CPU times include those of the children that the process waited for.
#[derive(Clone, Copy, Debug)]
pub struct ProcessExit {
    pub status: ExitStatus,
    pub wall: Duration,
    pub user: Duration,
    pub system: Duration,
}

/// Sets a limit in the child, and so in all that it starts. A lower hard limit stays as it is.
fn limit(command: &mut Command, resource: Resource, limit: Rlimit) {
    // SAFETY: `setrlimit` is a plain system call, and the closure allocates nothing.
    unsafe { command.pre_exec(move || setrlimit(resource, limit).or(Ok(()))) };
}

/// Makes an allocation fail past so many bytes.
pub fn limit_memory(command: &mut Command, bytes: u64) {
    limit(command, Resource::Data, Rlimit { current: Some(bytes), maximum: Some(bytes) });
}

/// A limit that the child may raise again.
pub fn limit_softly(command: &mut Command, resource: Resource, value: u64) {
    limit(command, resource, Rlimit { current: Some(value), ..getrlimit(resource) });
}

pub fn forbid_core_dumps(command: &mut Command) {
    limit(command, Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
}

pub fn reap_if_ended(child: i32) {
    let _ = waitpid(Pid::from_raw(child), WaitOptions::NOHANG);
}

/// Leaves the child unreaped, so that its id cannot pass to another process before it is signalled.
pub fn has_ended(child: i32) -> bool {
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` writes only to it.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        libc::waitid(libc::P_PID, child as libc::id_t, &mut info, flags) != 0
            || matches!(info.si_code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED)
    }
}

pub fn is_readable(descriptor: i32, patience: Duration) -> bool {
    let mut wanted = libc::pollfd { fd: descriptor, events: libc::POLLIN, revents: 0 };
    // SAFETY: `poll` writes only to the one entry.
    unsafe { libc::poll(&mut wanted, 1, patience.as_millis() as i32) > 0 }
}

/// A negative target is a process group.
pub fn signal(target: i32, signal: i32) {
    // SAFETY: no memory is passed.
    unsafe { libc::kill(target, signal) };
}

pub fn reap(child: i32, wall: Duration) -> ProcessExit {
    let mut status = 0;
    // SAFETY: all zeroes is a valid `rusage`, and `wait4` writes only to the two variables.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        // A stop is reported when the sampler is tracing the child.
        while match libc::wait4(child, &mut status, 0, &mut usage) {
            -1 => std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted,
            _ => libc::WIFSTOPPED(status),
        } {}
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as _, time.tv_usec as u32 * 1000);
    ProcessExit {
        status: ExitStatus::from_raw(status),
        wall,
        user: duration(usage.ru_utime),
        system: duration(usage.ru_stime),
    }
}
