//! The thread that answers the held calls of one command, one at a time.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::caller::{CallReply, Caller, Failure, forbidden};
use super::calls::{FileCall, HELD};
use super::sockets::Sockets;
use super::witness::Witness;
use super::{enter, listing, open, redirect};
use crate::cancel::Cancel;
use crate::confine::ConfineError;
use crate::confine::layers::{DISK, Layers};

pub struct Supervisor<'a> {
    layers: &'a mut Layers,
    listener: Arc<OwnedFd>,
    sockets: Sockets,
    witness: Witness,
    /// By thread: a change that was made for a call which a signal then interrupted. If the call
    /// comes again, it gets that answer. Only kernels before 5.19 interrupt so late.
    unheard: FxHashMap<u32, (Option<i64>, [u64; 6], CallReply)>,
}

impl<'a> Supervisor<'a> {
    pub fn new(layers: &'a mut Layers, listener: OwnedFd) -> Self {
        const HAND_OVER_THE_CORE: u64 = 1;
        // SAFETY: no memory is passed. Before Linux 6.6 it fails, and each answer takes longer.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                HAND_OVER_THE_CORE,
            )
        };
        Self {
            layers,
            listener: Arc::new(listener),
            sockets: Sockets::default(),
            witness: Witness::default(),
            unheard: FxHashMap::default(),
        }
    }

    /// Goes on until `end` can be read. A fatal failure sets `halt`, and the first is returned.
    pub fn serve(mut self, end: BorrowedFd, halt: &Cancel) -> Result<(), ConfineError> {
        let mut outcome = Ok(());
        while self.has_call(end) {
            let Some(caller) = Caller::receive(&self.listener) else { continue };
            let call = (caller.number(), caller.arguments());
            let earlier = self.unheard.remove(&caller.thread()).filter(|it| (it.0, it.1) == call);
            let answer = match earlier.map_or_else(|| self.decide(&caller), |it| Ok(it.2)) {
                Ok(answer) => answer,
                Err(Failure::Ordinary(cause)) => cause.into(),
                Err(Failure::Fatal(cause)) => {
                    outcome = outcome.and(Err(cause));
                    halt.cancel();
                    io::Error::from(Errno::ACCESS).into()
                }
            };
            if let Err(answer @ (CallReply::Value(0..) | CallReply::File(..))) =
                caller.answer(answer)
            {
                self.unheard.insert(caller.thread(), (call.0, call.1, answer));
            }
        }
        outcome
    }

    fn has_call(&self, end: BorrowedFd) -> bool {
        let mut both =
            [PollFd::new(&self.listener, PollFlags::IN), PollFd::new(&end, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut both, None)).is_ok()
            && both[0].revents().contains(PollFlags::IN)
            && both[1].revents().is_empty()
    }

    fn decide(&mut self, caller: &Caller) -> Result<CallReply, Failure> {
        let program = || {
            let name = || fs::read_to_string(caller.entry("comm")).unwrap_or_default();
            fs::read_link(caller.entry("exe")).unwrap_or_else(|_| name().trim().into())
        };
        let Some((_, call)) = HELD.iter().find(|(number, _)| Some(*number) == caller.number())
        else {
            return Err(forbidden(&program(), "a 32-bit program's writes cannot be redirected"));
        };
        if caller.memory().is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
            && caller.is_waiting()
        {
            let why = "it lets no one read its memory, so its writes cannot be redirected";
            return Err(forbidden(&program(), why));
        }
        match call {
            FileCall::Plain(number, operands, data) => {
                redirect::make(self.layers, caller, *number, operands, data)
            }
            FileCall::Open(operand) => open::make(self.layers, &self.witness, caller, operand),
            FileCall::Enter(operand) => {
                self.witness.starts(self.layers, caller, operand);
                enter::make(self.layers, caller, operand)
            }
            FileCall::Socket(usage) => self.sockets.make(self.layers, caller, *usage),
            FileCall::List => Ok(listing::next_entries(self.layers, caller)?),
            FileCall::WorkingFolder => Ok(self.working_folder(caller)?),
        }
    }

    fn working_folder(&self, caller: &Caller) -> io::Result<CallReply> {
        let (level, path) = self.layers.level_and_path(&fs::read_link(caller.entry("cwd"))?);
        let ([buffer, room, ..], text) =
            (caller.arguments(), [path.as_os_str().as_bytes(), &[0]].concat());
        if level == DISK {
            return Ok(CallReply::GoAhead);
        } else if text.len() as u64 > room {
            return Err(Errno::RANGE.into());
        }
        caller.write(buffer, &text).map(|()| CallReply::Value(text.len() as i64))
    }
}
