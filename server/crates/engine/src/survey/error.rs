//! Why there is no survey. Every message gives the cause and the cure.

use std::io;
use std::path::PathBuf;

use looplens_host::{BuildError, PerfDataError, ProcessError, SamplingError};
use looplens_profile::FormatError;

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    #[error("this workspace is not trusted, so no program may be started. Trust it first")]
    Untrusted,
    #[error("{} does not exist. Name an executable, a source file or a project's folder", .0.display())]
    NoSuchTarget(PathBuf),
    #[error(
        "{} is neither an executable nor a C, C++ or Rust file that can be built. Name one of \
         those or a project's folder; if it is a program, make it executable with `chmod +x`",
        .0.display()
    )]
    NotATarget(PathBuf),
    #[error(
        "there is nothing to run in {}: no Cargo.toml, CMakeLists.txt, Makefile or source file \
         with a `main`. Name an executable, or give `build` and `run` commands in looplens.toml",
        .0.display()
    )]
    NothingToRun(PathBuf),
    #[error("several files here have a `main`. Name one: {}", .0.join(", "))]
    SeveralMains(Vec<String>),
    #[error("{} has a `build` command but no `run` command. Add one that starts the program", .0.display())]
    NoRunCommand(PathBuf),
    #[error("the working folder {} does not exist. Correct `directory` in looplens.toml", .0.display())]
    NoDirectory(PathBuf),
    #[error(
        "the program {failure} before it could be sampled. Its output may say why; it may need \
         arguments (after `--`, or as `args` in looplens.toml), input or another working folder"
    )]
    FailedEarly { failure: String },
    #[error(
        "the run was too short to sample: {samples} samples from {cpu_seconds:.2} s of CPU time in \
         {wall_seconds:.2} s. Give the program a larger input, so that it computes for a second or more"
    )]
    TooShort { samples: u64, cpu_seconds: f64, wall_seconds: f64 },
    #[error("cannot use the survey in {}: {cause}. It was left as it is; {}", path.display(), match cause {
        FormatError::Newer(_) => "update looplens, or delete it to survey again",
        FormatError::Damaged(_) => "delete it to survey again",
    })]
    Stored { path: PathBuf, cause: FormatError },
    #[error("cannot write {}: {cause}. Check the permissions and the free space", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("cannot import {}: {cause}", path.display())]
    Import { path: PathBuf, cause: ImportFault },
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Sampling(#[from] SamplingError),
    #[error(transparent)]
    Workspace(#[from] crate::Error),
    #[error("cancelled")]
    Cancelled,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportFault {
    #[error("it is not a perf.data file, a gmon.out or gprof's text. Name one of those")]
    UnknownFormat,
    #[error("a gmon.out holds only addresses. Name the executable that wrote it with --program")]
    NeedsProgram,
    #[error("{} is not an ELF executable. Name the profiled program with --program", .0.display())]
    NotAProgram(PathBuf),
    #[error(
        "it is cut short, or is not from a 64-bit program. Run the program again, or import gprof's text"
    )]
    DamagedGmon,
    #[error("it holds no samples of the program. Profile a longer run, and check --program")]
    Empty,
    #[error(transparent)]
    PerfData(#[from] PerfDataError),
}

impl SurveyError {
    pub fn is_cancelled(&self) -> bool {
        matches!(
            self,
            Self::Cancelled
                | Self::Build(BuildError::Process(ProcessError::Cancelled))
                | Self::Import { cause: ImportFault::PerfData(PerfDataError::Cancelled), .. }
        )
    }
}
