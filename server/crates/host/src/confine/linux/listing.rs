//! Lists a folder that several levels have.
//!
//! The levels are read one after the other, the lowest first, and a name is given where it is first
//! met. After each call the caller's descriptor is replaced by one that stands where the reading
//! stopped. So we keep no state, and a listing goes on rightly when the folder is first written to
//! in the middle of it. At the end the caller has the lowest level again, which it may compare with
//! what it opened.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;

use libc::dirent64;

use super::caller::{CallReply, Caller};
use crate::confine::layers::{DISK, Layers, ViewEntry};
use crate::confine::stamp::PathStamp;

/// Means nothing for a folder, and marks the descriptor of a listing that has ended.
const ENDED: i32 = libc::O_APPEND;
const MOST_BYTES: usize = 64 << 10;

pub fn next_entries(layers: &Layers, caller: &Caller) -> io::Result<CallReply> {
    let [descriptor, buffer, room, ..] = caller.arguments();
    let (descriptor, room) = (descriptor as u32, (room as u32 as usize).min(MOST_BYTES));
    let Ok(real) = fs::read_link(caller.entry(&format!("fd/{descriptor}"))) else {
        return Ok(CallReply::GoAhead);
    };
    let (mut level, path) = layers.level_and_path(&real);
    let Ok(folder) = layers.find(&path) else { return Ok(CallReply::GoAhead) };
    if folder.is_at(DISK) {
        // The path with a slash at its end is another key than the path.
        layers.consult(&path.join(""), || PathStamp::of_listing(&path));
    }
    if folder.levels().eq([level]) && layers.own.parent() != Some(&path) {
        return Ok(CallReply::GoAhead);
    }

    let state = format!("fdinfo/{descriptor}");
    let mut position = caller.field(&state, "pos", 10)?;
    let flags = caller.field(&state, "flags", 8)? as i32;
    let closes = flags & libc::O_CLOEXEC != 0;
    if position == 0 {
        level = DISK;
    } else if flags & ENDED != 0 {
        return Ok(CallReply::Value(0));
    }
    for next in folder.levels().filter(|next| *next >= level) {
        let mut file = File::open(layers.path_at(next, &path))?;
        file.seek(SeekFrom::Start(if next == level { position } else { 0 }))?;
        position = 0;
        while let records @ [_, ..] = &read_records(&file, room)?[..] {
            let shown = shown_records(layers, &folder, next, records);
            if !shown.is_empty() {
                caller.write(buffer, &shown)?;
                caller.lend(file.into(), Some(descriptor), closes)?;
                return Ok(CallReply::Value(shown.len() as i64));
            }
        }
    }
    if level > folder.level() {
        let mut lowest =
            File::options().read(true).custom_flags(ENDED).open(layers.real(&folder))?;
        lowest.seek(SeekFrom::Start(1))?;
        caller.lend(lowest.into(), Some(descriptor), closes)?;
    }
    Ok(CallReply::Value(0))
}

fn read_records(folder: &File, room: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; room];
    // SAFETY: the kernel writes at most `room` bytes.
    let length = unsafe {
        libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), bytes.as_mut_ptr(), room)
    };
    bytes.truncate(usize::try_from(length).map_err(|_| io::Error::last_os_error())?);
    Ok(bytes)
}

fn shown_records(layers: &Layers, folder: &ViewEntry, level: usize, mut records: &[u8]) -> Vec<u8> {
    let mut shown = Vec::new();
    while let Some(length) =
        records.get(offset_of!(dirent64, d_reclen)..).and_then(<[u8]>::first_chunk)
    {
        let record;
        (record, records) = records.split_at(u16::from_ne_bytes(*length).into());
        let name = record[offset_of!(dirent64, d_name)..].split(|byte| *byte == 0).next();
        let name = OsStr::from_bytes(name.unwrap_or_default());
        let mut lower = folder.levels().take_while(|it| *it < level);
        if lower.any(|it| layers.path_at(it, &folder.path).join(name).symlink_metadata().is_ok()) {
            continue;
        }
        let node = (name != "." && name != "..").then(|| layers.child(folder, name).ok()).flatten();
        if node.as_ref().is_none_or(|node| node.kind.is_some() && node.path != layers.own) {
            let start = shown.len();
            shown.extend(record);
            if node.is_some_and(|node| !node.is_at(level)) {
                shown[start + offset_of!(dirent64, d_type)] = libc::DT_UNKNOWN;
            }
        }
    }
    shown
}
