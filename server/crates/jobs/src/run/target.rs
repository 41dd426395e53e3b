//! What a named target means, and building it as it is.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use looplens_analysis::{CONFIG_FILE, Config, Workspace};
use looplens_host::ViewSettings;
use looplens_project::{
    BuildOptions, Builder, BuiltProgram, LooseFiles, Project, anchor_paths, has_main,
};
use looplens_source::{Language, is_translation_unit};
use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::launch::Build;
use super::{Job, OnProgress, Progress};
use crate::store;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunTarget {
    /// An executable, a source file or a project's folder.
    pub path: PathBuf,
    /// Which of a project's programs.
    #[serde(default)]
    pub name: Option<String>,
}

/// How a target is made.
pub(crate) enum Recipe {
    /// An executable, or a `run` command that has no `build` command.
    Ready(BuiltProgram),
    Project {
        project: Project,
        name: Option<String>,
    },
}

impl RunTarget {
    /// The project that owns a file, or else the file alone.
    pub fn owning(workspace: &Workspace, file: &Path) -> Self {
        let file = workspace.resolve(file);
        let config = workspace.config(&file).unwrap_or_default();
        let by_commands = config.folder.filter(|_| config.run.is_some());
        let path = by_commands.or_else(|| match Language::of(&file) {
            // It leads to its own program, which only a job can ask the build system for.
            Some(Language::Rust) => None,
            _ => c_project(&file),
        });
        Self { path: path.unwrap_or(file), name: None }
    }
}

/// A file that has no `main` and no build file needs the others in its folder.
fn c_project(file: &Path) -> Option<PathBuf> {
    match Project::owning(file) {
        Some(project) => Some(project.path().to_owned()),
        None => file.parent().filter(|_| !has_main(file)).map(Path::to_owned),
    }
}

impl Recipe {
    pub fn of(job: &Job, builder: &mut Builder) -> Result<Self, RunError> {
        let (Job { workspace, config, .. }, target) = (job, &job.request.target);
        let path = job.target.clone();
        let name = target.name.clone().or(config.program.clone());
        if path.is_dir() {
            return Self::of_folder(job, name);
        }
        if Language::of(&path) == Some(Language::Rust)
            && let Some(recipe) = Self::of_rust_file(&path, builder)?
        {
            return Ok(recipe);
        }
        if is_compiled(&path) {
            Ok(Self::Project { project: Project::of_sources(vec![path]), name: None })
        } else if fs::metadata(&path).is_ok_and(|file| file.permissions().mode() & 0o111 != 0) {
            // A program may go by the name of the link to it.
            let executable = workspace.root().join(&target.path);
            let name = executable.file_name().unwrap_or_default().to_string_lossy();
            Ok(Self::Ready(BuiltProgram::named(&name, executable.clone())))
        } else {
            Err(RunError::NotATarget(target.path.clone()))
        }
    }

    fn of_folder(job: &Job, name: Option<String>) -> Result<Self, RunError> {
        let Job { workspace, config, target: folder, .. } = job;
        let project = Project::in_folder(folder);
        let rules = config.folder.as_ref().filter(|own| *own == folder || project.is_none());
        match (rules, &config.build, &config.run) {
            (Some(own), Some(build), Some(run)) => Ok(Self::Project {
                project: Project::of_commands(own, build.clone(), run.clone()),
                name,
            }),
            (Some(own), None, Some(run)) => Ok(Self::Ready(BuiltProgram::script(run, own))),
            (Some(own), Some(_), None) => Err(RunError::NoRunCommand(own.join(CONFIG_FILE))),
            _ => {
                let project = project.map_or_else(|| loose_project(workspace, folder), Ok)?;
                Ok(Self::Project { project, name })
            }
        }
    }

    /// The program whose first file this is or, for a module, its package.
    fn of_rust_file(file: &Path, builder: &mut Builder) -> Result<Option<Self>, RunError> {
        let Some(project) = Project::owning(file) else { return Ok(None) };
        let programs = project.programs(builder)?;
        let name = programs.into_iter().find(|p| p.source.as_deref() == Some(file)).map(|p| p.name);
        Ok((name.is_some() || !has_main(file)).then_some(Self::Project { project, name }))
    }
}

/// For a folder without a build file.
fn loose_project(workspace: &Workspace, folder: &Path) -> Result<Project, RunError> {
    match loose_files(workspace, folder) {
        LooseFiles::OneProject(project) => Ok(project),
        LooseFiles::OneProgram(files) => Ok(Project::of_sources(files)),
        LooseFiles::NoMain => Err(RunError::NothingToRun(folder.to_owned())),
        LooseFiles::Several(targets) => {
            let names = targets.iter().take(12).map(|file| workspace.display_path(file));
            Err(RunError::SeveralMains(names.collect()))
        }
    }
}

pub(super) fn loose_files(workspace: &Workspace, folder: &Path) -> LooseFiles {
    LooseFiles::sort(folder, workspace.sources(folder).into_iter().filter(|it| is_compiled(it)))
}

pub(super) fn is_compiled(file: &Path) -> bool {
    is_translation_unit(file) || Language::of(file) == Some(Language::Rust)
}

/// `root` is the folder that has `.looplens/`.
pub(super) fn view_settings(root: &Path, is_unconfined: bool) -> Result<ViewSettings, RunError> {
    let own = store::create_folder(root)?;
    Ok(ViewSettings { own: own.canonicalize().map_err(store::unwritable(&own))?, is_unconfined })
}

pub(super) fn build_options(
    workspace: &Workspace,
    config: &Config,
    launcher: &[String],
) -> BuildOptions {
    let folder = config.folder.as_deref().unwrap_or(workspace.root());
    let mut cflags = anchor_paths(&config.cflags, folder);
    cflags.extend(anchor_paths(&workspace.settings().cflags, workspace.root()));
    let (arguments, config_files) = (config.build_args.clone(), vec![folder.join(CONFIG_FILE)]);
    BuildOptions { cflags, arguments, launcher: launcher.to_vec(), config_files }
}

impl Job<'_> {
    pub(crate) fn view_settings(&self) -> Result<ViewSettings, RunError> {
        view_settings(&self.root, self.request.is_unconfined)
    }

    pub(crate) fn build_options(&self) -> BuildOptions {
        build_options(self.workspace, &self.config, self.launcher())
    }

    /// Builds the target as it is.
    pub(crate) fn build(&self, progress: OnProgress) -> Result<Build, RunError> {
        let (settings, started) = (self.view_settings()?, Instant::now());
        let on_output = &mut |bytes: &[u8]| progress(Progress::Output(bytes));
        let mut builder = Builder::new(self.build_options(), settings, self.cancel, on_output);
        let program = match Recipe::of(self, &mut builder)? {
            Recipe::Ready(program) => program,
            Recipe::Project { project, name } => project.build(name.as_deref(), &mut builder)?,
        };
        tracing::info!(program = ?program.executable, took = ?started.elapsed(), "built the target");
        Ok(Build { program, view: builder.into_view()? })
    }
}
