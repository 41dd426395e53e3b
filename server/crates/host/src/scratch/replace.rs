//! Replaces files whole or not at all, whatever happens to the disk or to this process.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use super::Temporary;
use crate::process::{Charge, Duty};

/// Writes a file, through any link to it. A device or a pipe is written as it is.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| !found.is_file()) || path.starts_with("/dev") {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().unwrap_or(path.to_owned());
    fs::rename(draft(&path, bytes)?.path(), path)
}

/// A file that exists, with its text as it is and as it will be.
pub struct Replacement<'a> {
    pub path: &'a Path,
    pub before: &'a [u8],
    pub after: Vec<u8>,
}

/// Changes all of the files or none. An error comes with the file that caused it.
pub fn replace_together<'a>(files: &[Replacement<'a>]) -> Result<(), (&'a Path, io::Error)> {
    let drafts = files.iter().map(|file| {
        // Putting a file back must need no more room.
        let both = || Ok((draft(file.path, &file.after)?, draft(file.path, file.before)?));
        both().map_err(|cause| (file.path, cause))
    });
    let drafts: Vec<_> = drafts.collect::<Result<_, _>>()?;
    let originals = || drafts.iter().zip(files).map(|((_, old), file)| (old.path(), file.path));
    let pairs = originals().map(|(old, path)| (old.into(), path.into()));
    let _charge = Charge::new(Duty::PutBack(pairs.collect()));
    for (done, ((new, _), file)) in drafts.iter().zip(files).enumerate() {
        if let Err(cause) = fs::rename(new.path(), file.path) {
            originals().take(done).for_each(|(old, path)| drop(fs::rename(old, path)));
            return Err((file.path, cause));
        }
    }
    Ok(())
}

/// The bytes on disk beside the file, with its permissions and its owner.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<Temporary> {
    let draft = Temporary::file_in(path.parent().unwrap_or(path))?;
    let mut file = draft.handle();
    if let Ok(original) = path.metadata() {
        // Only root may give a file away.
        let _ = fchown(file, Some(original.uid()), Some(original.gid()));
        file.set_permissions(original.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    Ok(draft)
}

/// Fails if the folder's disk is full, which a program that writes there may never say.
pub fn check_room(folder: &Path) -> io::Result<()> {
    const BYTES: usize = 64 << 10;
    Temporary::file_in(folder)?.handle().write_all(&[1; BYTES])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_replaced_brings_the_others_back() {
        let folder = tempfile::tempdir().unwrap();
        let [source, obstacle] = ["a.c", "Makefile"].map(|name| folder.path().join(name));
        fs::write(&source, "old").unwrap();
        fs::create_dir(&obstacle).unwrap();
        let files = [&source, &obstacle].map(|path| Replacement {
            path,
            before: b"old",
            after: b"new".to_vec(),
        });
        assert_eq!(replace_together(&files).unwrap_err().0, obstacle);
        assert_eq!(fs::read(&source).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
