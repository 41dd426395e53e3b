//! What every build system builds with. Each tool runs in a view, so the user's files stay as they are.

mod builder;
mod cached_compilers;
mod error;
pub mod mpi;
mod target;
pub mod wrappers;

pub use self::builder::{BuildCache, BuildOptions, Builder, ChangedBuild, IN_TREE_REBUILD};
pub use self::error::{BuildError, Result, files_error};
pub use self::mpi::is_mpi_launcher;
pub use self::target::{BuildTarget, BuiltProgram, choose, is_named_like_a_test};

/// Frame pointers let the kernel walk past a frame too large to copy.
pub const DEBUG_FLAGS: [&str; 2] = ["-g", "-fno-omit-frame-pointer"];
