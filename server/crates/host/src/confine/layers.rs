//! The real file system with layers on top, and how a change gets into the top one.
//!
//! A layer is a folder that holds each file under its whole path, and a set of paths at which it
//! hides all that lies below it (overlayfs calls these whiteouts).
//!
//! Say a run appends to `/data/log` and deletes `/data/old`:
//!
//! ```text
//! level 1, the layer    ROOT/data/log (a copy, with the new line)    hides /data/old
//! level 0, the disk     /data/log   /data/old   /data/input
//! ```
//!
//! The run then finds `/data/log` at level 1, `/data/input` at level 0, the folder `/data` at both,
//! and `/data/old` nowhere.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use looplens_source::Language;
use rustix::fs::{CWD, Mode, mknodat};

use super::journal::Journal;
use super::stamp::PathStamp;
use crate::files::Temporary;

/// The level of the real file system. The first layer has the next.
pub const DISK: usize = 0;
/// MPI passes its messages through files here, so a run's must stay in memory.
pub const SHARED_MEMORY: &str = "/dev/shm";
const A_DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub struct Layer {
    pub root: PathBuf,
    pub hidden: BTreeSet<PathBuf>,
    /// Holds its part of [`SHARED_MEMORY`], if that is not under the root.
    pub shared_memory: Option<Arc<Temporary>>,
}

impl Layer {
    pub fn at(root: PathBuf) -> Self {
        Self { root, hidden: BTreeSet::new(), shared_memory: None }
    }

    /// Each of its folders, after the path that it stands for. The first that fits counts.
    pub fn parts(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let shared = self.shared_memory.iter().map(|it| (Path::new(SHARED_MEMORY), it.path()));
        shared.chain([(Path::new("/"), &*self.root)])
    }
}

#[derive(Clone, Default)]
pub enum Purpose {
    Build,
    #[default]
    Run,
    /// The user's own run, which only needs the view to find what the build made. It writes real
    /// files where no layer is in the way, except in this folder.
    PlainRun(Option<PathBuf>),
}

/// How a build that goes by dates is made to compile everything again.
#[derive(Clone, Copy, PartialEq)]
pub enum ForcedRebuild {
    /// For one that builds among the user's files: what the user has compiled seems to be old.
    /// Other files keep their dates, so a generated source is made again exactly when it is due.
    /// Files with the name `hidden` seem not to exist.
    OldObjects { hidden: Option<&'static str> },
    /// For one whose own folder holds another version: Rust sources seem to have been saved then.
    NewSources(SystemTime),
}

#[derive(Clone, Default)]
pub struct Layers {
    /// The lowest first. There is at least one.
    pub stack: Vec<Layer>,
    /// `.looplens/`, which is written for real and is left out of listings.
    pub own: PathBuf,
    /// These are written for real too.
    pub caches: Vec<PathBuf>,
    pub purpose: Purpose,
    pub rebuild: Option<ForcedRebuild>,
    /// The folders whose mode or owner the top layer has changed.
    pub altered: BTreeSet<PathBuf>,
    /// If wanted: each real path that was looked at, as it was then. A mere lookup adds to it.
    pub consulted: RefCell<Option<BTreeMap<OsString, PathStamp>>>,
    /// The bytes that were copied into the top layer, which the program did not write.
    pub copied: Arc<AtomicU64>,
    /// Only a build has anything in it.
    pub journal: Journal,
}

/// What a view has at one path, which leads through no link.
#[derive(Clone, Debug)]
pub struct ViewEntry {
    pub path: PathBuf,
    /// `None` if there is nothing.
    pub kind: Option<FileType>,
    /// A bit for each level that shows here. Only a folder can have several.
    levels: u8,
}

impl ViewEntry {
    /// The lowest first.
    pub fn levels(&self) -> impl Iterator<Item = usize> + use<> {
        let bits = self.levels;
        (0..u8::BITS as usize).filter(move |level| bits >> level & 1 == 1)
    }

    /// The level that stands for it. For a folder that is the lowest, so that it keeps its inode
    /// when something is written in it.
    pub fn level(&self) -> usize {
        self.levels().next().unwrap_or(DISK)
    }

