//! Why a job that builds or runs a program gave no result. Every message gives the cause and the cure.

use std::io;
use std::path::PathBuf;

use looplens_host::{BuildError, ConfineError, PerfDataError, ProcessError, SamplingError};
use looplens_profile::FormatError;

#[derive(Debug, thiserror::Error)]
pub enum JobError {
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
    #[error("there are several programs here. Name one: {}", .0.join(", "))]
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
    #[error(
        "looplens must build {} itself to try a change in it. Name its source file or its \
         project's folder, or give a `build` command beside `run` in looplens.toml",
        .0.display()
    )]
    CannotRebuild(PathBuf),
    #[error("{} has changes that are not saved, and the build reads the saved file. Save it", .0.display())]
    Unsaved(PathBuf),
    #[error(
        "the program {failure}. Its output may say why; it may need arguments (after `--`, or as \
         `args` in looplens.toml), input or another working folder"
    )]
    RunFailed { failure: String },
    #[error(
        "the program was stopped after {0} s. Give it a smaller input, or raise `timeout` in looplens.toml"
    )]
    TimedOut(f64),
    #[error(
        "the `test` command {failure} on the unchanged program, so it cannot judge a fix. Mend it in looplens.toml"
    )]
    TestFails { failure: String },
    #[error(
        "no rank left a file in {}. Every node must see that folder and looplens under the same \
         paths, and the launcher must wait for the job, as `sbatch --wait` does",
        .0.display()
    )]
    NoRanks(PathBuf),
    #[error("no rank's file can be used. {0} Survey again with this version of looplens")]
    UnreadableRanks(String),
    #[error("cannot write {}: {cause}. Check the permissions and the free space", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("cannot import {}: {cause}", path.display())]
    Import { path: PathBuf, cause: ImportFault },
    #[error(transparent)]
    Scale(#[from] crate::scaling::ScaleFault),
    #[error(transparent)]
    Check(#[from] crate::check::CheckError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Confine(#[from] ConfineError),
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
    #[error("it holds no rank's file. Name the folder that `looplens rank --output` wrote")]
    NoRanks,
    #[error(
        "a gmon.out holds only addresses. Name the executable that wrote it (--program, on the command line)"
    )]
    NeedsProgram,
    #[error("{} is not an ELF executable. Name the program that was profiled", .0.display())]
    NotAProgram(PathBuf),
    #[error(
        "it is cut short, or is not from a 64-bit program. Run the program again, or import gprof's text"
    )]
    DamagedGmon,
    #[error(
        "it holds no samples of the program. Profile a longer run, and check that the right executable was named"
    )]
    Empty,
    #[error(transparent)]
    PerfData(#[from] PerfDataError),
}

impl JobError {
    pub fn is_cancelled(&self) -> bool {
        matches!(
            self,
            Self::Cancelled
                | Self::Build(BuildError::Process(ProcessError::Cancelled))
                | Self::Import { cause: ImportFault::PerfData(PerfDataError::Cancelled), .. }
        )
    }
}
