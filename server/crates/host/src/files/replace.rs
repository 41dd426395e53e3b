//! Changes files whole or not at all, whatever happens to the disk or to this process.
//!
//! A file of the user's changes in nothing but its contents. Where a new file can be made just like
//! it, that is renamed over it, which even a power cut cannot split. Otherwise it is overwritten in
//! place: it has other hard links, its owner or an attribute cannot be copied, or its folder takes no
//! new file. Either way the cleanup process can put the old text back until all is done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::attributes::Attributes;
use super::temporary::Temporary;
use crate::cleanup::{Backup, Registration, Task};

/// These stand for what is open already, even if that is a regular file.
const STREAMS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// Writes a file that the user has named, through any link to it. A device or a pipe is written as it is.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if !found.is_file() || STREAMS.iter().any(|it| path.starts_with(it)) => {
            fs::write(path, bytes)
        }
        Ok(_) => {
            let file = Replacement { path, before: &fs::read(path)?, after: bytes.to_vec() };
            replace_together(&[file]).map_err(|(_, cause)| cause)
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => match path.read_link() {
            Ok(target) => write_whole(&path.with_file_name(target), bytes),
            Err(_) => replace_entry(path, bytes),
        },
        Err(cause) => Err(cause),
    }
}

/// Writes a file of looplens's own. It takes the place of a link, and what that led to stays as it is.
pub fn replace_entry(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = Temporary::file_in(path.parent().unwrap_or(path))?;
    fill(&draft, bytes)?;
    fs::rename(draft.path(), path)
}

/// A file that exists, with its text as it is and as it will be.
pub struct Replacement<'a> {
    pub path: &'a Path,
    pub before: &'a [u8],
    pub after: Vec<u8>,
}

/// Changes all of the files or none. An error comes with the file that caused it.
pub fn replace_together<'a>(files: &[Replacement<'a>]) -> Result<(), (&'a Path, io::Error)> {
    match attempt(files, Renaming::WherePossible) {
        // A file that is mounted by itself, as into a container, shows that only now.
        Err((_, cause)) if cause.kind() == io::ErrorKind::ResourceBusy => {
            attempt(files, Renaming::Never)
        }
        result => result,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Renaming {
    WherePossible,
    Never,
}

fn attempt<'a>(files: &[Replacement<'a>], renaming: Renaming) -> Result<(), (&'a Path, io::Error)> {
    let changes =
        files.iter().map(|it| PendingWrite::prepare(it, renaming).map_err(|e| (it.path, e)));
    let changes: Vec<_> = changes.collect::<Result<_, _>>()?;
    let _registration =
        Registration::new(Task::Restore(changes.iter().map(PendingWrite::backup).collect()));
    let undo = |count: usize, failed: &PendingWrite<'a, '_>, cause| {
        changes[..count].iter().for_each(|change| change.backup().restore());
        (failed.texts.path, cause)
    };
    for (done, change) in changes.iter().enumerate() {
        // A rename that fails has changed nothing.
        let touched = done + usize::from(change.drafts.is_none());
        change.make().map_err(|cause| undo(touched, change, cause))?;
    }
    changes.iter().try_for_each(|it| it.settle().map_err(|cause| undo(changes.len(), it, cause)))
}

struct PendingWrite<'a, 'r> {
    texts: &'r Replacement<'a>,
    /// Without links.
    path: PathBuf,
    file: File,
    permissions: fs::Permissions,
    /// With the old text and the new, so that putting the file back needs no more room.
    drafts: Option<[Temporary; 2]>,
}

impl<'a, 'r> PendingWrite<'a, 'r> {
    fn prepare(texts: &'r Replacement<'a>, renaming: Renaming) -> io::Result<Self> {
        let path = texts.path.canonicalize()?;
        let found = path.metadata()?;
        if found.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        // A rename asks only the folder for permission, so the file is asked here.
        let file = File::options().write(true).open(&path)?;
        let mut drafts = None;
        if renaming == Renaming::WherePossible
            && found.nlink() == 1
            && let Ok(attributes) = Attributes::of(&file)
            && let Some(old) = draft_like(&path, &attributes, texts.before)?
        {
            drafts = draft_like(&path, &attributes, &texts.after)?.map(|new| [old, new]);
        }
        Ok(Self { texts, path, file, permissions: found.permissions(), drafts })
    }

    fn backup(&self) -> Backup {
        let path = self.path.clone().into();
        match &self.drafts {
            Some([old, _]) => Backup::Copy { path, copy: old.path().into() },
            None => Backup::Text { path, text: self.texts.before.to_vec() },
        }
    }

    fn make(&self) -> io::Result<()> {
        if let Some([_, new]) = &self.drafts {
            return fs::rename(new.path(), &self.path);
        }
        // The file grows first, so that a full disk shows before any of the old text is gone.
        let Replacement { before, after, .. } = self.texts;
        let (start, growth) = after.split_at(before.len().min(after.len()));
        self.file.write_all_at(growth, start.len() as u64)?;
        self.file.sync_data()?;
        self.file.write_all_at(start, 0)?;
        self.file.sync_data()
    }

    /// A file gives up room only when no other can need to be put back.
    fn settle(&self) -> io::Result<()> {
        if self.drafts.is_some() {
            return Ok(());
        }
        self.file.set_len(self.texts.after.len() as u64)?;
        if self.file.metadata()?.permissions() != self.permissions {
            // Writing clears the set-id bits, and only the owner may set them again.
            let _ = self.file.set_permissions(self.permissions.clone());
        }
        self.file.sync_all()
    }
}

/// A file beside `path` with these bytes and attributes, if there can be one.
fn draft_like(path: &Path, attributes: &Attributes, bytes: &[u8]) -> io::Result<Option<Temporary>> {
    let draft = Temporary::file_in(path.parent().unwrap_or(path)).ok();
    let Some(draft) = draft.filter(|it| attributes.give_to(it.handle()).is_ok()) else {
        return Ok(None);
    };
    fill(&draft, bytes)?;
    Ok(Attributes::of(draft.handle()).is_ok_and(|own| own == *attributes).then_some(draft))
}

fn fill(draft: &Temporary, bytes: &[u8]) -> io::Result<()> {
    draft.handle().write_all(bytes)?;
    draft.handle().sync_all()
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
    fn a_file_that_cannot_be_replaced_leaves_the_others_alone() {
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

    #[test]
    fn a_named_file_is_written_through_its_links_and_our_own_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("file", &soft).unwrap();
        write_whole(&soft, b"first").unwrap();
        fs::hard_link(&file, &hard).unwrap();
        for text in ["a longer text", "short"] {
            write_whole(&soft, text.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&hard).unwrap(), text);
        }
        [soft, hard].iter().for_each(|link| replace_entry(link, b"ours").unwrap());
        assert_eq!(fs::read(&file).unwrap(), b"short");
    }
}
