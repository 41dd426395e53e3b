//! Why the engine could not do something. Every message gives the cause and the cure.

use std::io;
use std::path::PathBuf;

use crate::workspace::MAX_SOURCE_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}. Check the path and its permissions", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is saved as UTF-16, which looplens cannot read. Save it as UTF-8", .0.display())]
    Utf16(PathBuf),
    #[error("{} ends its lines with CR alone. Save it with LF or CRLF line ends", .0.display())]
    BareCarriageReturns(PathBuf),
    #[error(
        "{} is larger than the {} MiB that looplens reads. Move the code to analyse into a smaller file",
        .0.display(),
        MAX_SOURCE_BYTES >> 20
    )]
    TooLarge(PathBuf),
    #[error(
        "{} is not a C, C++ or Rust file. Name one that ends in .c, .cpp, .h or .rs, or a folder",
        .0.display()
    )]
    UnknownLanguage(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{} changed after the fix was made, so nothing was written. Try again", .0.display())]
    Changed(PathBuf),
    #[error("{} is not valid: {cause}", path.display())]
    InvalidConfig { path: PathBuf, cause: String },
}
