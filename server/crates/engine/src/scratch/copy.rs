//! One copy of the target, which can be changed, built and run any number of times.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use looplens_host::{
    Builder, Built, InScratch, Input, Mirror, Project, Reach, Snapshot, check_room, run_into,
};

use super::outcome::{LAST_WORDS, Outcome};
use super::{Change, OnProgress, Scratch};
use crate::job::TimeLimit;
use crate::job::launch::{Launch, names_file};
use crate::job::target::Recipe;
use crate::survey::{Store, record};
use crate::{Error, JobError, Progress, RunRequest, Survey, apply, store};

pub(crate) struct ScratchCopy<'a> {
    scratch: &'a Scratch<'a>,
    folder: PathBuf,
    mirror: Mirror,
    unchanged: Snapshot,
    /// The program's name, how to start it, and the copy as the build left it.
    built: Option<(String, Built, Snapshot)>,
}

#[derive(Default)]
pub(crate) struct RunOptions {
    /// They take the place of the request's.
    pub arguments: Option<Vec<String>>,
    pub environment: Vec<(&'static str, OsString)>,
    /// By default the project's `timeout`.
    pub limit: Option<Duration>,
}

impl<'a> Scratch<'a> {
    pub fn copy(&'a self) -> Result<ScratchCopy<'a>, JobError> {
        let folder = self.new_folder()?;
        let mut mirror = Mirror::new(folder.join("tree"));
        self.trees.iter().for_each(|tree| mirror.include(tree, Reach::Project));
        self.surroundings().iter().for_each(|place| mirror.include(place, Reach::Nearby));
        mirror.copy(self.cancel)?;
        // A makefile or a script could write through the links.
        if self.builds_elsewhere() {
            mirror.link_neighbours();
        }
        Ok(ScratchCopy {
            scratch: self,
            unchanged: Snapshot::of(&mirror),
            folder,
            mirror,
            built: None,
        })
    }

    fn builds_elsewhere(&self) -> bool {
        matches!(&self.recipe, Recipe::Project { project, .. } if !matches!(project, Project::Make(_)))
    }

    /// What the program may read or write, beyond its project.
    fn surroundings(&self) -> Vec<PathBuf> {
        let (workspace, arguments) = (self.workspace, self.request.arguments(&self.config));
        let own_folder = self.config.folder.as_deref().unwrap_or(workspace.root());
        let mut places = self.trees.clone();
        if let Recipe::Project { project: Project::Sources(files), .. } = &self.recipe {
            places.extend(files.iter().filter_map(|file| Some(file.parent()?.to_owned())));
        }
        if self.trees.is_empty() || arguments.iter().any(|it| names_file(workspace, it)) {
            places.push(workspace.root().to_owned());
        }
        places
            .extend(self.config.directory.iter().map(|it| workspace.resolve(&own_folder.join(it))));
        places.extend(arguments.iter().filter_map(|it| Some(absolute_path_in(it)?.1.to_owned())));
        places
    }
}

impl ScratchCopy<'_> {
    /// Takes back the change before. The build's output is shown only if it fails.
    pub fn build(&mut self, change: &Change, progress: OnProgress) -> Result<(), JobError> {
        let mut log = Vec::new();
        self.build_into(change, &mut log).inspect_err(|_| {
            progress(Progress::Output(
                self.with_users_paths(&String::from_utf8_lossy(&log)).as_bytes(),
            ));
        })
    }

    pub fn build_into(&mut self, change: &Change, log: &mut Vec<u8>) -> Result<(), JobError> {
        let (scratch, mirror) = (self.scratch, &self.mirror);
        self.built = None;
        self.unchanged.restore(mirror, |_| Ok(())).map_err(store::unwritable(&mirror.root))?;
        for file in &change.files {
            let path = file.source.path();
            if fs::read(path).ok().as_deref() != Some(file.source.bytes()) {
                return Err(Error::Changed(path.to_owned()).into());
            }
            mirror.write(path, &apply::edited(file)?).map_err(store::unwritable(&mirror.root))?;
        }
        // Cargo would take another copy's build, in the folder that they share, for this one's.
        if !matches!(scratch.recipe, Recipe::Project { project: Project::CMake(_), .. }) {
            mirror.touch_sources()?;
        }
        let output = self.folder.join("build");
        fs::create_dir_all(&output).map_err(store::unwritable(&output))?;
        let own_flags = scratch.cflags.iter().flat_map(|flag| self.flag_in_copy(flag));
        let root = mirror.root.display();
        let mut builder = Builder {
            output,
            cflags: own_flags
                .chain([format!("-fdebug-prefix-map={root}/=/")])
                .chain(change.cflags.clone())
                .collect(),
            arguments: scratch.config.build_args.clone(),
            launcher: scratch.request.launcher(&scratch.config).to_vec(),
            scratch: Some(InScratch {
                mirror: mirror.root.clone(),
                cargo_target: scratch.cargo_target.clone(),
                rustflags: [
                    vec![format!("--remap-path-prefix={root}=/")],
                    change.rustflags.clone(),
                ]
                .concat(),
            }),
            cancel: scratch.cancel,
            on_output: &mut |bytes| log.extend(bytes),
        };
        let (name, built) =
            scratch.recipe.moved(|path| mirror.path_of(path)).build(&mut builder)?;
        mirror.link_neighbours();
        self.built = Some((name, built, Snapshot::of(mirror)));
        Ok(())
    }

    /// A folder of headers is searched in the copy first.
    fn flag_in_copy(&self, flag: &str) -> Vec<String> {
        let (option, path) = flag.split_at(flag.find('/').unwrap_or(0));
        let moved = format!("{option}{}", self.mirror.path_of(Path::new(path)).display());
        match option {
            "-I" | "-iquote" | "-isystem" => vec![moved, flag.to_owned()],
            "" if self.mirror.holds(Path::new(path))
                && self.mirror.path_of(Path::new(path)).exists() =>
            {
                vec![moved]
            }
            _ => vec![flag.to_owned()],
        }
    }

