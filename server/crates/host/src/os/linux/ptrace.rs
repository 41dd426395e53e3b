//! Stops a thread with ptrace, and reads and changes it while it stands.
//!
//! The thread is attached only for that moment, so its signals, forks and exits are its own affair.
#![allow(unsafe_code)]

use std::io;
use std::ptr::null_mut;

use libc::{c_uint, c_void, user_regs_struct};

use super::procfs::field;

const PAGE_BYTES: usize = 4096;

/// Why a thread stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Our request, or a signal that the program ignores and that wakes only a traced thread.
    Tracing,
    /// It enters or leaves a system call.
    SystemCall,
    /// A signal that the program is about to get.
    Signal(i32),
    /// Its whole process is being stopped, as by Ctrl-Z.
    JobControl,
}

/// The thread runs on when this is dropped. Only the thread of ours that made it can use it.
pub struct Stopped {
    thread: i32,
    pub cause: Cause,
}

impl Stopped {
    /// Fails, and leaves the thread alone, if it has another tracer.
    pub fn new(thread: i32) -> io::Result<Self> {
        Self::after(thread, || {})
    }

    /// For a thread that cannot stop until `release` has ended its wait.
    pub fn after(thread: i32, release: impl FnOnce()) -> io::Result<Self> {
        request(libc::PTRACE_SEIZE, thread, libc::PTRACE_O_TRACESYSGOOD as _)?;
        // If this fails the thread is ending, which the wait will see.
        let _ = request(libc::PTRACE_INTERRUPT, thread, null_mut());
        release();
        Ok(Self { thread, cause: next_stop(thread)? })
    }

    pub fn thread(&self) -> i32 {
        self.thread
    }

    pub fn registers(&self) -> io::Result<user_regs_struct> {
        // SAFETY: the structure holds only integers.
        let mut saved: user_regs_struct = unsafe { std::mem::zeroed() };
        request(libc::PTRACE_GETREGS, self.thread, (&raw mut saved).cast())?;
        Ok(saved)
    }

    pub fn set_registers(&self, mut registers: user_regs_struct) -> io::Result<()> {
        request(libc::PTRACE_SETREGS, self.thread, (&raw mut registers).cast())
    }

    pub fn memory(&self) -> ThreadMemory {
        ThreadMemory { thread: self.thread, start: None, page: [0; PAGE_BYTES] }
    }

    /// Lets the thread run until it enters or leaves a system call, or until a signal that the
    /// program would notice comes first. Fails if the thread has ended.
    pub fn run_to_system_call(&mut self) -> io::Result<Cause> {
        loop {
            request(libc::PTRACE_SYSCALL, self.thread, null_mut())?;
            self.cause = next_stop(self.thread)?;
            if self.cause != Cause::Tracing {
                return Ok(self.cause);
            }
        }
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        let signal = if let Cause::Signal(signal) = self.cause { signal } else { 0 };
        if request(libc::PTRACE_DETACH, self.thread, signal as _).is_err() {
            release_ended(self.thread);
        }
    }
}

fn next_stop(thread: i32) -> io::Result<Cause> {
    let status = wait(thread, libc::WNOWAIT)?;
    if status.si_code != libc::CLD_TRAPPED {
        release_ended(thread);
        return Err(io::ErrorKind::NotFound.into());
    }
    // SAFETY: `waitid` has filled the field.
    let stop = unsafe { status.si_status() };
    let (event, signal) = (stop >> 8, stop & 0xff);
    Ok(match event {
        0 if signal == libc::SIGTRAP | 0x80 => Cause::SystemCall,
        0 if ignores(thread, signal) => Cause::Tracing,
        0 => Cause::Signal(signal),
        _ if signal == libc::SIGTRAP => Cause::Tracing,
        _ => Cause::JobControl,
    })
}

/// An ended thread stays with its tracer until that reaps it. A process that we started is left
/// for the code that wants its exit status.
fn release_ended(thread: i32) {
    if !is_our_child(thread) {
        let _ = wait(thread, 0);
    }
}

/// It is the first thread of a process that we started.
fn is_our_child(thread: i32) -> bool {
    let is = |label, id: u64| field(thread, "status", label, 10) == Some(id);
    is("Tgid", thread as u64) && is("PPid", std::process::id().into())
}

/// The signal would have no effect on the thread's process.
fn ignores(thread: i32, signal: i32) -> bool {
    let is_in =
        |set| field(thread, "status", set, 16).is_some_and(|set| set >> (signal - 1) & 1 == 1);
    let by_default = [libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH];
    is_in("SigIgn") || by_default.contains(&signal) && !is_in("SigCgt")
}

fn request(kind: c_uint, thread: i32, data: *mut c_void) -> io::Result<()> {
    // SAFETY: only the requests for registers take `data` as a pointer, and get a whole structure.
    let result = unsafe { libc::ptrace(kind as _, thread, null_mut::<c_void>(), data) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Sees only what the calling thread traces, and never a stop that another thread of ours has made.
fn wait(thread: i32, flags: i32) -> io::Result<libc::siginfo_t> {
    let flags = flags | libc::WEXITED | libc::WSTOPPED | libc::__WALL | libc::__WNOTHREAD;
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` writes only to it.
    unsafe {
        let mut status = std::mem::zeroed();
        match libc::waitid(libc::P_PID, thread as libc::id_t, &mut status, flags) {
            0 => Ok(status),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// A stopped thread's memory, read a page at a time.
pub struct ThreadMemory {
    thread: i32,
    start: Option<u64>,
    page: [u8; PAGE_BYTES],
}

impl ThreadMemory {
    /// A word that may span two pages.
    pub fn unaligned_word(&mut self, address: u64) -> Option<u64> {
        let (start, bits) = (address & !7, (address & 7) * 8);
        let high = if bits == 0 { 0 } else { self.word(start.checked_add(8)?)? << (64 - bits) };
        Some(self.word(start)? >> bits | high)
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        let offset = address as usize % PAGE_BYTES;
        let start = address - offset as u64;
        if self.start != Some(start) {
            let ours = libc::iovec { iov_base: self.page.as_mut_ptr().cast(), iov_len: PAGE_BYTES };
            let theirs = libc::iovec { iov_base: start as _, iov_len: PAGE_BYTES };
            // SAFETY: the call writes at most one page, to `self.page`.
            let read = unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) };
            if read != PAGE_BYTES as isize {
                self.start = None;
                return self.peek(address);
            }
            self.start = Some(start);
        }
        Some(u64::from_le_bytes(*self.page[offset..].first_chunk()?))
    }

    /// Some container profiles allow ptrace but not `process_vm_readv`.
    fn peek(&self, address: u64) -> Option<u64> {
        // SAFETY: the address is one of the other process, and the word is returned by value.
        let word = unsafe { libc::ptrace(libc::PTRACE_PEEKDATA, self.thread, address, 0usize) };
        (word != -1).then_some(word as u64)
    }
}
