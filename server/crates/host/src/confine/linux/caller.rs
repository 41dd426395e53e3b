//! A thread whose system call is being held: its arguments, its memory, and how to answer it.

use std::cell::OnceCell;
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libc::{c_int, c_long, seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::io::Errno;

use super::calls::{FileOperand, FileUse, Follow};
use super::filter::ARCHITECTURE;
use crate::confine::ConfineError;
use crate::os::linux::procfs::field;

const PAGE_BYTES: u64 = 4096;

pub enum CallReply {
    /// The kernel makes the call as it stands.
    GoAhead,
    /// The call's result, which is a negated `errno` if it failed.
    Value(i64),
    /// The call returns a new descriptor for this file, which `exec` closes or not.
    File(OwnedFd, bool),
    /// It has been answered already, or will be.
    Given,
}

impl From<io::Error> for CallReply {
    fn from(cause: io::Error) -> Self {
        Self::Value(-i64::from(cause.raw_os_error().unwrap_or(libc::EIO)))
    }
}

/// Why a call does not get the answer that was being worked out.
pub enum Failure {
    /// It fails as it would have without us.
    Ordinary(io::Error),
    /// It would have worked without us, so the run no longer shows what the program does.
    Fatal(ConfineError),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Ordinary(cause)
    }
}

impl From<Errno> for Failure {
    fn from(cause: Errno) -> Self {
        Self::Ordinary(cause.into())
    }
}

pub fn forbidden(path: &Path, why: &'static str) -> Failure {
    Failure::Fatal(ConfineError::Forbidden { path: path.to_owned(), why })
}

pub struct Caller {
    listener: Arc<OwnedFd>,
    held: seccomp_notif,
    memory: OnceCell<File>,
}

impl Caller {
    /// `None` if the call was given up meanwhile.
    pub fn receive(listener: &Arc<OwnedFd>) -> Option<Self> {
        // SAFETY: the structure holds only integers.
        let mut held: seccomp_notif = unsafe { std::mem::zeroed() };
        request(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held).ok()?;
        Some(Self { listener: listener.clone(), held, memory: OnceCell::new() })
    }

    pub fn duplicate(&self) -> Self {
        Self { listener: self.listener.clone(), held: self.held, memory: OnceCell::new() }
    }

    pub fn thread(&self) -> u32 {
        self.held.pid
    }

    /// `None` for a 32-bit program.
    pub fn number(&self) -> Option<c_long> {
        (self.held.data.arch == ARCHITECTURE).then_some(self.held.data.nr.into())
    }

    pub fn arguments(&self) -> [u64; 6] {
        self.held.data.args
    }

    /// Until then the thread's id cannot have passed to another.
    pub fn is_waiting(&self) -> bool {
        request(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut self.held.id.clone())
            .is_ok()
    }

