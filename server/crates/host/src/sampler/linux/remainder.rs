//! What is left to do of a system call that has returned a short count.
//!
//! Only the calls that would have gone on to their full count have a remainder. A `read` of a pipe
//! or a non-blocking `write` is short by its nature, and a signal cuts no transfer of a regular file.

use std::mem::offset_of;

use libc::{
    MSG_DONTWAIT, MSG_NOSIGNAL, MSG_PEEK, MSG_WAITALL, MSG_WAITFORONE, SYS_copy_file_range,
    SYS_getrandom, SYS_io_getevents, SYS_io_uring_enter, SYS_pread64, SYS_preadv, SYS_preadv2,
    SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmmsg,
    SYS_recvmsg, SYS_sendfile, SYS_sendmmsg, SYS_sendmsg, SYS_sendto, SYS_write, SYS_writev, iovec,
    mmsghdr, msghdr,
};

use super::procfs::{self, FileKind};
use crate::os::linux::ptrace::Stopped;

/// The most bytes that Linux moves in one call, and the most buffers or messages.
const MOST_BYTES: u64 = 0x7fff_f000;
const MOST_BUFFERS: u64 = 1024;
const IO_EVENT_BYTES: u64 = 32;
const IORING_ENTER_GETEVENTS: u32 = 1;

#[derive(Clone, Copy)]
pub struct SystemCall {
    pub number: i64,
    pub arguments: [u64; 6],
}

/// A call for one stretch of what is left.
pub struct Part {
    pub call: SystemCall,
    /// The arguments that count what is left. The part is done when the first is zero.
    counts_at: &'static [usize],
    /// Which argument is the address of the data, and the bytes in each thing that is counted.
    data_at: Option<(usize, u64)>,
}

impl Part {
    pub fn count(&self) -> u64 {
        self.call.arguments[self.counts_at[0]]
    }

    pub fn advance(&mut self, done: u64) {
        let arguments = &mut self.call.arguments;
        self.counts_at.iter().for_each(|at| arguments[*at] = arguments[*at].saturating_sub(done));
        if let Some((at, bytes)) = self.data_at {
            arguments[at] = arguments[at].wrapping_add(done * bytes);
        }
    }
}

/// The calls that finish `call`, which has returned `done`.
pub fn of(call: SystemCall, done: u64, stopped: &Stopped) -> Option<Vec<Part>> {
    let short = ShortCall { call, done, stopped };
    short.rest_by_buffer().or_else(|| Some(vec![short.rest_in_one_call()?]))
}

/// The address and the length.
type IoVector = (u64, u64);

struct ShortCall<'a> {
    call: SystemCall,
    done: u64,
    stopped: &'a Stopped,
}

