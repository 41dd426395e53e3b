//! The build systems: which one owns a folder, what programs it has, how it compiles a file, how
//! to build with it, and how to add OpenMP or rayon to it.
//!
//! Each is a folder in `systems`, behind the trait in `system`. No other crate asks which one it
//! has. This crate must not know loops, verdicts or jobs.

mod asking;
mod build;
mod build_text;
mod change;
mod commands;
mod database;
mod difference;
mod files;
mod flags;
mod generated;
mod ownership;
mod package;
mod project;
mod rayon;
mod record;
mod system;
mod systems;
#[cfg(test)]
mod testing;

pub use build::{
    BuildError, BuildOptions, BuildTarget, Builder, BuiltProgram, ChangedBuild, is_mpi_launcher,
};
pub use build_text::{BuildTexts, PossibleFlags};
pub use change::{BuildChange, OpenMpRequest};
pub use commands::{BuildPart, CompileCommand, Recorded, Tellers};
pub use database::CompileDatabase;
pub use files::{CFile, FileReader, nearness};
pub use flags::{Compilation, FlagGroup, FlagOrigin, anchor_paths};
pub use ownership::{LooseFiles, build_system_named};
pub use package::{RUSTC_LLVM_FLAGS, RustPackage};
pub use project::Project;
pub use rayon::{NoRayon, RayonNeed, RayonRequest};
pub use record::{Answer, BuildIndex, BuildRecord, BuildState, CompileStep, LinkStep, Target};
pub use system::About;
pub use systems::{
    add_rayon, build_systems, has_c_build_file, has_main, is_build_output, openmp_edits,
    rust_package,
};
