//! Puts together the command that runs a built target.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_analysis::Workspace;
use looplens_host::{Cancel, Input, Temporary, View, quote};
use looplens_project::{BuiltProgram, build_systems, is_mpi_launcher};

use super::Job;
use super::error::RunError;
use crate::store;

/// A target that has been built.
pub(crate) struct Build {
    pub program: BuiltProgram,
    /// The user's files, with what the build wrote among them.
    pub view: View,
}

pub(crate) struct Launch {
    pub command: Command,
    pub input: Input,
    /// The command as the user would know it.
    pub label: String,
    /// If the launcher starts MPI ranks: how many of the command's arguments are its own.
    pub rank_position: Option<usize>,
    /// Not even a plain run may change what is in this folder.
    spared: Option<PathBuf>,
    /// What [`Self::start`] runs it in, with the folder that takes its writes.
    view: Option<(View, Temporary)>,
}

impl Launch {
    pub fn new(job: &Job, Build { program, view }: &Build) -> Result<Self, RunError> {
        let Job { workspace, request, config, .. } = job;
        let mut built = program.clone();
        let own_folder = config.folder.as_deref().unwrap_or(workspace.root());
        let arguments = job.arguments();
        // Paths among typed arguments must mean what they did where they were typed.
        if config.run.is_none() && request.arguments.iter().any(|a| names_file(workspace, a)) {
            built.directory = None;
        }
        let chosen = config.directory.as_ref().map(|directory| own_folder.join(directory));
        let spared = built.directory.clone().filter(|_| built.spares_directory && chosen.is_none());
        let directory = chosen.or(built.directory).unwrap_or_else(|| workspace.root().to_owned());
        if !view.locate(&directory).is_some_and(|real| real.is_dir()) {
            return Err(RunError::NoDirectory(directory));
        }

        let launcher = job.launcher();
        let rank_position = starts_ranks(launcher, &built.executable).then(|| launcher.len() - 1);
        let mut words = launcher.iter().map(PathBuf::from).chain([built.executable]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command
            .args(words)
            .args(built.arguments)
            .args(arguments)
            .current_dir(&directory)
            .env("PWD", directory);
        command.envs(built.environment).envs(&config.env);
        let input = config.stdin.as_ref().map(|file| Input::File(own_folder.join(file)));
        let label = format!("{} {} {}", quote(launcher), built.label, quote(arguments));
        Ok(Self {
            command,
            input: input.unwrap_or(request.input.clone()),
            label: label.trim().into(),
            rank_position,
            spared,
            view: None,
        })
    }

    /// For a run whose writes are thrown away.
    pub fn confined(job: &Job, build: &Build) -> Result<Self, RunError> {
        let (launch, folder) = (Self::new(job, build)?, folder_for_writes(&job.root)?);
        let view = build.view.for_run(folder.path(), job.config.output_limit())?;
        Ok(Self { view: Some((view, folder)), ..launch })
    }

    /// For a run as the user would make it. It needs a view only to find what the build has
    /// written among the user's files.
    pub fn plain(job: &Job, build: &Build) -> Result<Self, RunError> {
        let (launch, changes) = (Self::new(job, build)?, build.view.changes());
        let is_lock = |(path, _): &(PathBuf, PathBuf)| {
            build_systems().filter_map(|it| it.lock_file).any(|name| path.ends_with(name))
        };
        if changes.written.iter().all(is_lock) && !changes.has_new_folder {
            return Ok(launch);
        }
        let folder = folder_for_writes(&job.root)?;
        let view = build.view.for_plain_run(folder.path(), launch.spared.as_deref())?;
        Ok(Self { view: Some((view, folder)), ..launch })
    }

    /// `run` must run the command to its end, or until the flag that it is given is set.
    pub fn start<T>(
        self,
        cancel: &Cancel,
        run: impl FnOnce(&mut Command, Input, &Cancel) -> T,
    ) -> Result<T, RunError> {
        let Self { mut command, input, view, .. } = self;
        match view {
            Some((mut view, _folder)) => {
                Ok(view.run(command, cancel, |it, halt| run(it, input, halt))?)
            }
            None => Ok(run(&mut command, input, cancel)),
        }
    }
}

fn folder_for_writes(root: &Path) -> Result<Temporary, RunError> {
    let own = store::create_folder(root)?;
    let folder = own.canonicalize().and_then(|own| Temporary::folder_in(&own));
    Ok(folder.map_err(store::unwritable(&own))?)
}

/// It is a relative path that exists, alone or as an option's value.
fn names_file(workspace: &Workspace, argument: &str) -> bool {
    let path = Path::new(argument.rsplit('=').next().unwrap_or(argument));
    path.is_relative() && path != "" && workspace.root().join(path).exists()
}

/// The launcher starts MPI ranks: its name says so, or the program calls MPI.
fn starts_ranks(launcher: &[String], executable: &Path) -> bool {
    let calls_mpi = || {
        let bytes = fs::read(executable).unwrap_or_default();
        bytes.windows(9).any(|word| matches!(word, b"MPI_Init\0" | b"MPI_Init_"))
    };
    !launcher.is_empty() && (is_mpi_launcher(launcher) || calls_mpi())
}
