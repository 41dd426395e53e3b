//! Removes temporary files and folders. One is in use for as long as some process holds its lock.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use walkdir::WalkDir;

/// For a path whose owner may live. Where nothing can be locked, it stays.
pub fn remove_if_unlocked(path: &Path) {
    remove_if(path, |locked| locked.is_ok());
}

/// For a path whose owner has ended. Another process may have made it anew since.
pub fn remove_abandoned(path: &Path) {
    remove_if(path, |locked| !matches!(locked, Err(TryLockError::WouldBlock)));
}

fn remove_if(path: &Path, is_free: fn(Result<(), TryLockError>) -> bool) {
    // In a shared folder it may be anyone's link or pipe.
    let opened =
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
    if let Ok(handle) = opened
        && is_free(handle.try_lock())
        && is_at(&handle, path)
    {
        remove_tree(path);
    }
}

/// The path still leads to the open file.
pub fn is_at(handle: &File, path: &Path) -> bool {
    let identity = |found: fs::Metadata| (found.dev(), found.ino());
    let named = path.symlink_metadata().map(identity);
    named.is_ok_and(|named| handle.metadata().is_ok_and(|own| identity(own) == named))
}

/// What cannot be removed now is tried again by the next sweep.
pub fn remove_tree(path: &Path) {
    if fs::remove_file(path).is_err() && fs::remove_dir_all(path).is_err() {
        // A build or a program may have made a folder read-only.
        let entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
        for folder in entries.filter(|entry| entry.file_type().is_dir()) {
            let _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700));
        }
        let _ = fs::remove_dir_all(path);
    }
}
