//! Opens a file in the caller's stead, and hands it the descriptor.

use std::fs::FileType;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::caller::{CallReply, Caller, Failure, forbidden};
use super::calls::{FileOperand, FileUse};
use super::redirect::{check, prepare, settle};
use super::witness::Witness;
use crate::confine::layers::{DISK, Layers, Purpose};
use crate::confine::walk::{Found, process_of};

#[derive(Clone, Copy)]
struct OpenRequest {
    flags: OFlags,
    mode: u64,
}

pub fn make(
    layers: &mut Layers,
    witness: &Witness,
    caller: &Caller,
    operand: &FileOperand,
) -> Result<CallReply, Failure> {
    let mut request = OpenRequest::of(caller)?;
    let follows = !request.flags.contains(OFlags::NOFOLLOW) && !request.is_exclusive();
    let found = layers.walk(&caller.path_of(operand)?.0, follows, caller.thread())?;
    let usage = request.usage(&found);
    if usage == FileUse::Read {
        witness.reads(layers, caller, &found.node);
    }
    let is_special = found.node.is(FileType::is_char_device) || is_kernels(&found);
    if found.is_native && (usage == FileUse::Read || is_special) {
        return request.on_disk(layers, &found, usage);
    } else if found.node.is(FileType::is_block_device) && usage != FileUse::Read {
        return Err(forbidden(&found.node.path, "writes to a disk device cannot be redirected"));
    }
    if usage == FileUse::Create || request.flags.contains(OFlags::TMPFILE) {
        request.mode = caller.without_umask(request.mode)?;
    }
    check(layers, &found, usage)?;
    if found.node.is(FileType::is_fifo) {
        // It waits for the other end, whose call we must be free to answer.
        let (caller, pipe) = (caller.duplicate(), layers.real(&found.node));
        thread::spawn(move || {
            drop(caller.answer(request.open(&pipe).unwrap_or_else(CallReply::from)))
        });
        return Ok(CallReply::Given);
    }
    let is_file = found.node.is(FileType::is_file);
    let usage = match usage {
        FileUse::Write if is_file && request.flags.contains(OFlags::TRUNC) => FileUse::Remove,
        // There are no bytes to change in a link, a socket or a folder, and the call will say so.
        FileUse::Write if !is_file && !request.flags.contains(OFlags::TMPFILE) => FileUse::Read,
        usage => usage,
    };
    let is_real = layers.is_written_for_real(&found.folder, &found.node);
    let place = prepare(layers, &found, usage, is_real)?;
    let opened = request.open(&place);
    if opened.is_err() {
        settle(layers, &found, usage, place, false);
    }
    Ok(opened?)
}

/// A setting of the kernel's, and not a pipe or a deleted file that only `/proc` has a name for.
fn is_kernels(Found { node, folder, .. }: &Found) -> bool {
    (node.path.starts_with("/proc") && !folder.path.ends_with("fd"))
        || node.path.starts_with("/sys")
}

impl OpenRequest {
    fn of(caller: &Caller) -> io::Result<Self> {
        let [_, second, third, fourth, ..] = caller.arguments();
        let (flags, mode) = match caller.number() {
            Some(libc::SYS_open) => (second, third),
            Some(libc::SYS_creat) => {
                ((libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, second)
            }
            Some(libc::SYS_openat2) => {
                let bytes = caller.read(third, 16)?;
                let (words, _) = bytes.as_chunks();
                (u64::from_ne_bytes(words[0]), u64::from_ne_bytes(words[1]))
            }
            _ => (third, fourth),
        };
        let mut flags = OFlags::from_bits_retain(flags as u32);
        if flags.contains(OFlags::PATH) {
            // The other flags mean nothing then. Such a descriptor cannot be handed over, so where
            // we open the file, it is for reading.
            flags &= OFlags::CLOEXEC | OFlags::DIRECTORY | OFlags::NOFOLLOW;
        }
        Ok(Self { flags, mode })
    }

    fn is_exclusive(self) -> bool {
        self.flags.contains(OFlags::CREATE | OFlags::EXCL)
    }

    fn usage(self, found: &Found) -> FileUse {
        if self.is_exclusive() || self.flags.contains(OFlags::CREATE) && found.node.kind.is_none() {
            FileUse::Create
        } else if self.flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC) {
            FileUse::Write
        } else {
            FileUse::Read
        }
    }

    /// For a file that the caller opens by itself. It may change its own settings, not the system's.
    fn on_disk(self, layers: &Layers, found: &Found, usage: FileUse) -> Result<CallReply, Failure> {
        let is_allowed = usage == FileUse::Read
            || found.node.is(FileType::is_char_device) && found.node.is_at(DISK)
            || process_of(&found.node.path).is_some()
            || matches!(layers.purpose, Purpose::PlainRun(_));
        if is_allowed { Ok(CallReply::GoAhead) } else { Err(Errno::ACCESS.into()) }
    }

    fn open(self, real: &Path) -> io::Result<CallReply> {
        let flags = self.flags | OFlags::CLOEXEC | OFlags::NOCTTY;
        let file = rustix::fs::open(real, flags, Mode::from_bits_truncate(self.mode as u32))?;
        Ok(CallReply::File(file, self.flags.contains(OFlags::CLOEXEC)))
    }
}
