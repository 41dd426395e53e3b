//! Reads the entries of `/proc` that are lists of labelled numbers, such as `status` and `fdinfo/3`.

use std::fs;

pub fn field(thread: i32, entry: &str, label: &str, radix: u32) -> Option<u64> {
    let bytes = fs::read(format!("/proc/{thread}/{entry}")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(':'))?;
    u64::from_str_radix(value.trim(), radix).ok()
}
