//! Reads what `/proc` says of processes and threads.

use std::fs;

use crate::os::ProcessStatus;

pub fn processes() -> Vec<ProcessStatus> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process_status(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn process_status(id: i32) -> Option<ProcessStatus> {
    let line = fs::read(format!("/proc/{id}/stat")).ok()?;
    let after_name = line.rsplit(|byte| *byte == b')').next()?;
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    let is_only_thread = *fields.get(17)? == "1";
    Some(ProcessStatus {
        id,
        has_ended: matches!(fields[0], "Z" | "X") && is_only_thread,
        parent: fields[1].parse().ok()?,
        group: fields[2].parse().ok()?,
        born: fields.get(19)?.parse().ok()?,
    })
}

/// A process and its descendants, as far as the system tells.
pub fn family(process: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten();
    let lists = threads.flatten().flat_map(|t| fs::read_to_string(t.path().join("children")));
    let mut members = vec![process];
    for list in lists {
        members.extend(list.split_whitespace().flat_map(str::parse).flat_map(family));
    }
    members
}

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
