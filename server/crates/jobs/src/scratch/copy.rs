//! One version of the target, which can be changed, built and run any number of times. It is a view
//! of the user's files in which only what differs is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

use looplens_analysis::{Error, edited};
use looplens_host::{ConfineError, Input, View, check_room, remove_tree, run_into};
use looplens_project::{BuildError, Builder, ChangedBuild};

use super::ScratchArea;
use super::change::Variation;
use super::outcome::RunOutcome;
use crate::run::launch::{Build, Launch};
use crate::run::{Job, OnProgress, Progress, RunError};
use crate::store;

pub(crate) struct ScratchCopy<'a> {
    scratch: &'a ScratchArea<'a>,
    folder: PathBuf,
    /// The files that any of its builds has had edits in.
    edited: BTreeSet<PathBuf>,
    built: Option<Build>,
}

#[derive(Default)]
pub(crate) struct RunOptions {
    /// They take the place of the request's.
    pub arguments: Option<Vec<String>>,
    pub environment: Vec<(&'static str, OsString)>,
    /// By default the project's `timeout`.
    pub limit: Option<Duration>,
}

impl<'a> ScratchArea<'a> {
    pub fn copy(&'a self) -> Result<ScratchCopy<'a>, RunError> {
        let folder = self.new_folder()?;
        Ok(ScratchCopy { scratch: self, folder, edited: BTreeSet::new(), built: None })
    }
}

impl ScratchCopy<'_> {
    /// Takes back the change before. The build's output is shown only if it fails. The error is
    /// [`BuildError::OurFault`] if the user's own program builds.
    pub fn build(&mut self, change: &Variation, progress: OnProgress) -> Result<(), RunError> {
        let (scratch, mut log) = (self.scratch, Vec::new());
        let Err(failure) = self.build_into(change, &mut log) else { return Ok(()) };
        let is_in_doubt = matches!(failure, RunError::Build(BuildError::Failed { .. }))
            && !change.is_none()
            && !scratch.builds_unchanged.load(Ordering::Relaxed);
        if is_in_doubt {
            progress(Progress::Stage("Building the unchanged program, to see if that fails too"));
            scratch.copy()?.build(&Variation::default(), progress)?;
        }
        progress(Progress::Output(
            self.with_users_paths(&String::from_utf8_lossy(&log)).as_bytes(),
        ));
        Err(match failure {
            RunError::Build(cause) if change.is_none() => scratch.job.blame_flags(
                cause,
                &scratch.project,
                scratch.program.as_deref(),
                progress,
            ),
            RunError::Build(cause) => cause.caused_by("looplens's changes to a copy").into(),
            other => other,
        })
    }

    pub fn build_into(&mut self, change: &Variation, log: &mut Vec<u8>) -> Result<(), RunError> {
        let ScratchArea { job, view_settings, project, program, .. } = self.scratch;
        // The first build of the unchanged program also tells how the user's files are compiled.
        let is_recorded =
            change.is_none() && !self.scratch.builds_unchanged.load(Ordering::Relaxed);
        let changed = ChangedBuild {
            build_edits: is_recorded.then(BTreeMap::new),
            view: self.view_with(change)?,
            output: self.folder.join("build"),
            dependency_cache: self.dependency_cache(change),
            rustflags: change.rustflags.clone(),
        };
        fs::create_dir_all(&changed.output).map_err(store::unwritable(&changed.output))?;
        let mut options = job.build_options();
        options.cflags.extend_from_slice(&change.cflags);
        let on_output = &mut |bytes: &[u8]| log.extend(bytes);
        let mut builder =
            Builder::new(options, view_settings.clone(), job.cancel, on_output).for_change(changed);
        let program = project.build(program.as_deref(), &mut builder)?;
        tracing::info!(edited = change.files.len(), cflags = ?change.cflags, "built a changed copy");
        self.scratch.builds_unchanged.fetch_or(change.is_none(), Ordering::Relaxed);
        self.built = Some(Build { program, view: builder.into_view()? });
        if is_recorded { job.share_answer() } else { Ok(()) }
    }

    /// A changed dependency must not get into the cache that outlives the job, where it would pass
    /// for the real one.
    fn dependency_cache(&self, change: &Variation) -> PathBuf {
        let ScratchArea { trees, dependency_cache, folder, .. } = self.scratch;
        let is_own = |path: &Path| trees.iter().any(|tree| path.starts_with(tree));
        match change.files.iter().all(|file| is_own(file.source.path())) {
            true => dependency_cache.clone(),
            false => folder.path().join("dependencies"),
        }
    }

