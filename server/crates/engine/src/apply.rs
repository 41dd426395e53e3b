//! Showing a fix as a diff, and writing it to disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use looplens_rewrite::{FileEdit, Fix};
use looplens_source::apply_edits;
use similar::TextDiff;
use tempfile::NamedTempFile;

use crate::{Error, Workspace};

impl Workspace {
    /// A unified diff that `git apply` and `patch -p1` take in the root.
    pub fn diff(&self, fix: &Fix) -> Result<Vec<u8>, Error> {
        let mut diff = Vec::new();
        for file in &fix.files {
            let (path, edited) = (file.source.path(), edited(file)?);
            let name = self.display_path(path);
            let name = name.trim_start_matches('/');
            // `patch` ends a name at a space unless a tab follows it.
            let end = if name.contains(' ') { "\t" } else { "" };
            TextDiff::from_lines(file.source.bytes(), &edited)
                .unified_diff()
                .header(&format!("a/{name}{end}"), &format!("b/{name}{end}"))
                .to_writer(&mut diff)
                .map_err(|cause| Error::Unwritable { path: path.to_owned(), cause })?;
        }
        Ok(diff)
    }

    /// Every new text is complete on disk before the first file is replaced.
    pub fn write(&self, fix: &Fix) -> Result<(), Error> {
        let mut staged = Vec::new();
        for file in &fix.files {
            let path = file.source.path();
            if fs::read(path).ok().as_deref() != Some(file.source.bytes()) {
                return Err(Error::Changed(path.to_owned()));
            }
            let copy = stage(path, &edited(file)?);
            staged.push((path, copy.map_err(|cause| unwritable(path, cause))?));
        }
        for (path, copy) in staged {
            copy.persist(path).map_err(|failure| unwritable(path, failure.error))?;
        }
        Ok(())
    }
}

fn edited(file: &FileEdit) -> Result<Vec<u8>, Error> {
    apply_edits(file.source.bytes(), &file.edits)
        .map_err(|cause| unwritable(file.source.path(), io::Error::other(cause)))
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let permissions = fs::metadata(path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut copy = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    copy.write_all(bytes)?;
    copy.as_file().set_permissions(permissions)?;
    copy.as_file().sync_all()?;
    Ok(copy)
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::Unwritable { path: path.to_owned(), cause }
}
