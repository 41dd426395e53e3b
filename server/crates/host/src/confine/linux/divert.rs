//! Gives a held call another path, where only the caller itself can make the call.
//!
//! The thread is stopped with ptrace for a moment, the path is put beneath its stack, and the call
//! starts again with that. The argument's register is not put back: `exec` does not return, and the
//! others are functions of the C library, whose callers expect to lose it.

use std::fs;
use std::io;
use std::path::Path;
use std::thread;
use std::time::Duration;

use super::caller::{CallReply, Caller, Failure, forbidden};
use crate::os::linux::procfs::state;
use crate::os::linux::ptrace::Stopped;

/// `ERESTARTSYS` and `ERESTARTNOINTR`, with which the kernel starts a call again after a stop.
const RESTARTS: [i64; 2] = [-512, -513];
/// What a function may keep beneath its stack pointer.
const RED_ZONE: u64 = 128;
const MOST_WAITS: usize = 5000;

pub fn refused(path: &Path) -> Failure {
    forbidden(path, "the job made this, and can use it in this way only where ptrace is allowed")
}

/// Makes the argument at `index` point to these bytes, and the one at `length_index` count them.
pub fn restart(
    caller: &Caller,
    index: usize,
    bytes: &[u8],
    length_index: Option<usize>,
) -> io::Result<CallReply> {
    let mut waits = 0;
    let release = || drop(caller.answer(CallReply::Value(RESTARTS[1])));
    let stopped = loop {
        match Stopped::after(caller.thread() as i32, release) {
            Ok(stopped) => break stopped,
            Err(_) if !caller.is_waiting() => return Ok(CallReply::Given),
            Err(cause) => match tracer_of(caller) {
                // It has asked for a stop, and waits for that. The call comes again afterwards.
                TracedBy::SamplerAsleep => return Ok(CallReply::Value(RESTARTS[1])),
                TracedBy::Sampler if waits < MOST_WAITS => waits += 1,
                _ => return Err(cause),
            },
        }
        thread::sleep(Duration::from_millis(1));
    };
    let mut registers = stopped.registers()?;
    // A signal's handler may have got in first.
    if Some(registers.orig_rax as i64) == caller.number()
        && RESTARTS.contains(&(registers.rax as i64))
    {
        let address = registers.rsp - RED_ZONE - bytes.len() as u64;
        caller.write(address, bytes)?;
        let arguments = [&mut registers.rdi, &mut registers.rsi, &mut registers.rdx];
        *arguments[index] = address;
        length_index.into_iter().for_each(|at| *arguments[at] = bytes.len() as u64);
        stopped.set_registers(registers)?;
    }
    Ok(CallReply::Given)
}

enum TracedBy {
    Sampler,
    SamplerAsleep,
    Other,
}

fn tracer_of(caller: &Caller) -> TracedBy {
    let tracer = caller.field("status", "TracerPid", 10).unwrap_or(0);
    let program = |process: &str| fs::read_link(format!("/proc/{process}/exe")).ok();
    if program(&tracer.to_string()) != program("self") {
        return TracedBy::Other;
    }
    match state(tracer as i32, tracer as i32) {
        Some(b'S') => TracedBy::SamplerAsleep,
        _ => TracedBy::Sampler,
    }
}
