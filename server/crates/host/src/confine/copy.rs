//! What stands in for a view where the user has said to run unconfined: a copy of the project's
//! folders as the view shows them. Only what a command writes in the copy reaches the top layer.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use super::layers::{DISK, Layers, ViewEntry};
use super::stamp::PathStamp;
use super::{ConfineError, files_error};
use crate::cleanup::remove_tree;
use crate::files::Temporary;

/// In `.looplens/`. Build tools remember paths, so every copy has the same.
pub const FOLDER: &str = "unconfined";
const MOST_ENTRIES: usize = 200_000;
const MOST_BYTES: u64 = 8 << 30;

/// The user's path for one that debug information or a message gives of an unconfined build.
pub fn outside_copy(path: &Path) -> PathBuf {
    let copy = path.ancestors().find(|it| it.ends_with(Path::new(".looplens").join(FOLDER)));
    let inside = copy.and_then(|copy| path.strip_prefix(copy).ok());
    inside.map_or(path.to_owned(), |rest| Path::new("/").join(rest))
}

pub struct TreeCopy<'a> {
    folder: Temporary,
    trees: &'a [PathBuf],
    /// Each entry of the copy, as it was made.
    made: BTreeMap<PathBuf, PathStamp>,
    bytes: u64,
}

impl<'a> TreeCopy<'a> {
    /// All that is in a layer is copied too. What else lies beside the trees is linked to.
    pub fn of(layers: &Layers, trees: &'a [PathBuf]) -> Result<Self, ConfineError> {
        let path = layers.own.join(FOLDER);
        let folder = Temporary::folder_at(&path).map_err(files_error(&path))?;
        let mut copy = Self { folder, trees, made: BTreeMap::new(), bytes: 0 };
        let mut waiting = vec![layers.root().map_err(files_error(&path))?];
        while let Some(node) = waiting.pop() {
            waiting.extend(copy.add(layers, &node).map_err(files_error(&node.path))?);
            if copy.made.len() > MOST_ENTRIES || copy.bytes > MOST_BYTES {
                return Err(ConfineError::TooLargeToCopy(trees[0].clone()));
            }
        }
        Ok(copy)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn place(&self, path: &Path) -> PathBuf {
        self.folder().join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Returns what lies in the node and is still to be added.
    fn add(&mut self, layers: &Layers, node: &ViewEntry) -> io::Result<Vec<ViewEntry>> {
        let (original, place) = (layers.real(node), self.place(&node.path));
        let is_in_layer = node.levels().any(|level| level != DISK);
        let is_above = self.trees.iter().any(|tree| tree.starts_with(&node.path));
        let is_inside = self.trees.iter().any(|tree| node.path.starts_with(tree));
        let is_wanted = is_in_layer || is_above || is_inside && !is_bulky(&original);
        if is_wanted && node.is(FileType::is_dir) {
            fs::create_dir_all(&place)?;
            self.made.insert(place, PathStamp::Folder);
            return layers.list(node).or_else(|cause| self.only_way_on(layers, node).ok_or(cause));
        } else if is_wanted && node.is(FileType::is_symlink) {
            let target = fs::read_link(original)?;
            symlink(if target.is_absolute() { self.place(&target) } else { target }, &place)?;
        } else if is_wanted && node.is(FileType::is_file) && File::open(&original).is_ok() {
            self.bytes += fs::copy(&original, &place)?;
            let date = layers.apparent_date(node).map_or(original.metadata()?.modified(), Ok)?;
            File::open(&place)?.set_modified(date)?;
        } else {
            symlink(original, &place)?;
        }
        self.made.insert(place.clone(), PathStamp::of(Some(&place.symlink_metadata()?)));
        Ok(Vec::new())
    }

    /// The way to the trees through a folder that may not be listed.
    fn only_way_on(&self, layers: &Layers, folder: &ViewEntry) -> Option<Vec<ViewEntry>> {
        let names =
            self.trees.iter().filter_map(|it| it.strip_prefix(&folder.path).ok()?.iter().next());
        let names = std::collections::BTreeSet::from_iter(names);
        names.into_iter().map(|name| layers.child(folder, name).ok()).collect()
    }

    /// The command with its folder, and each path to a tree or a layer, moved into the copy.
    pub fn command(&self, layers: &Layers, plain: &Command) -> Command {
        let moved = |word: &OsStr| -> OsString {
            let bytes = word.as_bytes();
            let (option, path) =
                bytes.split_at(bytes.iter().position(|it| *it == b'/').unwrap_or(0));
            let (level, path) = layers.level_and_path(OsStr::from_bytes(path).as_ref());
            let is_option = option.is_empty() || option[0] == b'-' || option.ends_with(b"=");
            let is_inside = self.trees.iter().any(|tree| path.starts_with(tree));
            match is_option && (level != DISK || is_inside && !path.starts_with(&layers.own)) {
                true => {
                    OsString::from_vec([option, self.place(&path).as_os_str().as_bytes()].concat())
                }
                false => word.to_owned(),
            }
        };
        let mut command = Command::new(moved(plain.get_program()));
        command.args(plain.get_args().map(moved));
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if let Some(folder) = plain.get_current_dir().map(|folder| moved(folder.as_os_str())) {
            command.current_dir(&folder).env("PWD", folder);
        }
        command
    }

    /// Moves what has changed into the top layer.
    pub fn move_changes_into(self, layers: &mut Layers) -> io::Result<()> {
        let entries = WalkDir::new(self.folder()).into_iter().flatten();
        let stamped =
            entries.map(|it| (PathStamp::of(it.metadata().ok().as_ref()), it.into_path()));
        let now = BTreeMap::from_iter(stamped.map(|(stamp, place)| (place, stamp)));
        // First what has gone, while no new link can lead a removal out of the layer.
        let mut last_gone: Option<&Path> = None;
        for (place, _) in self.made.iter().filter(|(place, old)| now.get(*place) != Some(old)) {
            if last_gone.is_none_or(|folder| !place.starts_with(folder)) {
                remove_tree(&layers.make_room(&outside_copy(place))?);
                layers.hide(&outside_copy(place));
                last_gone = Some(place);
            }
        }
        for (place, stamp) in now.iter().filter(|(place, new)| self.made.get(*place) != Some(new)) {
            let kept = layers.make_room(&outside_copy(place))?;
            if *stamp == PathStamp::Folder {
                fs::create_dir(kept)?
            } else {
                fs::rename(place, kept)?
            }
        }
        Ok(())
    }
}

/// A repository's history, or a tool's cache, such as Cargo's `target`.
fn is_bulky(path: &Path) -> bool {
    path.ends_with(".git") || path.join("CACHEDIR.TAG").exists()
}
