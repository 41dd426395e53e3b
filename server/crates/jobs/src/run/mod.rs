//! What all jobs that build and run a program share: the [`Job`] itself, its target, and progress.

mod building;
mod discovery;
mod error;
pub(crate) mod exit;
pub(crate) mod launch;
mod lock;
pub(crate) mod owner;
mod target;

use std::path::PathBuf;

use looplens_analysis::{Config, Trust, Workspace};
use looplens_host::{Cancel, Input};
pub use looplens_project::build_system_named;

pub(crate) use self::building::Texts;
pub use self::discovery::{TargetChoice, find_targets};
pub use self::error::RunError;
pub(crate) use self::lock::JobLock;
pub(crate) use self::target::Recipe;
pub use self::target::RunTarget;

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    pub target: RunTarget,
    /// The file that the job is about. Where the target has several builds, it gets that file's.
    pub file: Option<PathBuf>,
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

/// A request that may go ahead, with the files and the configuration that it is to use.
#[derive(Clone)]
pub struct Job<'a> {
    /// It must see the files as they are saved.
    pub workspace: &'a Workspace,
    pub(crate) request: RunRequest,
    pub(crate) cancel: &'a Cancel,
    /// The whole path of the request's target.
    pub(crate) target: PathBuf,
    /// The folder that gets `.looplens/`.
    pub(crate) root: PathBuf,
    pub(crate) config: Config,
}

impl<'a> Job<'a> {
    pub fn new(
        workspace: &'a Workspace,
        request: RunRequest,
        cancel: &'a Cancel,
    ) -> Result<Self, RunError> {
        if workspace.settings().trust == Trust::Untrusted {
            return Err(RunError::Untrusted);
        }
        let target = workspace.resolve(&request.target.path);
        if !target.exists() {
            return Err(RunError::NoSuchTarget(request.target.path));
        }
        let default_root = if target.is_dir() { &target } else { workspace.root() };
        let root = workspace.resolve(request.root.as_deref().unwrap_or(default_root));
        let config = workspace.config(&target)?;
        tracing::info!(?target, ?root, config = ?config.folder, "starting a job");
        Ok(Self { workspace, request, cancel, target, root, config })
    }

    /// The build system that the user has chosen.
    pub(crate) fn build_system(&self) -> Option<String> {
        owner::chosen_system(self.workspace, &self.config)
    }

    pub(crate) fn launcher(&self) -> &[String] {
        if self.request.launcher.is_empty() {
            &self.config.launcher
        } else {
            &self.request.launcher
        }
    }

    pub(crate) fn arguments(&self) -> &[String] {
        if self.request.arguments.is_empty() { &self.config.args } else { &self.request.arguments }
    }

    /// Stops a sampled run that takes too long, whether or not it shows any sign of life.
    /// The flag that `work` is given is set at the limit, or when the job is cancelled.
    pub(crate) fn within_time_limit<T, E: From<RunError>>(
        &self,
        work: impl FnOnce(&Cancel) -> Result<T, E>,
    ) -> Result<T, E> {
        let limit = self.config.time_limit();
        let stop = &self.cancel.child_with_limit(limit);
        match work(stop) {
            _ if self.cancel.is_cancelled() => Err(RunError::Cancelled.into()),
            _ if stop.is_cancelled() => Err(RunError::TimedOut(limit.as_secs_f64()).into()),
            result => result,
        }
    }

    /// The same job with another command line.
    pub(crate) fn with_words(&self, launcher: Vec<String>, arguments: Vec<String>) -> Self {
        Self { request: RunRequest { launcher, arguments, ..self.request.clone() }, ..self.clone() }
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
