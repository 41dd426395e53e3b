//! Follows a path through a view, name by name, as the kernel would through the disk.
//!
//! Say a build has made the link `/p/latest -> out`, in a tree where the user has `/p/out/log`.
//! A command then opens `/p/latest/log`:
//!
//! ```text
//! name     found at          the trail becomes   still ahead
//! p        disk and layer    /p                  latest, log
//! latest   layer, a link     /p                  out, log
//! out      disk              /p/out              log
//! log      disk              /p/out/log
//! ```
//!
//! The result is the disk's `/p/out/log`. It is not native: the kernel would have failed at
//! `latest`, so the call cannot go ahead as it is, and is made for the command.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

use super::layers::{DISK, Layers, ViewEntry};

/// As in Linux.
const MOST_LINKS: usize = 40;

/// Where a path leads. Its last name need not exist.
pub struct Found {
    pub node: ViewEntry,
    pub folder: ViewEntry,
    /// The kernel, which knows no layers, would come to the same file.
    pub is_native: bool,
}

struct PathWalk<'a> {
    layers: &'a Layers,
    /// From the root to where the walk stands.
    trail: Vec<ViewEntry>,
    /// The next name is the last.
    ahead: Vec<OsString>,
    /// The level in which the kernel would stand, until it would have gone another way.
    native_level: Option<usize>,
    /// Whom `/proc/self` means.
    thread: u32,
}

impl Layers {
    /// `path` is absolute. A path into a layer's folder means the same as the one that it stands
    /// for, since a process learns such paths from the kernel.
    pub fn walk(&self, path: &Path, follows: bool, thread: u32) -> io::Result<Found> {
        let trail = vec![self.root()?];
        let mut walk =
            PathWalk { layers: self, trail, ahead: Vec::new(), native_level: Some(DISK), thread };
        walk.take(path);
        let mut links = 0;
        while let Some(name) = walk.ahead.pop() {
            walk.step(name)?;
            if walk.here().is(FileType::is_symlink) && (follows || !walk.ahead.is_empty()) {
                links += 1;
                if links > MOST_LINKS {
                    return Err(Errno::LOOP.into());
                }
                walk.follow_link()?;
            }
        }
        let node = walk.trail.pop().expect("the root stays on the trail");
        Ok(Found {
            is_native: walk.native_level == Some(node.level()),
            folder: walk.trail.pop().unwrap_or_else(|| node.clone()),
            node,
        })
    }

    /// The same for looplens's own use.
    pub fn find(&self, path: &Path) -> io::Result<ViewEntry> {
        Ok(self.walk(path, true, std::process::id())?.node)
    }

    /// The same, for a look that no build rests on.
    pub fn find_unrecorded(&self, path: &Path) -> io::Result<ViewEntry> {
        let consulted = self.consulted.take();
        let node = self.find(path);
        self.consulted.replace(consulted);
        node
    }
}

impl PathWalk<'_> {
    fn here(&self) -> &ViewEntry {
        self.trail.last().expect("the root stays on the trail")
    }

    /// `Path::components` would drop a last `.`, which demands a folder.
    fn take(&mut self, path: &Path) {
        let names = path.as_os_str().as_bytes().split(|byte| *byte == b'/');
        let names = names.filter(|name| !name.is_empty()).map(std::ffi::OsStr::from_bytes);
        self.ahead.extend(names.rev().map(OsString::from));
    }

    fn step(&mut self, name: OsString) -> io::Result<()> {
        let here = self.trail.last().expect("the root stays on the trail");
        match here.kind {
            None => return Err(Errno::NOENT.into()),
            Some(kind) if !kind.is_dir() => return Err(Errno::NOTDIR.into()),
            _ if name == "." => {}
            _ if name == ".." && self.trail.len() > 1 => drop(self.trail.pop()),
            _ if name == ".." => self.native_level = self.native_level.filter(|it| *it == DISK),
            _ => {
                let node = self.layers.child(here, &name)?;
                let stood_for = self.layers.stack.iter().zip(1..).find_map(|(layer, level)| {
                    let (top, _) =
                        layer.parts().find(|(_, it)| it.as_os_str() == node.path.as_os_str())?;
                    Some((level, top.to_owned()))
                });
                match stood_for {
                    Some((level, top)) => {
                        self.trail.truncate(1);
                        self.native_level = self.native_level.map(|_| level);
                        self.take(&top);
                    }
                    None => {
                        self.native_level = self.native_level.filter(|level| node.is_at(*level));
                        self.trail.push(node);
                    }
                }
            }
        }
        Ok(())
    }

    fn follow_link(&mut self) -> io::Result<()> {
        let link = self.here().path.clone();
        let target = match link.to_str() {
            Some("/proc/self" | "/proc/thread-self") => PathBuf::from(self.thread.to_string()),
            _ => fs::read_link(self.layers.real(self.here()))?,
        };
        if let Some(process) = process_of(&link) {
            // Landlock keeps a confined process out of the descriptors of any other.
            self.native_level = self.native_level.filter(|_| process == self.thread);
            if !target.is_absolute() || target.symlink_metadata().is_err() {
                // A pipe or a deleted file has no other name than this link.
                let kind = Some(fs::metadata(&link)?.file_type());
                self.trail.last_mut().expect("it stands on the link").kind = kind;
                return Ok(());
            }
        }
        self.trail.pop();
        if target.is_absolute() {
            self.trail.truncate(1);
            self.native_level = self.native_level.map(|_| DISK);
        }
        self.take(&target);
        Ok(())
    }
}

/// The process that a path in `/proc` tells of.
pub fn process_of(path: &Path) -> Option<u32> {
    match path.strip_prefix("/proc").ok()?.components().next()? {
        Component::Normal(name) => name.to_str()?.parse().ok(),
        _ => None,
    }
}
