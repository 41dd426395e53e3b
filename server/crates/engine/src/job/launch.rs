//! Puts together the command that runs a built target.

use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::{Built, Input, quote};

use super::{JobError, RunRequest};
use crate::survey::ranks::starts_ranks;
use crate::{Config, Workspace};

pub(crate) struct Launch {
    pub command: Command,
    pub input: Input,
    /// The command as the user would know it.
    pub label: String,
    /// If the launcher starts MPI ranks: how many of the command's arguments are its own.
    pub rank_position: Option<usize>,
}

impl Launch {
    /// `place` says where one of the user's folders is for this run.
    pub fn new(
        workspace: &Workspace,
        request: &RunRequest,
        config: &Config,
        name: &str,
        mut built: Built,
        place: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<Self, JobError> {
        let own_folder = config.folder.as_deref().unwrap_or(workspace.root());
        let arguments = request.arguments(config);
        // Paths among typed arguments must mean what they did where they were typed.
        if config.run.is_none() && request.arguments.iter().any(|a| names_file(workspace, a)) {
            built.directory = None;
        }
        let directory =
            config.directory.as_ref().map(|directory| place(&own_folder.join(directory)));
        let directory = directory.or(built.directory).unwrap_or_else(|| place(workspace.root()));
        if !directory.is_dir() {
            return Err(JobError::NoDirectory(directory));
        }

        let launcher = request.launcher(config);
        let rank_position = starts_ranks(launcher, &built.executable).then(|| launcher.len() - 1);
        let mut words = launcher.iter().map(PathBuf::from).chain([built.executable]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args(built.arguments).args(arguments).current_dir(directory);
        command.envs(built.environment).envs(&config.env);
        let input = config.stdin.as_ref().map(|file| Input::File(own_folder.join(file)));
        let label = format!("{} {name} {}", quote(launcher), quote(arguments));
        Ok(Self {
            command,
            input: input.unwrap_or(request.input.clone()),
            label: label.trim().into(),
            rank_position,
        })
    }
}

/// It is a relative path that exists, alone or as an option's value.
pub(crate) fn names_file(workspace: &Workspace, argument: &str) -> bool {
    let path = Path::new(argument.rsplit('=').next().unwrap_or(argument));
    path.is_relative() && path != "" && workspace.root().join(path).exists()
}
