//! The system calls that keep a child and all that it starts together, and end them together.
#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, waitpid};

use super::Exit;

/// Gives the child a process group of its own, and ends it if this process is killed.
pub fn isolate(command: &mut Command) {
    command.process_group(0);
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is async-signal-safe, and the closure allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        });
    }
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

/// Sleeps until the child ends, so that a timed program has every core to itself.
pub fn ends_within(child: i32, patience: Duration) -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: no memory is passed, and the descriptor is ours alone.
    unsafe {
        let handle = libc::syscall(libc::SYS_pidfd_open, child, 0) as i32;
        if handle >= 0 {
            is_readable(handle, patience);
            libc::close(handle);
            return has_ended(child);
        }
    }
    std::thread::sleep(patience.min(Duration::from_millis(1)));
    has_ended(child)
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

/// A process and its descendants, as far as the system tells.
pub fn family(process: i32) -> Vec<i32> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten();
    let lists = threads.flatten().flat_map(|t| std::fs::read_to_string(t.path().join("children")));
    let mut members = vec![process];
    for list in lists {
        members.extend(list.split_whitespace().flat_map(str::parse).flat_map(family));
    }
    members
}

pub fn reap(child: i32, wall: Duration) -> Exit {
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
    Exit {
        status: ExitStatus::from_raw(status),
        wall,
        user: duration(usage.ru_utime),
        system: duration(usage.ru_stime),
    }
}
