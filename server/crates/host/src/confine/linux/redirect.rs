//! Makes a held call in the caller's stead, on the file that its path means in the view.

use std::ffi::CString;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::time::SystemTime;

use libc::c_long;
use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::caller::{CallReply, Caller, Failure};
use super::calls::{Data, FileOperand, FileUse};
use crate::confine::files_error;
use crate::confine::layers::Layers;
use crate::confine::walk::{Found, process_of};

/// No attribute and no link's text is longer.
const LARGEST_BUFFER: u64 = 64 << 10;

pub fn make(
    layers: &mut Layers,
    caller: &Caller,
    number: c_long,
    operands: &[FileOperand],
    data: &[Data],
) -> Result<CallReply, Failure> {
    let Some(files) = resolve(layers, caller, operands)? else { return Ok(CallReply::GoAhead) };
    let date = layers.apparent_date(&files[0].0.node);
    match &files[..] {
        [(found, FileUse::Read)] if found.is_native && date.is_none() => {
            return Ok(CallReply::GoAhead);
        }
        [(from, FileUse::Move), (to, FileUse::Remove | FileUse::Move)]
            if from.node.kind.is_some() && from.node.path == to.node.path =>
        {
            return Ok(CallReply::Value(0));
        }
        // A copy of a device or a socket would not work as one.
        [(found, FileUse::Alter)]
            if found
                .node
                .is(|it| it.is_char_device() || it.is_block_device() || it.is_socket()) =>
        {
            return Ok(CallReply::Value(0));
        }
        [(found, FileUse::Remove)]
            if found.node.is(FileType::is_dir) && !removes_folders(caller) =>
        {
            return Err(Errno::ISDIR.into());
        }
        _ => files.iter().try_for_each(|(found, usage)| check(layers, found, *usage))?,
    }

    let mut call = ProxyCall { arguments: caller.arguments(), buffers: Default::default() };
    data.iter().try_for_each(|data| call.take(caller, *data))?;
    // A real file that moved into the layer would be thrown away with it.
    let all_real = files.iter().all(|(it, _)| layers.is_written_for_real(&it.folder, &it.node));
    let mut places = Vec::new();
    for ((found, usage), operand) in files.iter().zip(operands) {
        let is_real = all_real
            || *usage != FileUse::Move && layers.is_written_for_real(&found.folder, &found.node);
        let place = prepare(layers, found, *usage, is_real)?;
        operand.folder.iter().for_each(|at| call.arguments[*at] = libc::AT_FDCWD as u64);
        let text =
            CString::new(place.clone().into_os_string().into_vec()).map_err(io::Error::from)?;
        call.point(operand.path.unwrap_or(0), text.into_bytes_with_nul());
        places.push(place);
    }
    let result = call.make(number);
    for ((found, usage), place) in files.iter().zip(places) {
        settle(layers, found, *usage, place, result.is_ok());
    }
    let value = result?;
    data.iter().try_for_each(|data| call.give_back(caller, *data, value, date))?;
    Ok(CallReply::Value(value))
}

/// The file that each operand means in the view, and what the call does to it. `None` if the path of
/// one that is only read is empty or faulty: the kernel knows best what that means.
fn resolve(
    layers: &Layers,
    caller: &Caller,
    operands: &[FileOperand],
) -> io::Result<Option<Vec<(Found, FileUse)>>> {
    let renames = |how: u32| {
        caller.number() == Some(libc::SYS_renameat2) && caller.arguments()[4] as u32 & how != 0
    };
    let mut files = Vec::new();
    for operand in operands {
        let (path, follows) = match caller.path_of(operand) {
            Err(_) if operand.usage == FileUse::Read => return Ok(None),
            named => named?,
        };
        let usage = match operand.usage {
            FileUse::Remove if renames(libc::RENAME_EXCHANGE) => FileUse::Move,
            FileUse::Remove if renames(libc::RENAME_NOREPLACE) => FileUse::Create,
            usage => usage,
        };
        files.push((layers.walk(&path, follows, caller.thread())?, usage));
    }
    Ok(Some(files))
}

fn removes_folders(caller: &Caller) -> bool {
    let has_flag = caller.arguments()[2] as i32 & libc::AT_REMOVEDIR != 0;
    caller.number() == Some(libc::SYS_rmdir)
        || caller.number() == Some(libc::SYS_unlinkat) && has_flag
}