#[expect(non_upper_case_globals, reason = "the names are the C library's")]
impl ShortCall<'_> {
    /// A call that reads or writes is finished one buffer at a time, so that nothing in the
    /// program's memory has to change.
    fn rest_by_buffer(&self) -> Option<Vec<Part>> {
        let (buffers, flags) = self.buffers_and_flags()?;
        let left = unfilled(buffers, self.done);
        if left.is_empty() {
            return None;
        }
        let (file, (number, flags)) = (self.call.arguments[0], self.call_for_one_buffer(flags)?);
        let part = |(address, length)| Part {
            call: SystemCall { number, arguments: [file, address, length, flags, 0, 0] },
            counts_at: &[2],
            data_at: Some((1, 1)),
        };
        Some(left.into_iter().map(part).collect())
    }

    fn buffers_and_flags(&self) -> Option<(Vec<IoVector>, u64)> {
        let [_, second, third, fourth, _, sixth] = self.call.arguments;
        let header = |field: usize| self.word(second + field as u64);
        Some(match self.call.number {
            SYS_read | SYS_pread64 | SYS_write | SYS_pwrite64 => (vec![(second, third)], 0),
            SYS_sendto | SYS_recvfrom => (vec![(second, third)], fourth),
            SYS_readv | SYS_preadv | SYS_writev | SYS_pwritev => {
                (buffers(self.stopped, second, third)?, 0)
            }
            SYS_preadv2 | SYS_pwritev2 if sixth as i32 & libc::RWF_NOWAIT == 0 => {
                (buffers(self.stopped, second, third)?, 0)
            }
            // Ancillary data end a message of their own accord.
            SYS_recvmsg if header(offset_of!(msghdr, msg_controllen))? > 0 => return None,
            SYS_sendmsg | SYS_recvmsg => {
                let list = header(offset_of!(msghdr, msg_iov))?;
                (buffers(self.stopped, list, header(offset_of!(msghdr, msg_iovlen))?)?, third)
            }
            _ => return None,
        })
    }

    /// Its number and its flags.
    fn call_for_one_buffer(&self, flags: u64) -> Option<(i64, u64)> {
        use FileKind::*;
        Some(match (self.call.number, self.kind(self.call.arguments[0])?) {
            (SYS_read | SYS_pread64 | SYS_readv | SYS_preadv | SYS_preadv2, Generator) => {
                (SYS_read, 0)
            }
            (SYS_pwrite64 | SYS_pwritev | SYS_write | SYS_writev | SYS_pwritev2, Generator) => {
                (SYS_write, 0)
            }
            (SYS_write | SYS_writev | SYS_pwritev2, Pipe | Terminal) if self.waits(0) => {
                (SYS_write, 0)
            }
            // A socket raises no SIGPIPE once some of the data have gone.
            (
                SYS_write | SYS_writev | SYS_pwritev2 | SYS_sendto | SYS_sendmsg,
                StreamSocket | OtherSocket,
            ) if self.waits(flags) => (SYS_sendto, flags | MSG_NOSIGNAL as u64),
            (SYS_recvfrom | SYS_recvmsg, StreamSocket)
                if flags as i32 & (MSG_WAITALL | MSG_PEEK) == MSG_WAITALL && self.waits(flags) =>
            {
                (SYS_recvfrom, flags)
            }
            _ => return None,
        })
    }

    /// Any other call is made again, for what is left of its count.
    fn rest_in_one_call(&self) -> Option<Part> {
        use FileKind::*;
        let [file, second, third, fourth, fifth, _] = self.call.arguments;
        let messages = || self.again(&[2], Some((1, size_of::<mmsghdr>() as u64)), MOST_BUFFERS);
        match self.call.number {
            SYS_getrandom => self.again(&[1], Some((0, 1)), MOST_BYTES),
            // These two move their offsets on by themselves.
            SYS_copy_file_range => self.again(&[4], None, MOST_BYTES),
            SYS_sendfile
                if self.kind(file)? != Pipe && self.kind(second)? == Regular && self.waits(0) =>
            {
                self.again(&[3], None, MOST_BYTES)
            }
            SYS_sendmmsg if self.kind(file)? == OtherSocket && self.waits(fourth) => messages(),
            // The kernel counts this time-out down in place.
            SYS_recvmmsg if fifth != 0 && self.word(fifth)? == 0 && self.word(fifth + 8)? == 0 => {
                None
            }
            SYS_recvmmsg if fourth as i32 & MSG_WAITFORONE == 0 && self.waits(fourth) => messages(),
            SYS_io_getevents if fifth == 0 => {
                self.again(&[1, 2], Some((3, IO_EVENT_BYTES)), u64::MAX)
            }
            // It has submitted all, and does not tell whether its wait for one completion was cut short.
            SYS_io_uring_enter
                if [second, third, fourth].map(|it| it as u32)
                    == [self.done as u32, 1, IORING_ENTER_GETEVENTS] =>
            {
                let mut wait = Part { call: self.call, counts_at: &[2], data_at: None };
                wait.call.arguments[1] = 0;
                Some(wait)
            }
            _ => None,
        }
    }

    /// `most` is the count that the kernel would have cut the first call's to.
    fn again(
        &self,
        counts_at: &'static [usize],
        data_at: Option<(usize, u64)>,
        most: u64,
    ) -> Option<Part> {
        let mut part = Part { call: self.call, counts_at, data_at };
        part.call.arguments[counts_at[0]] = part.count().min(most);
        part.advance(self.done);
        (part.count() > 0).then_some(part)
    }

    /// With these flags, the call would wait for its file.
    fn waits(&self, flags: u64) -> bool {
        let file = self.call.arguments[0] as i32;
        flags as i32 & MSG_DONTWAIT == 0 && procfs::is_blocking(self.stopped.thread(), file)
    }

    fn kind(&self, descriptor: u64) -> Option<FileKind> {
        procfs::file_kind(self.stopped.thread(), descriptor as i32)
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.stopped.memory().unaligned_word(address)
    }
}

/// Those of a list of `iovec`s.
fn buffers(stopped: &Stopped, list: u64, count: u64) -> Option<Vec<IoVector>> {
    let mut memory = stopped.memory();
    let entries = (0..count.min(MOST_BUFFERS)).map(|it| list + it * size_of::<iovec>() as u64);
    entries.map(|at| Some((memory.unaligned_word(at)?, memory.unaligned_word(at + 8)?))).collect()
}

/// The buffers without their first `done` bytes, and without what one call would not have reached.
fn unfilled(buffers: Vec<IoVector>, mut done: u64) -> Vec<IoVector> {
    let mut room = MOST_BYTES;
    let rests = buffers.into_iter().map(|(address, length)| {
        let length = length.min(room);
        let filled = length.min(done);
        (room, done) = (room - length, done - filled);
        (address + filled, length - filled)
    });
    rests.filter(|(_, length)| *length > 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_begins_within_a_buffer_and_ends_at_the_limit_of_a_call() {
        let buffers = vec![(100, 10), (0, 0), (200, 10), (300, 5)];
        assert_eq!(unfilled(buffers.clone(), 13), [(203, 7), (300, 5)]);
        assert_eq!(unfilled(buffers, 25), []);
        assert_eq!(unfilled(vec![(0, 1 << 32), (8, 8)], 16), [(16, MOST_BYTES - 16)]);
    }
}