    pub fn is_at(&self, level: usize) -> bool {
        self.levels >> level & 1 == 1
    }

    pub fn is(&self, test: fn(&FileType) -> bool) -> bool {
        self.kind.as_ref().is_some_and(test)
    }
}

impl Layers {
    pub fn top(&self) -> usize {
        self.stack.len()
    }

    pub fn top_layer(&self) -> &Layer {
        &self.stack[self.top() - 1]
    }

    /// Where a level has, or would have, this path.
    pub fn path_at(&self, level: usize, path: &Path) -> PathBuf {
        let mut parts = level.checked_sub(1).into_iter().flat_map(|it| self.stack[it].parts());
        let place = parts.find_map(|(top, folder)| Some(folder.join(path.strip_prefix(top).ok()?)));
        place.unwrap_or_else(|| path.to_owned())
    }

    /// Where it can be read.
    pub fn real(&self, node: &ViewEntry) -> PathBuf {
        self.path_at(node.level(), &node.path)
    }

    /// The opposite of [`Self::path_at`].
    pub fn level_and_path(&self, real: &Path) -> (usize, PathBuf) {
        let inside = self.stack.iter().zip(1..).find_map(|(layer, level)| {
            let mut parts = layer.parts();
            parts.find_map(|(top, folder)| Some((level, top.join(real.strip_prefix(folder).ok()?))))
        });
        inside.unwrap_or_else(|| (DISK, real.to_owned()))
    }

    pub fn root(&self) -> io::Result<ViewEntry> {
        let kind = Some(fs::metadata("/")?.file_type());
        Ok(ViewEntry { path: "/".into(), kind, levels: (2 << self.top()) - 1 })
    }

    pub fn child(&self, folder: &ViewEntry, name: &OsStr) -> io::Result<ViewEntry> {
        let mut node = ViewEntry { path: folder.path.join(name), kind: None, levels: 0 };
        for level in (DISK..=self.top()).rev() {
            if folder.is_at(level)
                && let Some(found) = self.look(level, &node.path)?
            {
                if found.is_dir() || node.kind.is_none() {
                    node.kind = Some(found.file_type());
                    node.levels |= 1 << level;
                }
                if !found.is_dir() {
                    break;
                }
            }
            if level > DISK && self.stack[level - 1].hidden.contains(&node.path) {
                break;
            }
        }
        Ok(node)
    }

    fn look(&self, level: usize, path: &Path) -> io::Result<Option<Metadata>> {
        let found = match self.path_at(level, path).symlink_metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        if level != DISK {
            return Ok(found);
        }
        self.consult(path, || PathStamp::of(found.as_ref()));
        let is_left_out = matches!(self.rebuild, Some(ForcedRebuild::OldObjects { hidden: Some(hidden) }) if path.ends_with(hidden))
            && !self.is_ours(path);
        Ok(found.filter(|_| !is_left_out))
    }

    pub fn consult(&self, path: &Path, stamp: impl FnOnce() -> PathStamp) {
        if let Some(consulted) = &mut *self.consulted.borrow_mut()
            && !consulted.contains_key(path.as_os_str())
            && !self.is_ours(path)
            && !["/proc", "/sys", "/dev"].iter().any(|system| path.starts_with(system))
        {
            consulted.insert(path.into(), stamp());
        }
    }

    pub fn is_ours(&self, path: &Path) -> bool {
        self.caches.iter().chain([&self.own]).any(|folder| path.starts_with(folder))
    }

    /// Whether a change to the node, which lies in `folder`, is made on the disk itself.
    pub fn is_written_for_real(&self, folder: &ViewEntry, node: &ViewEntry) -> bool {
        let is_on_disk = || match node.kind {
            Some(_) => node.levels().eq([DISK]),
            None => {
                folder.is_at(DISK) && self.stack.iter().all(|it| !it.hidden.contains(&node.path))
            }
        };
        self.is_ours(&node.path)
            || matches!(&self.purpose, Purpose::PlainRun(except)
                if is_on_disk() && except.iter().all(|it| !node.path.starts_with(it)))
    }