    /// The user's path for one that debug information or a message gives.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        self.mirror.original_of(path)
    }

    /// A message about this copy, as it would read for the user's own files.
    pub fn with_users_paths(&self, message: &str) -> String {
        message.replace(&*self.mirror.root.to_string_lossy(), "")
    }

    /// The command that runs the last build, for a job that must watch it itself.
    pub fn launch(&self, options: &RunOptions) -> Result<Launch, JobError> {
        let Scratch { workspace, request, config, .. } = self.scratch;
        let (name, built, _) = self.built.as_ref().expect("a copy is built before it is run");
        let in_copy = |argument: &String| match absolute_path_in(argument) {
            Some((option, path)) if self.mirror.holds(path) => {
                format!("{option}{}", self.mirror.path_of(path).display())
            }
            _ => argument.clone(),
        };
        let arguments = options.arguments.as_deref().unwrap_or(request.arguments(config));
        let request =
            RunRequest { arguments: arguments.iter().map(in_copy).collect(), ..(*request).clone() };
        let place = |path: &Path| self.mirror.path_of(&workspace.resolve(path));
        let mut launch = Launch::new(workspace, &request, config, name, built.clone(), &place)?;
        launch.label = self.with_users_paths(&launch.label);
        launch.command.envs(options.environment.iter().cloned());
        Ok(launch)
    }

    /// Samples a run, and stores the survey. The program's output is shown only if it fails.
    pub fn survey(&mut self, progress: OnProgress) -> Result<Survey, JobError> {
        let Scratch { workspace, request, cancel, config, root, .. } = self.scratch;
        let (launch, mut output) = (self.launch(&RunOptions::default())?, Vec::new());
        let survey = TimeLimit(config.time_limit()).run(cancel, |stop| {
            record(workspace, request, Store::open(root)?, launch, stop, &mut |event| match event {
                Progress::Output(bytes) => {
                    output.drain(..output.len().saturating_sub(LAST_WORDS));
                    output.extend(bytes);
                }
                event => progress(event),
            })
        });
        let Err(JobError::FailedEarly { failure }) = survey else { return survey };
        progress(Progress::Output(&output));
        Err(JobError::RunFailed { failure })
    }

    /// Every run starts from the files as the build left them.
    pub fn run(&mut self, options: &RunOptions) -> Result<Outcome, JobError> {
        let launch = self.launch(options)?;
        self.run_launch(launch, options.limit)
    }

    /// Runs the project's test command where a run took place, with the files that it wrote.
    /// Returns how the command failed, and shows its last words.
    pub fn test(
        &mut self,
        script: &str,
        run: &Outcome,
        progress: OnProgress,
    ) -> Result<Option<String>, JobError> {
        for (path, kept) in &run.written {
            let put_back = fs::read(kept).and_then(|bytes| self.mirror.write(path, &bytes));
            put_back.map_err(store::unwritable(&self.mirror.root))?;
        }
        let program = self.launch(&RunOptions::default())?.command;
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(program.get_current_dir().unwrap_or(&self.folder));
        command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let executable =
            self.built.iter().map(|(_, built, _)| ("LOOPLENS_PROGRAM", &built.executable));
        command.envs(executable).env("LOOPLENS_STDOUT", &run.stdout);
        let tested = self.run_launch(
            Launch { command, input: Input::None, label: String::new(), rank_position: None },
            None,
        )?;
        Ok(tested.failure().inspect(|_| tested.show_last_words(progress)))
    }

    pub fn run_launch(
        &mut self,
        mut launch: Launch,
        limit: Option<Duration>,
    ) -> Result<Outcome, JobError> {
        let folder = self.scratch.new_folder()?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| folder.join(name));
        let create = |path: &Path| File::create(path).map_err(store::unwritable(path));
        let files = [create(&stdout)?, create(&stderr)?];
        let limit = limit.unwrap_or(self.scratch.config.time_limit());
        let exit = run_into(&mut launch.command, launch.input, files, limit, self.scratch.cancel);
        let exit = exit.map_err(looplens_host::BuildError::from)?;
        // Output that was cut short must not be compared.
        check_room(&folder).map_err(store::unwritable(&folder))?;

        let mut written = Vec::new();
        let (mirror, (_, _, snapshot)) =
            (&self.mirror, self.built.as_mut().expect("it has just run"));
        let keep = |path: &Path| {
            let kept = folder.join(written.len().to_string());
            match path.symlink_metadata()? {
                own if own.is_file() && own.nlink() == 1 => fs::rename(path, &kept)?,
                _ => drop(fs::copy(path, &kept)?),
            }
            written.push((mirror.original_of(path), kept));
            Ok(())
        };
        snapshot.restore(mirror, keep).map_err(store::unwritable(&folder))?;
        written.reverse();
        let removed = Vec::new();
        Ok(Outcome { exit, stdout, stderr, written, removed, folder, copy: self.folder.clone() })
    }
}

/// `/data/in` or `--out=/data/out`, in a folder that exists and holds ordinary files.
fn absolute_path_in(argument: &str) -> Option<(&str, &Path)> {
    let (option, path) = argument.split_at(argument.find('/')?);
    let folder =
        Path::new(path).parent().filter(|folder| folder.parent().is_some() && folder.is_dir())?;
    let is_special = ["/dev", "/proc", "/sys"].iter().any(|top| folder.starts_with(top));
    ((option.is_empty() || option.ends_with('=')) && !is_special)
        .then_some((option, Path::new(path)))
}
