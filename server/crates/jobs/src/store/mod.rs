//! `.looplens/`: results that the command line and the editor both find. Each file has a version,
//! and is only ever replaced whole. A repository can ship this folder, so no link in it is trusted.

mod loops;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use looplens_analysis::{Error, FileAnalysis, Inputs, MAX_DATA_BYTES, read_saved};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::loops::{ByLoop, LoopResult, newest_results};

pub const FOLDER: &str = ".looplens";
/// The folder in it for changed builds, which lasts as long as a job.
pub const SCRATCH: &str = "scratch";
const LOCK: &str = "job.lock";
const QUEUE: &str = "waiting.lock";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} is from a newer looplens, and was left as it is. Update looplens, or delete it", .0.display())]
    Newer(PathBuf),
    #[error("{} is damaged ({cause}), and was left as it is. Delete it and try again", path.display())]
    Damaged { path: PathBuf, cause: serde_json::Error },
    #[error("cannot write {}: {cause}. Check the permissions and the free space", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Unreadable(#[from] Error),
}

/// A kind of result, which is a JSON object in a file of its own.
pub(crate) trait Stored: Serialize + DeserializeOwned {
    const FILE: &str;
    const VERSION: u32;
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

pub(crate) fn path_of<T: Stored>(root: &Path) -> PathBuf {
    root.join(FOLDER).join(T::FILE)
}

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match read_saved(path, MAX_DATA_BYTES) {
        Err(Error::Unreadable { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// A job loads before it starts, so that it never replaces a file that it cannot read.
pub(crate) fn load<T: Stored>(root: &Path) -> Result<Option<T>, StoreError> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let path = path_of::<T>(root);
    let Some(bytes) = read(&path)? else { return Ok(None) };
    let damaged = |cause| StoreError::Damaged { path: path.clone(), cause };
    match serde_json::from_slice(&bytes).map_err(damaged)? {
        Header { version } if version > T::VERSION => Err(StoreError::Newer(path)),
        _ => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
    }
}

pub(crate) fn save<T: Stored>(root: &Path, value: &T) -> Result<(), StoreError> {
    let path = create_folder(root)?.join(T::FILE);
    tracing::info!(path = %path.display(), "storing a result");
    write_whole(&path, &Versioned { version: T::VERSION, value }).map_err(unwritable(&path))
}

/// The results that can concern a file, with their roots, the newest first. Those that cannot be
/// read are left out. What is being computed comes to rest on them all.
pub(crate) fn around<T: Stored>(inputs: &Inputs, file: &Path) -> Vec<(PathBuf, T)> {
    let outside = Some(inputs.files.root()).filter(|root| !file.starts_with(root));
    let roots = file.ancestors().skip(1).chain(outside);
    let mut roots: Vec<_> = roots.filter(|root| inputs.watch(&path_of::<T>(root))).collect();
    roots.sort_by_key(|root| fs::metadata(path_of::<T>(root)).and_then(|it| it.modified()).ok());
    roots.into_iter().rev().filter_map(|root| Some((root.to_owned(), load(root).ok()??))).collect()
}

/// The newest result of a kind for each loop of a file. `mark` is told whether the loop has been
/// edited since.
pub(crate) fn of_loops<S: Stored, T: Clone>(
    inputs: &Inputs,
    analysis: &FileAnalysis,
    by_loop: fn(&S) -> &ByLoop<T>,
    mark: fn(T, bool) -> T,
) -> Vec<Option<T>> {
    let stored = around::<S>(inputs, analysis.source.path());
    let stored = stored.iter().map(|(root, it)| (&**root, by_loop(it)));
    let newest = newest_results(stored, &analysis.source, &analysis.loop_spans()).into_iter();
    newest.map(|it| it.map(|it| mark(it.value.clone(), it.is_stale))).collect()
}

/// The folder, kept out of version control.
pub(crate) fn create_folder(root: &Path) -> Result<PathBuf, StoreError> {
    let path = root.join(FOLDER);
    let ignore = path.join(".gitignore");
    fs::create_dir_all(&path).map_err(unwritable(&path))?;
    if path.is_symlink() {
        claim(&path).map_err(unwritable(&path))?;
    }
    remove_links(&path).map_err(unwritable(&path))?;
    if !ignore.exists() {
        looplens_host::replace_entry(&ignore, b"*\n").map_err(unwritable(&path))?;
    }
    Ok(path)
}

/// The user may keep the folder on another disk, but a link must not make one of theirs ours.
/// The lock file marks a folder as ours.
fn claim(linked: &Path) -> io::Result<()> {
    if fs::read_dir(linked)?.next().is_none() {
        open_lock(linked)?;
    } else if linked.join(LOCK).symlink_metadata().is_err() {
        return Err(io::Error::other(
            "it is a link to a folder with other files. Remove it, or link it to an empty folder",
        ));
    }
    Ok(())
}

/// We make none at this level. What they lead to stays as it is.
fn remove_links(folder: &Path) -> io::Result<()> {
    let links = fs::read_dir(folder)?.flatten().map(|it| it.path()).filter(|it| it.is_symlink());
    links.map(fs::remove_file).try_for_each(|removed| match removed {
        // Another job has been quicker.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    })
}

/// The file that jobs lock, in the folder from [`create_folder`]. It is never written or emptied.
pub(crate) fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(folder.join(LOCK))
}

/// The same for the file that jobs lock while they wait for that one.
pub(crate) fn open_queue(folder: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(folder.join(QUEUE))
}

pub(crate) fn write_whole(path: &Path, value: &impl Serialize) -> io::Result<()> {
    looplens_host::replace_entry(path, &serde_json::to_vec(value)?)
}

pub(crate) fn unwritable(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |cause| StoreError::Unwritable { path: path.to_owned(), cause }
}