    /// The date to show in place of the file's own.
    pub fn apparent_date(&self, node: &ViewEntry) -> Option<SystemTime> {
        let is_users = node.is(FileType::is_file) && node.is_at(DISK) && !self.is_ours(&node.path);
        match (self.rebuild.filter(|_| is_users)?, Language::of(&node.path)) {
            (ForcedRebuild::NewSources(date), Some(Language::Rust)) => Some(date),
            (ForcedRebuild::OldObjects { .. }, None) if is_compiled(&node.path) => {
                Some(UNIX_EPOCH + A_DAY)
            }
            _ => None,
        }
    }

    /// The names in a folder, without looplens's own.
    pub fn list(&self, folder: &ViewEntry) -> io::Result<Vec<ViewEntry>> {
        let mut names = BTreeSet::new();
        for level in folder.levels() {
            for entry in fs::read_dir(self.path_at(level, &folder.path))? {
                names.insert(entry?.file_name());
            }
        }
        let nodes = names.iter().map(|name| self.child(folder, name));
        let mut nodes: Vec<_> = nodes.collect::<io::Result<_>>()?;
        nodes.retain(|node| node.kind.is_some() && node.path != self.own);
        Ok(nodes)
    }

    /// Makes the folders above a path in the top layer, and returns its place there.
    pub fn make_room(&self, path: &Path) -> io::Result<PathBuf> {
        let place = self.path_at(self.top(), path);
        fs::create_dir_all(place.parent().unwrap_or(&place))?;
        Ok(place)
    }

    /// Brings a node into the top layer, and returns its place. A folder comes without its entries.
    pub fn copy_up(&self, node: &ViewEntry, with_contents: bool) -> io::Result<PathBuf> {
        let (original, place) = (self.real(node), self.make_room(&node.path)?);
        // It may have come up with its folder since it was found.
        if place.symlink_metadata().is_ok() {
            return Ok(place);
        }
        let found = original.symlink_metadata()?;
        if found.is_dir() {
            fs::create_dir(&place)?;
            fs::set_permissions(&place, Permissions::from_mode(found.mode() | 0o700))?;
        } else if found.is_symlink() {
            symlink(fs::read_link(original)?, &place)?;
        } else if found.file_type().is_fifo() {
            let mode = Mode::from_raw_mode(found.mode());
            mknodat(CWD, &place, rustix::fs::FileType::Fifo, mode, 0)?;
        } else {
            let mut copy = File::create_new(&place)?;
            if with_contents && found.is_file() {
                self.copied.fetch_add(found.len(), Ordering::Relaxed);
                io::copy(&mut File::open(original)?, &mut copy)?;
            }
            copy.set_modified(found.modified()?)?;
            copy.set_permissions(found.permissions())?;
        }
        Ok(place)
    }

    /// The same with all that lies in it, so that it can be renamed there.
    pub fn copy_up_whole(&self, node: &ViewEntry) -> io::Result<PathBuf> {
        let place = self.copy_up(node, true)?;
        if node.is(FileType::is_dir) && node.level() < self.top() {
            for inner in self.list(node)? {
                self.copy_up_whole(&inner)?;
            }
        }
        Ok(place)
    }

    /// From now on only the top layer shows at this path.
    pub fn hide(&mut self, path: &Path) {
        let top = self.top();
        if (DISK..top).any(|level| self.path_at(level, path).symlink_metadata().is_ok()) {
            self.stack[top - 1].hidden.insert(path.to_owned());
        }
    }
}

/// An object, a library, a program or a precompiled header, or libtool's stand-in for one.
fn is_compiled(file: &Path) -> bool {
    let mut start = [0; 4];
    let _ = File::open(file).and_then(|mut file| file.read_exact(&mut start));
    [b"\x7fELF", b"!<ar", b"!<th", b"BC\xc0\xde", b"gpch", b"CPCH"].contains(&&start)
        || file.extension().is_some_and(|it| it == "lo" || it == "la")
}
