//! All the processes that stem from one child, however they have detached themselves since.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::os::unix::{reap_if_ended, signal};
use crate::os::{ProcessStatus, system};

/// Time for `make` and compilers to remove half-written files, and for `mpirun` to end its ranks.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// A random number that a child and all its descendants carry.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tag(u64);

impl Tag {
    pub fn put_on(command: &mut Command) -> Self {
        let value = 1 << 32 | RandomState::new().hash_one(()) >> 2;
        system::put_tag(command, value);
        Self(value)
    }

    fn is_on(self, process: i32) -> bool {
        system::tag_of(process) == Some(self.0)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ProcessTree {
    /// The child, which leads a process group.
    leader: i32,
    /// Older processes are not looked into.
    born: u64,
    tag: Tag,
}

/// What one look at all processes has found.
struct Scan {
    /// The members that live.
    members: Vec<ProcessStatus>,
    /// Those that have ended, and may have been members.
    zombies: Vec<ProcessStatus>,
}

impl ProcessTree {
    pub fn of(leader: i32, tag: Tag) -> Self {
        Self { leader, born: system::process_status(leader).map_or(0, |it| it.born), tag }
    }

    /// Asks them all to end, and kills those that do not.
    pub fn end(&self) {
        let mut scan = self.scan(&[]);
        for member in &scan.members {
            signal(member.id, libc::SIGTERM);
            signal(member.id, libc::SIGCONT);
        }
        let asked = Instant::now();
        // One that is stuck in the kernel may never go.
        while !scan.members.is_empty() && asked.elapsed() < 2 * GRACE {
            if asked.elapsed() > GRACE {
                scan.members.iter().for_each(|member| signal(member.id, libc::SIGKILL));
            }
            thread::sleep(POLL);
            let earlier = scan.members;
            scan = self.scan(&earlier);
            let newcomers = scan.members.iter().filter(|member| !is_among(member, &earlier));
            newcomers.for_each(|member| signal(member.id, libc::SIGTERM));
        }
        // This is all that can be done where processes cannot be listed.
        signal(-self.leader, libc::SIGKILL);
        scan.zombies.iter().for_each(|zombie| self.reap_if_adopted(zombie.id));
    }

    /// One that is `known` stays a member when its parent has gone.
    fn scan(&self, known: &[ProcessStatus]) -> Scan {
        let recent = system::processes().into_iter().filter(|it| it.born >= self.born);
        let (zombies, living): (Vec<_>, Vec<_>) = recent.partition(|it| it.has_ended);
        let (mut members, mut others): (Vec<_>, Vec<_>) = living.into_iter().partition(|it| {
            it.group == self.leader || is_among(it, known) || self.tag.is_on(it.id)
        });
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.id) {
            members.extend(others.extract_if(.., |it| it.parent == parent));
            next += 1;
        }
        Scan { members, zombies }
    }

    /// Orphans come to us once a confined command has been run. The parent is read again, because
    /// the last one may have ended during the scan.
    fn reap_if_adopted(&self, process: i32) {
        let is_ours = |status: ProcessStatus| status.parent == std::process::id() as i32;
        if process != self.leader
            && system::process_status(process).is_some_and(is_ours)
            && self.tag.is_on(process)
        {
            reap_if_ended(process);
        }
    }
}

/// An id alone may have passed to another process.
fn is_among(process: &ProcessStatus, others: &[ProcessStatus]) -> bool {
    others.iter().any(|other| (other.id, other.born) == (process.id, process.born))
}
