//! Why a file could not be read, analysed or changed. Every message gives the cause and the cure.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}. Check the path and its permissions", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is saved as UTF-16, which looplens cannot read. Save it as UTF-8", .0.display())]
    Utf16(PathBuf),
    #[error("{} ends its lines with CR alone. Save it with LF or CRLF line ends", .0.display())]
    BareCarriageReturns(PathBuf),
    #[error(
        "{} is larger than the {} MiB that looplens reads. Move what is needed into a smaller file",
        .0.display(),
        .1 >> 20
    )]
    TooLarge(PathBuf, u64),
    #[error("{} {}", .0.display(), .1)]
    PastLimit(PathBuf, looplens_frontend::c_family::Excess),
    #[error(
        "{} is not a C, C++, Rust or OpenCL file. Name one that ends in .c, .cpp, .h, .rs or .cl, or a folder",
        .0.display()
    )]
    UnknownLanguage(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{} changed after the fix was made, so nothing was written. Try again", .0.display())]
    Changed(PathBuf),
    #[error("cannot use {}: {cause}. Write a machine file with `looplens machine --output FILE`", path.display())]
    InvalidMachine { path: PathBuf, cause: looplens_model::MachineFormatError },
    #[error("cannot use {}: {cause}. docs/transformations.md shows a device file", path.display())]
    InvalidDevice { path: PathBuf, cause: looplens_model::DeviceFormatError },

    #[error("{} is not valid: {cause}", path.display())]
    InvalidConfig { path: PathBuf, cause: String },
}
