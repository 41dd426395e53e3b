//! All the processes that stem from one child, however they have detached themselves since.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::Resource;
use serde::{Deserialize, Serialize};

use super::group::{limit_softly, reap_if_ended, signal};

/// Time for `make` and compilers to remove half-written files, and for `mpirun` to end its ranks.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// A random value of the limit on file locks, which Linux has long ceased to apply. A daemon keeps
/// it when it leaves its group, its parent and its environment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mark(u64);

impl Mark {
    pub fn put_on(command: &mut Command) -> Self {
        let value = 1 << 32 | RandomState::new().hash_one(()) >> 2;
        limit_softly(command, Resource::Locks, value);
        Self(value)
    }

    fn is_on(self, process: i32) -> bool {
        let limits = fs::read_to_string(format!("/proc/{process}/limits")).unwrap_or_default();
        let locks = limits.lines().find_map(|line| line.strip_prefix("Max file locks"));
        locks.and_then(|line| line.split_whitespace().next()?.parse().ok()) == Some(self.0)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Brood {
    /// The child, which leads a process group.
    leader: i32,
    /// Older processes are not looked into.
    born: u64,
    mark: Mark,
}

impl Brood {
    pub fn of(leader: i32, mark: Mark) -> Self {
        Self { leader, born: Status::of(leader).map_or(0, |status| status.born), mark }
    }

    /// Asks them all to end, and kills those that do not.
    pub fn end(&self) {
        let mut members = self.members(&[]);
        for member in &members {
            signal(member.id, libc::SIGTERM);
            signal(member.id, libc::SIGCONT);
        }
        let asked = Instant::now();
        // One that is stuck in the kernel may never go.
        while !members.is_empty() && asked.elapsed() < 2 * GRACE {
            if asked.elapsed() > GRACE {
                members.iter().for_each(|member| signal(member.id, libc::SIGKILL));
            }
            thread::sleep(POLL);
            let earlier = members;
            members = self.members(&earlier);
            let newcomers = members.iter().filter(|member| !earlier.iter().any(|it| it.is(member)));
            newcomers.for_each(|member| signal(member.id, libc::SIGTERM));
        }
        // This is all that can be done where there is no /proc.
        signal(-self.leader, libc::SIGKILL);
        // Orphans come to us once a confined command has been run.
        let ours = |it: &Status| it.parent == std::process::id() as i32 && it.id != self.leader;
        let orphans = Status::all().filter(|it| ours(it) && self.mark.is_on(it.id));
        orphans.for_each(|orphan| reap_if_ended(orphan.id));
    }

    /// Those that live. One that is `known` stays a member when its parent has gone.
    fn members(&self, known: &[Status]) -> Vec<Status> {
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            Status::all().filter(|it| it.born >= self.born && !it.has_ended).partition(|it| {
                it.group == self.leader
                    || known.iter().any(|member| member.is(it))
                    || self.mark.is_on(it.id)
            });
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.id) {
            members.extend(others.extract_if(.., |it| it.parent == parent));
            next += 1;
        }
        members
    }
}

/// Fields of `/proc/ID/stat`.
struct Status {
    id: i32,
    has_ended: bool,
    parent: i32,
    group: i32,
    /// In clock ticks since the machine started.
    born: u64,
}

impl Status {
    fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::of(entry.file_name().to_str()?.parse().ok()?))
    }

    fn of(id: i32) -> Option<Self> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        let after_name = line.rsplit(|byte| *byte == b')').next()?;
        let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        let is_only_thread = *fields.get(17)? == "1";
        Some(Self {
            id,
            has_ended: matches!(fields[0], "Z" | "X") && is_only_thread,
            parent: fields[1].parse().ok()?,
            group: fields[2].parse().ok()?,
            born: fields.get(19)?.parse().ok()?,
        })
    }

    /// An id alone may have passed to another process.
    fn is(&self, other: &Self) -> bool {
        (self.id, self.born) == (other.id, other.born)
    }
}
