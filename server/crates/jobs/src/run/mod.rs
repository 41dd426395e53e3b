//! What all jobs that build and run a program share: the request, its target, and progress.

mod error;
pub(crate) mod exit;
pub(crate) mod launch;
pub(crate) mod target;
mod time_limit;
mod turn;

use std::path::PathBuf;

use looplens_analysis::{Config, Trust, Workspace};
use looplens_host::Input;

pub(crate) use self::error::RunError;
pub use self::target::{Target, TargetChoice, find_targets};
pub(crate) use self::time_limit::TimeLimit;
pub(crate) use self::turn::Turn;

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    pub target: Target,
    /// The folder that gets `.looplens/`. By default a folder itself, and for a file the workspace.
    pub root: Option<PathBuf>,
    /// They take the place of those in looplens.toml.
    pub arguments: Vec<String>,
    /// A command that starts the program, such as `mpirun -n 4`, in place of that in looplens.toml.
    pub launcher: Vec<String>,
    /// Unless looplens.toml names a file.
    pub input: Input,
    /// The user's word that builds and runs may go ahead without confinement.
    pub is_unconfined: bool,
}

impl RunRequest {
    /// The target's whole path, and the folder that gets `.looplens/`, if programs may be started.
    pub(crate) fn locate(&self, workspace: &Workspace) -> Result<(PathBuf, PathBuf), RunError> {
        if workspace.settings().trust == Trust::Untrusted {
            return Err(RunError::Untrusted);
        }
        let path = workspace.resolve(&self.target.path);
        if !path.exists() {
            return Err(RunError::NoSuchTarget(self.target.path.clone()));
        }
        let default_root = if path.is_dir() { &path } else { workspace.root() };
        let root = workspace.resolve(self.root.as_deref().unwrap_or(default_root));
        Ok((path, root))
    }

    pub(crate) fn launcher<'a>(&'a self, config: &'a Config) -> &'a [String] {
        if self.launcher.is_empty() { &config.launcher } else { &self.launcher }
    }

    pub(crate) fn arguments<'a>(&'a self, config: &'a Config) -> &'a [String] {
        if self.arguments.is_empty() { &config.args } else { &self.arguments }
    }
}

pub enum Progress<'a> {
    Stage(&'a str),
    Sampling {
        seconds: f64,
        samples: u64,
    },
    /// The build's, then the program's.
    Output(&'a [u8]),
}

pub type OnProgress<'a> = &'a mut dyn FnMut(Progress);
