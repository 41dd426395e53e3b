//! Puts a file back as it was before a change that did not finish.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// What it takes to undo the change of one file.
#[derive(Serialize, Deserialize)]
pub enum Backup {
    /// Another file holds the old text.
    Copy {
        path: OsString,
        copy: OsString,
    },
    Text {
        path: OsString,
        text: Vec<u8>,
    },
}

impl Backup {
    pub fn restore(&self) {
        // There is nothing more to try if this fails.
        let _ = match self {
            Self::Copy { path, copy } => fs::rename(copy, path),
            Self::Text { path, text } => overwrite(path.as_ref(), text),
        };
    }
}

/// Writes only what has changed, since on some file systems even that takes room.
fn overwrite(path: &Path, text: &[u8]) -> io::Result<()> {
    let (file, now) = (File::options().write(true).open(path)?, fs::read(path)?);
    if now.len() > text.len() {
        file.set_len(text.len() as u64)?;
    }
    let changed = (0..text.len()).rfind(|at| now.get(*at) != Some(&text[*at]));
    file.write_all_at(&text[..changed.map_or(0, |last| last + 1)], 0)?;
    file.sync_all()
}
