//! Makes a process, and all that it starts, live in a view. It needs no privilege and no namespace.
//!
//! Two locks of the kernel's are put on the process before it starts, and nothing can take them off:
//!
//! - A seccomp filter (`filter`) holds each system call that names a file, until a thread of ours
//!   has answered it (`supervisor`). A call that only reads a real file goes ahead as it is. One that
//!   would change something is made in the top layer instead, nearly always by us (`redirect`).
//! - Landlock (`backstop`), where the kernel has it, forbids the process itself to change any file.
//!
//! Reading and writing through an open descriptor are not held, and cost nothing more.
#![allow(unsafe_code)]

mod backstop;
mod caller;
mod calls;
mod divert;
mod enter;
mod filter;
mod listing;
mod open;
mod redirect;
mod sockets;
mod supervisor;
mod witness;

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, thread};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::Resource;

use self::filter::Filter;
use self::supervisor::Supervisor;
use super::layers::{Layer, Layers, Purpose};
use super::{ConfineError, files_error};
use crate::cancel::Cancel;
use crate::files::Temporary;
use crate::os::unix::{forbid_core_dumps, limit_softly};
use crate::process::{Input, ProcessError, capture};

/// What confines on this machine, or why nothing does.
pub fn probe_confinement() -> Result<String, String> {
    can_redirect()?;
    Ok(match backstop::build() {
        Some(_) => "writes are redirected with seccomp, and Landlock forbids all others".into(),
        None => "writes are redirected with seccomp; there is no Landlock behind it".into(),
    })
}

fn can_redirect() -> Result<(), String> {
    static FOUND: OnceLock<Result<(), String>> = OnceLock::new();
    FOUND.get_or_init(try_redirecting).clone()
}

fn try_redirecting() -> Result<(), String> {
    let folder = Temporary::folder().map_err(|cause| format!("no temporary folder: {cause}"))?;
    let top = folder.path().canonicalize().map_err(|cause| cause.to_string())?;
    let (own, file) = (top.join("own"), top.join("written"));
    let layer = Layer::at(own.join("tree"));
    fs::create_dir_all(&layer.root).map_err(|cause| cause.to_string())?;
    let mut layers = Layers { stack: vec![layer], own, ..Layers::default() };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", ": > \"$0\""]).arg(&file);
    let cancel = Cancel::default();
    match supervise(&mut layers, command, &cancel, |it| capture(it, Input::None, &cancel)) {
        Ok(Ok(_)) if layers.path_at(layers.top(), &file).exists() => Ok(()),
        Ok(Err(ProcessError::Start { source, .. })) => {
            Err(format!("the kernel refuses a seccomp filter with a listener ({source})"))
        }
        Err(ConfineError::Forbidden { .. }) => {
            Err("a process may not read its children's memory".into())
        }
        _ => Err("the kernel's seccomp cannot hand a process an open file".into()),
    }
}

/// `start` must run the command to its end, or until `halt` is set.
pub(super) fn run<T>(
    layers: &mut Layers,
    command: Command,
    halt: &Cancel,
    start: impl FnOnce(&mut Command) -> T,
) -> Result<T, ConfineError> {
    can_redirect().map_err(ConfineError::Unavailable)?;
    supervise(layers, command, halt, start)
}

fn supervise<T>(
    layers: &mut Layers,
    mut command: Command,
    halt: &Cancel,
    start: impl FnOnce(&mut Command) -> T,
) -> Result<T, ConfineError> {
    let (ours, theirs) = UnixStream::pair().map_err(files_error(&layers.own))?;
    let stop = theirs.try_clone().map_err(files_error(&layers.own))?;
    let is_plain = matches!(layers.purpose, Purpose::PlainRun(_));
    let (filter, backstop) = (Filter::new(), (!is_plain).then(backstop::build).flatten());
    let inherited = if is_plain { Vec::new() } else { open_for_writing() };
    // The kernel writes a core dump by itself. Landlock stops that even if the limit is raised.
    if backstop.is_some() {
        limit_softly(&mut command, Resource::Core, 0);
    } else if !is_plain {
        forbid_core_dumps(&mut command);
    }
    // Yama lets us read only our descendants, which an orphan would no longer be.
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            inherited.iter().for_each(|it| _ = libc::fcntl(*it, libc::F_SETFD, libc::FD_CLOEXEC));
            rustix::thread::set_no_new_privs(true)?;
            backstop.iter().try_for_each(backstop::enter)?;
            send_descriptor(&theirs, &filter.install()?)
        });
    }
    thread::scope(|scope| {
        let supervisor = scope.spawn(|| match receive_descriptor(&ours) {
            Some(listener) => Supervisor::new(layers, listener).serve(ours.as_fd(), halt),
            None => Ok(()),
        });
        let result = {
            let _stop = StopSupervisor(stop);
            start(&mut command)
        };
        supervisor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(result)
    })
}

/// Our descriptors through which a child could write to a file, as after `3>>log` in a shell.
fn open_for_writing() -> Vec<i32> {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let is_writable = |link: fs::Metadata| !link.permissions().readonly();
    let files = entries.filter(|it| it.metadata().is_ok_and(is_writable) && it.path().is_file());
    files.filter_map(|it| it.file_name().to_str()?.parse().ok()).filter(|it| *it > 2).collect()
}

/// Dropping it tells the supervisor to end.
struct StopSupervisor(UnixStream);

impl Drop for StopSupervisor {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

fn send_descriptor(socket: &UnixStream, descriptor: &OwnedFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, rights) = (SendAncillaryBuffer::new(&mut space), [descriptor.as_fd()]);
    control.push(SendAncillaryMessage::ScmRights(&rights));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

/// `None` if the child did not get as far as sending one.
fn receive_descriptor(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let receive =
        || recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC);
    rustix::io::retry_on_intr(receive).ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }
}
