//! Hides from a thread that a stop has interrupted its system call.
//!
//! To the kernel a stop is a signal without a handler. It restarts most calls by itself, but two
//! kinds would show it (see signal(7)):
//!
//! - `epoll_wait`, `sigtimedwait`, `semop`, socket calls with a time-out and others return `EINTR`.
//!   We put the kernel's own code for "restart, unless a handler runs" in its place.
//! - A transfer that has begun returns its count so far. Say `write(1, p, 1000)` has given 300. We
//!   make the thread call `write(1, p + 300, 700)` from the same instruction, then give it back its
//!   registers with the result 1000.
//!
//! In both cases a real signal interrupts the call as it would have.

use std::io;

use libc::user_regs_struct;

use super::remainder::{self, Part, SystemCall};
use crate::os::linux::ptrace::{Cause, Stopped};

const EINTR: i64 = -libc::EINTR as i64;
/// Results that only the kernel and a tracer see, from include/linux/errno.h.
const ERESTARTSYS: i64 = -512;
const ERESTARTNOHAND: i64 = -514;

const SYSCALL_INSTRUCTION: [u8; 2] = [0x0f, 0x05];
/// In `orig_rax`, which otherwise has the number of the call that the thread is leaving.
const NO_CALL: u64 = u64::MAX;
const CODE_SEGMENT_64_BIT: u64 = 0x33;
const CLOSE_32_BIT: i64 = 6;

/// A stopped thread whose transfer was cut short.
pub struct Unfinished {
    stopped: Stopped,
    /// What the program will find, with the count so far in `rax`.
    registers: user_regs_struct,
    parts: Vec<Part>,
}

/// Lets a thread run on, unless it has a call to finish first.
pub fn release(stopped: Stopped) -> Option<Unfinished> {
    let registers = stopped.registers().ok()?;
    if stopped.cause != Cause::Tracing || registers.orig_rax == NO_CALL {
        return None;
    }
    let user_regs_struct { rdi, rsi, rdx, r10, r8, r9, .. } = registers;
    let call =
        SystemCall { number: registers.orig_rax as i64, arguments: [rdi, rsi, rdx, r10, r8, r9] };
    let is_64_bit = registers.cs == CODE_SEGMENT_64_BIT;
    let result = registers.rax as i64;
    // Even a `close` that was interrupted has given up its descriptor.
    if result == EINTR && call.number != if is_64_bit { libc::SYS_close } else { CLOSE_32_BIT } {
        let _ = stopped.set_registers(user_regs_struct { rax: ERESTARTNOHAND as u64, ..registers });
    }
    if result <= 0 || !is_64_bit || !follows_system_call(&stopped, registers.rip) {
        return None;
    }
    let parts = remainder::of(call, result as u64, &stopped)?;
    (!parts.is_empty()).then_some(Unfinished { stopped, registers, parts })
}

/// False where the kernel has already set the thread back for a restart. `rax` is then no result.
fn follows_system_call(stopped: &Stopped, next: u64) -> bool {
    let mut memory = stopped.memory();
    let mut byte = |at: u64| Some(memory.word(at & !7)?.to_le_bytes()[at as usize % 8]);
    [2, 1].map(|back| byte(next.wrapping_sub(back))) == SYSCALL_INSTRUCTION.map(Some)
}

impl Unfinished {
    /// Blocks for as long as the program's call would have.
    pub fn finish(mut self) {
        // Only a thread that has ended can fail.
        let _ = self.transfer().and_then(|()| self.stopped.set_registers(self.registers));
    }

    /// Ends early where the whole call would have: at a signal, an error or the end of the data.
    fn transfer(&mut self) -> io::Result<()> {
        for mut part in std::mem::take(&mut self.parts) {
            while part.count() > 0 {
                match self.make(part.call)? {
                    Some(done @ 1..) => {
                        self.registers.rax += done as u64;
                        part.advance(done as u64);
                    }
                    // If that was a real signal, it comes before the next try.
                    Some(EINTR | ERESTARTNOHAND..=ERESTARTSYS) => {}
                    _ => return Ok(()),
                }
            }
        }
        Ok(())
    }

    /// The call's result, or `None` if a signal came first.
    fn make(&mut self, call: SystemCall) -> io::Result<Option<i64>> {
        let [rdi, rsi, rdx, r10, r8, r9] = call.arguments;
        let rip = self.registers.rip - SYSCALL_INSTRUCTION.len() as u64;
        let before =
            user_regs_struct { rip, rax: call.number as u64, orig_rax: NO_CALL, ..self.registers };
        self.stopped.set_registers(user_regs_struct { rdi, rsi, rdx, r10, r8, r9, ..before })?;
        for _entry_then_exit in 0..2 {
            if self.stopped.run_to_system_call()? != Cause::SystemCall {
                return Ok(None);
            }
        }
        Ok(Some(self.stopped.registers()?.rax as i64))
    }
}