/// Fails where the kernel would have, for a reason that the top layer does not show.
pub fn check(
    layers: &Layers,
    Found { node, folder, .. }: &Found,
    usage: FileUse,
) -> io::Result<()> {
    let may_write = |node| access(layers.real(node), Access::WRITE_OK);
    match (usage, node.kind) {
        (FileUse::Create, Some(_)) => return Err(Errno::EXIST.into()),
        (FileUse::Read | FileUse::Write | FileUse::Alter | FileUse::Move, None) => {
            return Err(Errno::NOENT.into());
        }
        (FileUse::Read | FileUse::Alter, _) => return Ok(()),
        (FileUse::Write, _) => return Ok(may_write(node)?),
        // Its copy has the mode that counts now, and the call will meet that.
        _ if layers.altered.contains(&folder.path) => {}
        (FileUse::Create | FileUse::Remove | FileUse::Move, _) => may_write(folder)?,
    }
    // A folder that is only in the top layer is left to the kernel.
    let is_merged = node.is(FileType::is_dir) && node.level() < layers.top();
    if usage == FileUse::Remove && is_merged && !layers.list(node)?.is_empty() {
        return Err(Errno::NOTEMPTY.into());
    }
    Ok(())
}

/// The real path on which to make the call.
pub fn prepare(
    layers: &Layers,
    found: &Found,
    usage: FileUse,
    is_real: bool,
) -> Result<PathBuf, Failure> {
    let node = &found.node;
    if usage == FileUse::Read {
        return Ok(layers.real(node));
    } else if is_real || layers.is_ours(&node.path) || process_of(&node.path).is_some() {
        return Ok(node.path.clone());
    }
    let place = match usage {
        _ if node.kind.is_none() => layers.make_room(&node.path),
        FileUse::Move => layers.copy_up_whole(node),
        // What is about to go needs only to be of the right kind.
        _ => layers.copy_up(node, usage != FileUse::Remove),
    };
    place.map_err(|cause| Failure::Fatal(files_error(&node.path)(cause)))
}

/// Hides what has gone, or takes back the empty stand-in for what has not.
pub fn settle(
    layers: &mut Layers,
    found: &Found,
    usage: FileUse,
    place: PathBuf,
    has_worked: bool,
) {
    let node = &found.node;
    if has_worked && usage == FileUse::Alter && node.is(FileType::is_dir) {
        layers.altered.insert(node.path.clone());
    }
    if place == node.path || !matches!(usage, FileUse::Remove | FileUse::Move) {
        return;
    }
    if has_worked {
        layers.hide(&node.path);
    } else if usage == FileUse::Remove && node.kind.is_some() && !node.is_at(layers.top()) {
        let _ = fs::remove_file(place);
    }
}

/// A call's arguments, with its buffers in our own memory.
struct ProxyCall {
    arguments: [u64; 6],
    buffers: [Vec<u8>; 6],
}

impl ProxyCall {
    fn point(&mut self, index: usize, bytes: Vec<u8>) {
        self.buffers[index] = bytes;
        self.arguments[index] = self.buffers[index].as_mut_ptr() as u64;
    }

    fn take(&mut self, caller: &Caller, data: Data) -> io::Result<()> {
        let theirs = self.arguments;
        match data {
            Data::Text(at) => self.point(at, caller.text(theirs[at])?.into_bytes_with_nul()),
            Data::In(at, _) if theirs[at] == 0 => {}
            Data::In(at, length) => self.point(at, caller.read(theirs[at], length)?),
            Data::InSized(at) if theirs[at + 1] > LARGEST_BUFFER => {
                return Err(Errno::TOOBIG.into());
            }
            Data::InSized(at) => self.point(at, caller.read(theirs[at], theirs[at + 1] as usize)?),
            Data::Out(at, length) | Data::Status(at, length, _) => self.point(at, vec![0; length]),
            Data::OutSized(at) => {
                self.arguments[at + 1] = theirs[at + 1].min(LARGEST_BUFFER);
                self.point(at, vec![0; self.arguments[at + 1] as usize]);
            }
            Data::Mode(at) => self.arguments[at] = caller.without_umask(theirs[at])?,
        }
        Ok(())
    }

    fn make(&mut self, number: c_long) -> io::Result<i64> {
        let [a, b, c, d, e, f] = self.arguments;
        // SAFETY: the table of calls names every pointer among the arguments, and each now leads to
        // a buffer of ours that has the length which the call takes.
        match unsafe { libc::syscall(number, a, b, c, d, e, f) } {
            -1 => Err(io::Error::last_os_error()),
            value => Ok(value),
        }
    }

    fn give_back(
        &mut self,
        caller: &Caller,
        data: Data,
        value: i64,
        date: Option<SystemTime>,
    ) -> io::Result<()> {
        if let (Data::Status(at, _, offset), Some(date)) = (data, date) {
            let since = date.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            let fields = [since.as_secs(), since.subsec_nanos().into()].map(u64::to_ne_bytes);
            self.buffers[at][offset..offset + 16].copy_from_slice(fields.as_flattened());
        }
        let (at, length) = match data {
            Data::Out(at, length) | Data::Status(at, length, _) => (at, length),
            Data::OutSized(at) => (at, self.buffers[at].len().min(value as usize)),
            _ => return Ok(()),
        };
        caller.write(caller.arguments()[at], &self.buffers[at][..length])
    }
}
