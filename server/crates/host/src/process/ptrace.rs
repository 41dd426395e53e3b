//! Holds a thread of a descendant still for a moment.
//!
//! The thread is attached only for that moment, so its signals, forks and exits are its own affair.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::{fs, io};

use libc::{c_uint, c_void, user_regs_struct};

/// A thread that has been asked to stop.
pub struct Seized(i32);

/// The thread runs on when this is dropped.
pub struct Stopped {
    thread: i32,
    /// A signal that arrived first, and must still be delivered.
    signal: usize,
}

impl Seized {
    pub fn new(thread: i32) -> io::Result<Self> {
        request(libc::PTRACE_SEIZE, thread, null_mut())?;
        // If this fails the thread is ending, which the wait will see.
        let _ = request(libc::PTRACE_INTERRUPT, thread, null_mut());
        Ok(Self(thread))
    }

    pub fn wait(self) -> io::Result<Stopped> {
        let Self(thread) = self;
        let status = wait(thread, libc::WNOWAIT)?;
        if status.si_code != libc::CLD_TRAPPED {
            // An ended thread stays with its tracer until that reaps it. A process that we
            // started is left for the code that wants its exit status.
            if !is_our_child(thread) {
                wait(thread, 0)?;
            }
            return Err(io::ErrorKind::NotFound.into());
        }
        // SAFETY: `waitid` has filled the field. Above the signal stands ptrace's event, if any.
        let stop = unsafe { status.si_status() } as usize;
        Ok(Stopped { thread, signal: if stop >> 8 == 0 { stop } else { 0 } })
    }
}

impl Stopped {
    pub fn all_registers(&self) -> io::Result<user_regs_struct> {
        // SAFETY: the structure holds only integers.
        let mut saved: user_regs_struct = unsafe { std::mem::zeroed() };
        request(libc::PTRACE_GETREGS, self.thread, (&raw mut saved).cast())?;
        Ok(saved)
    }

    pub fn set_registers(&self, registers: &user_regs_struct) -> io::Result<()> {
        request(libc::PTRACE_SETREGS, self.thread, std::ptr::from_ref(registers).cast_mut().cast())
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        let was_killed = request(libc::PTRACE_DETACH, self.thread, self.signal as _).is_err();
        if was_killed && !is_our_child(self.thread) {
            let _ = wait(self.thread, 0);
        }
    }
}

fn request(kind: c_uint, thread: i32, data: *mut c_void) -> io::Result<()> {
    // SAFETY: only the requests for registers take `data` as a pointer, and get a whole structure.
    let result = unsafe { libc::ptrace(kind as _, thread, null_mut::<c_void>(), data) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn wait(thread: i32, flags: i32) -> io::Result<libc::siginfo_t> {
    let flags = flags | libc::WEXITED | libc::WSTOPPED | libc::__WALL;
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` writes only to it.
    unsafe {
        let mut status = std::mem::zeroed();
        match libc::waitid(libc::P_PID, thread as libc::id_t, &mut status, flags) {
            0 => Ok(status),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// It is the first thread of a process that we started.
fn is_our_child(thread: i32) -> bool {
    let status = fs::read(format!("/proc/{thread}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    status.contains(&format!("\nTgid:\t{thread}\n"))
        && status.contains(&format!("\nPPid:\t{}\n", std::process::id()))
}
