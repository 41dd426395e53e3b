//! Reads a thread's entries in `/proc`.

use std::fs;

/// `R` if it runs or waits for a processor, `S` if it sleeps, and so on.
pub fn state(process: i32, thread: i32) -> Option<u8> {
    let stat = fs::read(format!("/proc/{process}/task/{thread}/stat")).ok()?;
    stat.rsplit(|byte| *byte == b')').next()?.get(1).copied()
}

/// For an entry that is a list of labelled numbers, such as `status` or `fdinfo/3`.
pub fn field(thread: i32, entry: &str, label: &str, radix: u32) -> Option<u64> {
    let bytes = fs::read(format!("/proc/{thread}/{entry}")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(':'))?;
    u64::from_str_radix(value.trim(), radix).ok()
}