    /// The user's files with the change's edits, such that a build compiles all that has changed.
    fn view_with(&mut self, change: &Variation) -> Result<View, RunError> {
        let ScratchArea { job, view_settings, project, trees, .. } = self.scratch;
        let last = self.built.take().map(|build| build.view);
        let new_view = || {
            remove_tree(&self.folder);
            let mut view = View::for_build(view_settings, &self.folder)?;
            view.copy_if_unconfined(trees);
            Ok(view)
        };
        let mut view = project.view_for_change(last, new_view, job.workspace.root())?;
        // A file whose edit is taken back must look new too.
        for path in &self.edited {
            view.write(path, &fs::read(path).map_err(|_| Error::Changed(path.clone()))?)?;
        }
        for file in &change.files {
            let path = file.source.path();
            if fs::read(path).ok().as_deref() != Some(file.source.bytes()) {
                return Err(Error::Changed(path.to_owned()).into());
            }
            view.write(path, &edited(file)?)?;
            self.edited.insert(path.to_owned());
        }
        Ok(view)
    }

    /// A message of an unconfined build, as it would read for the user's own files.
    pub fn with_users_paths(&self, message: &str) -> String {
        message.replace(&*self.scratch.view_settings.copy_folder().to_string_lossy(), "")
    }

    fn last_build(&self) -> &Build {
        self.built.as_ref().expect("a version is built before it is run")
    }

    /// The job with a run's own arguments.
    fn job_for(&self, arguments: Option<&[String]>) -> Job<'_> {
        let job = self.scratch.job;
        job.with_words(job.launcher().to_vec(), arguments.unwrap_or(job.arguments()).to_vec())
    }

    /// The last build in a view of its own, for a job that starts it itself.
    pub fn confined_launch(&self) -> Result<Launch, RunError> {
        Launch::confined(&self.job_for(None), self.last_build())
    }

    /// The command that runs the last build, for a job that must add to it.
    pub fn launch(&self, options: &RunOptions) -> Result<Launch, RunError> {
        let mut launch =
            Launch::new(&self.job_for(options.arguments.as_deref()), self.last_build())?;
        launch.command.envs(options.environment.iter().cloned());
        Ok(launch)
    }

    /// Every run starts from the files as the build left them.
    pub fn run(&mut self, options: &RunOptions) -> Result<RunOutcome, RunError> {
        let launch = self.launch(options)?;
        self.run_launch(launch, options.limit)
    }

    /// Runs the project's test command where a run took place, with the files as that left them.
    /// Returns how the command failed, and shows the end of its output.
    pub fn test(
        &mut self,
        script: &str,
        run: &RunOutcome,
        progress: OnProgress,
    ) -> Result<Option<String>, RunError> {
        let program = self.launch(&RunOptions::default())?.command;
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(program.get_current_dir().unwrap_or(&self.folder));
        command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("LOOPLENS_PROGRAM", &self.last_build().program.executable);
        command.env("LOOPLENS_STDOUT", &run.stdout);
        let tested = self.run_after(&run.view, command, Input::None, None)?;
        Ok(tested.failure().inspect(|_| tested.show_end_of_output(progress)))
    }

    pub fn run_launch(
        &mut self,
        launch: Launch,
        limit: Option<Duration>,
    ) -> Result<RunOutcome, RunError> {
        self.run_after(&self.last_build().view, launch.command, launch.input, limit)
    }

    fn run_after(
        &self,
        before: &View,
        command: Command,
        input: Input,
        limit: Option<Duration>,
    ) -> Result<RunOutcome, RunError> {
        let Job { config, cancel, .. } = self.scratch.job;
        let folder = self.scratch.new_folder()?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| folder.join(name));
        let create = |path: &Path| File::create(path).map_err(store::unwritable(path));
        let files = [create(&stdout)?, create(&stderr)?];
        let mut view = before.for_run(&folder, config.output_limit())?;
        let time = limit.unwrap_or(config.time_limit());
        let exit =
            match view.run(command, cancel, |it, halt| run_into(it, input, files, time, halt)) {
                // A run with a limit of its own is of a changed program, which has then run away.
                Err(ConfineError::TooMuchOutput(_)) if limit.is_some() => {
                    [&stdout, &stderr].into_iter().try_for_each(|it| create(it).map(drop))?;
                    view = before.for_run(&folder, 0)?;
                    None
                }
                exit => exit?.map_err(BuildError::from)?,
            };
        tracing::info!(ended = ?exit.map(|it| (it.status.code(), it.wall)), "ran a changed copy");
        // Output that was cut short must not be compared.
        check_room(&folder).map_err(store::unwritable(&folder))?;
        let changes = view.changes();
        let (written, removed) = (changes.written, changes.removed);
        let copy = self.folder.clone();
        Ok(RunOutcome { exit, stdout, stderr, written, removed, view, folder, copy })
    }
}
