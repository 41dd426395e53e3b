//! All the processes that stem from one child, however they have detached themselves since.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde::{Deserialize, Serialize};

use super::group::signal;

/// Time for `make` and compilers to remove half-written files, and for `mpirun` to end its ranks.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// An entry of the environment, which a daemon keeps when it leaves its group and its parent.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark(String);

impl Mark {
    /// The name holds our id, so that a looplens which we start leaves our mark in place.
    pub fn put_on(command: &mut Command) -> Self {
        let name = format!("LOOPLENS_RUN_{}", std::process::id());
        let value = format!("{:016x}", RandomState::new().hash_one(()));
        command.env(&name, &value);
        Self(format!("{name}={value}"))
    }

    fn is_on(&self, process: i32) -> bool {
        let environment = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|entry| entry == self.0.as_bytes())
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
    }

    /// Those that live. One that is `known` stays a member when its parent has gone.
    fn members(&self, known: &[Status]) -> Vec<Status> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let all = entries.filter_map(|entry| Status::of(entry.file_name().to_str()?.parse().ok()?));
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            all.filter(|it| it.born >= self.born && !it.has_ended).partition(|it| {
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
