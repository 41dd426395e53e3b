//! Gives the user the files that a plain run could not write in their real places.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::layers::{DISK, Layers};
use super::{ConfineError, files_error};
use crate::cleanup::remove_tree;

/// In `.looplens/`.
const FOLDER: &str = "output";

/// `files` has the path that each was given, and where it really is.
///
/// They lie in a folder that only the build has made, or in one of its files. Those in `spared` go
/// to a folder of ours instead.
pub fn deliver(
    layers: &Layers,
    files: &[(PathBuf, PathBuf)],
    spared: Option<&Path>,
) -> Result<(), ConfineError> {
    let ours = layers.own.join(FOLDER);
    remove_tree(&ours);
    for (path, written) in files {
        // The run has only changed the mode of the build's file, say, which the user does not want.
        let mut earlier = (DISK + 1..layers.top()).map(|level| layers.path_at(level, path));
        if earlier.any(|built| fs::read(built).is_ok_and(|it| fs::read(written).ok() == Some(it))) {
            continue;
        }
        let inside = spared.and_then(|folder| path.strip_prefix(folder).ok());
        let place = inside.map_or(path.clone(), |rest| ours.join(rest));
        put(written, &place).map_err(files_error(&place))?;
    }
    Ok(())
}

fn put(written: &Path, place: &Path) -> io::Result<()> {
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    // The run saw no link here, so it did not write through one.
    if place.is_symlink() || written.is_symlink() && place.is_file() {
        fs::remove_file(place)?;
    }
    match fs::read_link(written) {
        Ok(target) => symlink(target, place),
        // It keeps its owner and its other names, as it would have.
        Err(_) if place.exists() => {
            io::copy(&mut File::open(written)?, &mut File::create(place)?).map(drop)
        }
        Err(_) => fs::rename(written, place).or_else(|_| fs::copy(written, place).map(drop)),
    }
}
