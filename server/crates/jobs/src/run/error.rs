//! Why a program could not be built or run. Every message gives the cause and the cure.

use std::path::PathBuf;

use looplens_host::{ConfineError, ProcessError};
use looplens_project::{BuildError, build_systems};

use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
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
        "there is nothing to run in {}: no {} or source file with a `main`. Name an executable, or \
         give `build` and `run` commands in looplens.toml",
        .0.display(),
        usual_build_files()
    )]
    NothingToRun(PathBuf),
    #[error("there are several programs here. Name one: {}", .0.join(", "))]
    SeveralMains(Vec<String>),
    #[error(
        "both {0} and {1} build programs here. Choose with --program or --build-system, or with \
         `program` or `build-system` in looplens.toml"
    )]
    SeveralBuilds(&'static str, &'static str),
    #[error("{} has no build file of {system}. Choose another build system, or none", folder.display())]
    NoSuchBuild { folder: PathBuf, system: String },
    #[error("{} has a `build` command but no `run` command. Add one that starts the program", .0.display())]
    NoRunCommand(PathBuf),
    #[error("the working folder {} does not exist. Correct `directory` in looplens.toml", .0.display())]
    NoDirectory(PathBuf),
    #[error(
        "looplens must build {} itself to try a change in it. Name its source file or its \
         project's folder, or give a `build` command beside `run` in looplens.toml",
        .0.display()
    )]
    CannotRebuild(PathBuf),
    #[error(
        "the program {failure}. Its output may say why; it may need arguments (after `--`, or as \
         `args` in looplens.toml), input or another working folder"
    )]
    RunFailed { failure: String },
    #[error(
        "the program was stopped after {0} s. Give it a smaller input, or raise `timeout` in looplens.toml"
    )]
    TimedOut(f64),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Confine(#[from] ConfineError),
    #[error(transparent)]
    Workspace(#[from] looplens_analysis::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cancelled")]
    Cancelled,
}

fn usual_build_files() -> String {
    Vec::from_iter(build_systems().filter_map(|it| it.build_files.last().copied())).join(", ")
}

impl RunError {
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Cancelled | Self::Build(BuildError::Process(ProcessError::Cancelled)))
    }
}