    /// One of the thread's entries in `/proc`.
    pub fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread()).into()
    }

    /// The number after a label in such an entry.
    pub fn field(&self, entry: &str, label: &str, radix: u32) -> io::Result<u64> {
        Ok(field(self.thread() as i32, entry, label, radix).ok_or(Errno::IO)?)
    }

    pub fn without_umask(&self, mode: u64) -> io::Result<u64> {
        Ok(mode & !self.field("status", "Umask", 8)?)
    }

    pub fn memory(&self) -> io::Result<&File> {
        if let Some(memory) = self.memory.get() {
            return Ok(memory);
        }
        let memory = File::options().read(true).write(true).open(self.entry("mem"))?;
        self.is_waiting().then_some(()).ok_or(Errno::SRCH)?;
        Ok(self.memory.get_or_init(|| memory))
    }

    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.memory()?.read_exact_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        Ok(bytes)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        Ok(self.memory()?.write_all_at(bytes, address).map_err(|_| Errno::FAULT)?)
    }

    pub fn text(&self, address: u64) -> io::Result<CString> {
        self.text_up_to(address, libc::PATH_MAX as usize)
    }

    pub fn text_up_to(&self, address: u64, longest: usize) -> io::Result<CString> {
        let mut text = Vec::new();
        while text.len() < longest {
            let next = address.saturating_add(text.len() as u64);
            text.extend(self.read(next, (PAGE_BYTES - next % PAGE_BYTES).min(256) as usize)?);
            if let Ok(whole) = std::ffi::CStr::from_bytes_until_nul(&text) {
                return Ok(whole.to_owned());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    /// The absolute path that an operand names, and whether a link at its end is followed.
    pub fn path_of(&self, operand: &FileOperand) -> io::Result<(PathBuf, bool)> {
        let arguments = self.arguments();
        let has = |index: usize, flag: c_int| arguments[index] as c_int & flag != 0;
        let (follows, may_be_empty) = match operand.follow {
            Follow::Always => (true, false),
            Follow::Never => (false, false),
            Follow::UnlessFlag(at) => {
                (!has(at, libc::AT_SYMLINK_NOFOLLOW), has(at, libc::AT_EMPTY_PATH))
            }
            Follow::IfFlag(at) => (has(at, libc::AT_SYMLINK_FOLLOW), has(at, libc::AT_EMPTY_PATH)),
        };
        let folder = operand.folder.map(|index| arguments[index] as c_int);
        let folder = folder.filter(|it| *it != libc::AT_FDCWD);
        let start = || self.entry(&folder.map_or("cwd".into(), |it| format!("fd/{it}")));
        let text = match operand.path.map_or(0, |index| arguments[index]) {
            0 if folder.is_some() => return Ok((start(), true)),
            address => self.text(address)?,
        };
        let mut path = match text.as_bytes() {
            [] if may_be_empty => return Ok((start(), true)),
            [] => return Err(Errno::NOENT.into()),
            whole @ [b'/', ..] => PathBuf::from(OsStr::from_bytes(whole)),
            rest => match fs::read_link(start()).map_err(|_| Errno::BADF)? {
                start if start.is_absolute() => start.join(OsStr::from_bytes(rest)),
                _ => return Err(Errno::NOTDIR.into()),
            },
        };
        let last = text.as_bytes().rsplit(|byte| *byte == b'/').find(|name| !name.is_empty());
        match operand.usage {
            FileUse::Remove | FileUse::Move if matches!(last, None | Some(b"." | b"..")) => {
                return Err(Errno::INVAL.into());
            }
            // A slash at the end demands a folder.
            FileUse::Read | FileUse::Write | FileUse::Alter if text.as_bytes().ends_with(b"/") => {
                path.push(".")
            }
            _ => {}
        }
        Ok((path, follows))
    }

    /// Gives the thread a descriptor for our file, under the number of one of its own or a new one.
    pub fn lend(&self, file: OwnedFd, number: Option<u32>, closes: bool) -> io::Result<c_int> {
        let mut loan = seccomp_notif_addfd {
            id: self.held.id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: number.unwrap_or(0),
            newfd_flags: if closes { libc::O_CLOEXEC as u32 } else { 0 },
        };
        request(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut loan)
    }

    /// Gives the answer back if a signal has taken the thread out of the call.
    pub fn answer(&self, answer: CallReply) -> Result<(), CallReply> {
        let mut reply = seccomp_notif_resp { id: self.held.id, val: 0, error: 0, flags: 0 };
        match answer {
            CallReply::Given => return Ok(()),
            CallReply::GoAhead => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            CallReply::Value(error @ ..0) => reply.error = error as i32,
            CallReply::Value(value) => reply.val = value,
            CallReply::File(file, closes) => {
                return match file.try_clone().and_then(|own| self.lend(own, None, closes)) {
                    Err(_) if !self.is_waiting() => Err(CallReply::File(file, closes)),
                    lent => {
                        // A program cannot be started while we hold it open for writing.
                        drop(file);
                        self.answer(
                            lent.map_or_else(CallReply::from, |it| CallReply::Value(it.into())),
                        )
                    }
                };
            }
        }
        let sent = request(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply);
        sent.map(drop).map_err(|_| answer)
    }
}

/// `argument` must be the structure that the request takes.
fn request<T>(listener: &OwnedFd, kind: libc::Ioctl, argument: &mut T) -> io::Result<c_int> {
    loop {
        // SAFETY: the kernel reads or writes only the structure, whose size is part of the request.
        match unsafe { libc::ioctl(listener.as_raw_fd(), kind, std::ptr::from_mut(argument)) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            value => return Ok(value),
        }
    }
}
