//! Stops a thread with ptrace for as long as it takes to walk its stack.
//!
//! The thread is attached only for that moment, so its signals, forks and exits are its own affair.
#![allow(unsafe_code)]

use std::io;
use std::ptr::null_mut;

use libc::{c_uint, c_void};

use super::procfs;
use crate::stacks::{End, Processes, RawSample, Registers, Walk};

const PAGE_BYTES: usize = 4096;

/// A sample whose weight is all the CPU time that the thread has had so far, if that is known.
pub fn sample(process: i32, thread: i32, processes: &mut Processes) -> Option<RawSample> {
    let stopped = Stopped::new(thread).ok()?;
    let registers = stopped.registers().ok()?;
    let mut memory = Memory { thread, start: None, page: [0; PAGE_BYTES] };
    let Walk { stack, end } = processes.walk(process, registers, |address| memory.word(address));
    let weight = procfs::cpu_time(process, thread).unwrap_or(0);
    Some(RawSample { process, thread, time: 0, weight, stack, is_cut: end != End::Complete })
}

/// The thread runs on when this is dropped.
pub struct Stopped {
    thread: i32,
    /// A signal that arrived first, and must still be delivered.
    signal: usize,
}

impl Stopped {
    pub fn new(thread: i32) -> io::Result<Self> {
        request(libc::PTRACE_SEIZE, thread, null_mut())?;
        // If this fails the thread is ending, which the wait will see.
        let _ = request(libc::PTRACE_INTERRUPT, thread, null_mut());
        let status = wait(thread, libc::WNOWAIT)?;
        if status.si_code != libc::CLD_TRAPPED {
            // An ended thread stays with its tracer until that reaps it. A process that we
            // started is left for the code that wants its exit status.
            if !procfs::is_our_child(thread) {
                wait(thread, 0)?;
            }
            return Err(io::ErrorKind::NotFound.into());
        }
        // SAFETY: `waitid` has filled the field. Above the signal stands ptrace's event, if any.
        let stop = unsafe { status.si_status() } as usize;
        Ok(Self { thread, signal: if stop >> 8 == 0 { stop } else { 0 } })
    }

    fn registers(&self) -> io::Result<Registers> {
        // SAFETY: the structure holds only integers.
        let mut saved: libc::user_regs_struct = unsafe { std::mem::zeroed() };
        request(libc::PTRACE_GETREGS, self.thread, (&raw mut saved).cast())?;
        Ok(Registers { ip: saved.rip, sp: saved.rsp, bp: saved.rbp })
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        let was_killed = request(libc::PTRACE_DETACH, self.thread, self.signal as _).is_err();
        if was_killed && !procfs::is_our_child(self.thread) {
            let _ = wait(self.thread, 0);
        }
    }
}

fn request(kind: c_uint, thread: i32, data: *mut c_void) -> io::Result<()> {
    // SAFETY: only `PTRACE_GETREGS` takes `data` as a pointer, and its caller passes a whole structure.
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

/// A stopped thread's memory, read a page at a time.
struct Memory {
    thread: i32,
    start: Option<u64>,
    page: [u8; PAGE_BYTES],
}

impl Memory {
    fn word(&mut self, address: u64) -> Option<u64> {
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
