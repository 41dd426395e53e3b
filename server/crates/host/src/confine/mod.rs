//! Runs builds and programs so that they change none of the user's files.
//!
//! A confined command sees the real file system at its real paths, with layers on top. What it
//! writes, renames or deletes goes to the top layer, where it can be compared and thrown away.
//! `layers` and `walk` say what a path means in such a view, and `linux` makes a process live in it.

mod caches;
mod copy;
mod journal;
mod kept;
mod layers;
mod output_limit;
mod outputs;
mod stamp;
#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod system;
#[cfg(test)]
mod tests;
mod tools;
mod view;
mod walk;

use std::io;
use std::path::{Path, PathBuf};

pub use self::copy::outside_copy;
pub use self::journal::{Journal, STAND_IN, ToolCommand};
pub use self::layers::ForcedRebuild;
pub use self::system::probe_confinement;
pub use self::tools::BuildTool;
pub use self::view::{Changes, View, ViewSettings};

const YOUR_WORD: &str = "add --unconfined (in an editor, set `looplens.unconfined`). The build and \
    the program can then change your files";

#[derive(Debug, thiserror::Error)]
pub enum ConfineError {
    #[error(
        "this machine cannot keep a build or a run away from your files: {0}. `looplens doctor` \
         says more. To run all the same, {YOUR_WORD}"
    )]
    Unavailable(String),
    #[error("stopped at {}: {why}. Do without that, or {YOUR_WORD}", path.display())]
    Forbidden { path: PathBuf, why: &'static str },
    #[error(
        "the program was stopped when it had written more than {} MiB. Give it a smaller input, or \
         raise `output-limit` in looplens.toml",
        .0 >> 20
    )]
    TooMuchOutput(u64),
    #[error(
        "{} is too large to copy for an unconfined job. Move the program to a folder of its own",
        .0.display()
    )]
    TooLargeToCopy(PathBuf),
    #[error(
        "cannot make a private copy of {}: {cause}. Check its permissions and the free space",
        path.display()
    )]
    Files { path: PathBuf, cause: io::Error },
}

fn files_error(path: &Path) -> impl Fn(io::Error) -> ConfineError {
    move |cause| ConfineError::Files { path: path.to_owned(), cause }
}
