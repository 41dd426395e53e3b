//! The Landlock rules: a confined process may change no file, whatever the filter lets through.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

/// Ordinary files lie there, though they are under `/dev`.
const NOT_DEVICES: [&str; 3] = ["shm", "mqueue", "hugepages"];

/// `None` if the kernel has no Landlock.
pub fn build() -> Option<OwnedFd> {
    // A process must open its terminal, a GPU and its own part of `/proc` by itself.
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    let devices = entries.filter(|entry| {
        entry.file_type().is_ok_and(|kind| !kind.is_symlink())
            && NOT_DEVICES.iter().all(|name| entry.file_name() != *name)
    });
    let open = devices.map(|entry| entry.path()).chain([PathBuf::from("/proc")]);
    let rules = path_beneath_rules(open, AccessFs::WriteFile | AccessFs::Truncate);
    // Only a process itself can name its socket, which replaces no file.
    let forbidden = AccessFs::from_write(ABI::V3) & !AccessFs::MakeSock;
    let ruleset = Ruleset::default().handle_access(forbidden).ok()?;
    ruleset.create().ok()?.add_rules(rules).ok()?.into()
}

/// It allocates nothing, so a child may call it before `exec`.
pub fn enter(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: no memory is passed.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
