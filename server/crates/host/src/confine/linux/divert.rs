//! Gives a held call another path, where only the caller itself can make the call.
//!
//! The thread is stopped with ptrace for a moment, the path is put beneath its stack, and the call
//! starts again with that. The argument's register is not put back: `exec` does not return, and
//! `chdir` is a function of the C library, whose callers expect to lose it.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use super::caller::{Answer, Caller};
use crate::process::ptrace::Stopped;

/// `ERESTARTSYS` and `ERESTARTNOINTR`, with which the kernel starts a call again after a stop.
const RESTARTS: [i64; 2] = [-512, -513];
/// What a function may keep beneath its stack pointer.
const RED_ZONE: u64 = 128;
const MOST_WAITS: usize = 5000;

/// `place` is that of the path among the arguments: the first or the second.
pub fn to_path(caller: &Caller, place: usize, path: &Path) -> io::Result<Answer> {
    let mut waits = 0;
    let release = || drop(caller.answer(Answer::Value(RESTARTS[1])));
    let stopped = loop {
        match Stopped::after(caller.thread() as i32, release) {
            Ok(stopped) => break stopped,
            Err(_) if !caller.is_waiting() => return Ok(Answer::Given),
            Err(cause) => match tracer_of(caller) {
                // It has asked for a stop, and waits for that. The call comes again afterwards.
                Tracer::SamplerAsleep => return Ok(Answer::Value(RESTARTS[1])),
                Tracer::Sampler if waits < MOST_WAITS => waits += 1,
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
        let text = [path.as_os_str().as_bytes(), &[0]].concat();
        let address = registers.rsp - RED_ZONE - text.len() as u64;
        caller.write(address, &text)?;
        *[&mut registers.rdi, &mut registers.rsi][place] = address;
        stopped.set_registers(registers)?;
    }
    Ok(Answer::Given)
}

enum Tracer {
    Sampler,
    SamplerAsleep,
    Other,
}

fn tracer_of(caller: &Caller) -> Tracer {
    let tracer = caller.field("status", "TracerPid", 10).unwrap_or(0);
    let program = |process: &str| fs::read_link(format!("/proc/{process}/exe")).ok();
    if program(&tracer.to_string()) != program("self") {
        return Tracer::Other;
    }
    let state = fs::read(format!("/proc/{tracer}/task/{tracer}/stat")).unwrap_or_default();
    match state.rsplit(|byte| *byte == b')').next() {
        Some([b' ', b'S', ..]) => Tracer::SamplerAsleep,
        _ => Tracer::Sampler,
    }
}
