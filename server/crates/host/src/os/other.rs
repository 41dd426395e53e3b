//! Stands in on the systems that have no module of their own.

use std::fs::File;
use std::io;
use std::process::Command;
use std::time::Duration;

use super::ProcessStatus;

pub fn lower_thread_priority() {}

pub fn end_with_this_process(_: &mut Command) {}

pub fn sleep_until_exit(_child: i32, _patience: Duration) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn put_tag(_: &mut Command, _tag: u64) {}

pub fn tag_of(_process: i32) -> Option<u64> {
    None
}

pub fn processes() -> Vec<ProcessStatus> {
    Vec::new()
}

pub fn process_status(_id: i32) -> Option<ProcessStatus> {
    None
}

/// There is more to a file here than can be read, so no other file can stand in for it.
pub fn file_flags(_: &File) -> io::Result<u32> {
    Err(io::ErrorKind::Unsupported.into())
}
