//! What there is to run in a folder, and what a named target means.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use looplens_analysis::{CONFIG_FILE, Config, Workspace, is_source, walk};
use looplens_host::{Cancel, ProcessError, ViewSettings};
use looplens_project::{
    BuildError, BuildOptions, Builder, BuiltProgram, LooseFiles, Project, anchor_paths, has_main,
};
use looplens_source::{Language, is_translation_unit};
use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::launch::Build;
use super::turn::Turn;
use super::{OnProgress, Progress, RunRequest};
use crate::store;

/// How far below a folder that is no project [`find_targets`] looks for projects.
const PROJECT_DEPTH: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// An executable, a source file or a project's folder.
    pub path: PathBuf,
    /// Which of a project's programs.
    #[serde(default)]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TargetChoice {
    pub target: Target,
    pub label: String,
    pub detail: String,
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

impl Target {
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
    pub fn of(
        workspace: &Workspace,
        target: &Target,
        config: &Config,
        builder: &mut Builder,
    ) -> Result<Self, RunError> {
        let path = workspace.resolve(&target.path);
        let name = target.name.clone().or(config.program.clone());
        if path.is_dir() {
            return Self::of_folder(workspace, path, name, config);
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

    fn of_folder(
        workspace: &Workspace,
        folder: PathBuf,
        name: Option<String>,
        config: &Config,
    ) -> Result<Self, RunError> {
        let project = Project::in_folder(&folder);
        let rules = config.folder.as_ref().filter(|own| **own == folder || project.is_none());
        match (rules, &config.build, &config.run) {
            (Some(own), Some(build), Some(run)) => Ok(Self::Project {
                project: Project::of_commands(own, build.clone(), run.clone()),
                name,
            }),
            (Some(own), None, Some(run)) => Ok(Self::Ready(BuiltProgram::script(run, own))),
            (Some(own), Some(_), None) => Err(RunError::NoRunCommand(own.join(CONFIG_FILE))),
            _ => {
                let project = project.map_or_else(|| loose_project(workspace, &folder), Ok)?;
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

fn loose_files(workspace: &Workspace, folder: &Path) -> LooseFiles {
    LooseFiles::sort(folder, workspace.sources(folder).into_iter().filter(|it| is_compiled(it)))
}

fn is_compiled(file: &Path) -> bool {
    is_translation_unit(file) || Language::of(file) == Some(Language::Rust)
}

/// The programs of the project in a folder. In a folder that is no project: the projects under it
/// and the files with a `main`. This starts build tools, so the folder must be trusted.
pub fn find_targets(folder: &Path, cancel: &Cancel) -> Result<Vec<TargetChoice>, RunError> {
    let workspace = Workspace::new(folder, Default::default());
    let (mut choices, mut projects) = (Vec::new(), Vec::<PathBuf>::new());
    let mut entries: Vec<_> = walk(workspace.root()).collect();
    entries.sort_by_key(|entry| entry.depth());
    for entry in entries {
        let path = entry.path();
        if projects.iter().any(|project| path.starts_with(project)) {
            continue;
        }
        if entry.file_type().is_dir() && entry.depth() <= PROJECT_DEPTH {
            let found = programs_in(&workspace, path, cancel)?;
            projects.extend((!found.is_empty()).then(|| path.to_owned()));
            choices.extend(found);
        } else if is_source(&entry) && is_compiled(path) && has_main(path) {
            choices.push(choice(path, None, workspace.display_path(path), "source file"));
        }
    }
    // A program in several files is built from its folder.
    if let [only] = &mut choices[..]
        && projects.is_empty()
        && matches!(loose_files(&workspace, workspace.root()), LooseFiles::OneProgram(all) if all.len() > 1)
    {
        *only = choice(workspace.root(), None, only.label.clone(), "with the folder's other files");
    }
    Ok(choices)
}

fn programs_in(
    workspace: &Workspace,
    folder: &Path,
    cancel: &Cancel,
) -> Result<Vec<TargetChoice>, RunError> {
    let config = workspace.config(folder)?;
    if let Some(run) = config.run.clone().filter(|_| config.folder.as_deref() == Some(folder)) {
        return Ok(vec![choice(folder, None, run, CONFIG_FILE)]);
    }
    let Some(project) = Project::in_folder(folder) else { return Ok(Vec::new()) };
    let place = folder.file_name().unwrap_or_default().to_string_lossy();
    let whole = || vec![choice(folder, config.program.clone(), place.to_string(), "project")];
    // A build takes long, and a folder may hold many projects.
    let must_build = !project.about().lists_without_building;
    if config.program.is_some() || must_build && folder != workspace.root() {
        return Ok(whole());
    }
    // Nor can there be one while a job is using the last.
    let turn = if must_build { Turn::if_free(workspace.root())? } else { None };
    if must_build && turn.is_none() {
        return Ok(whole());
    }
    let on_output = &mut |_: &[u8]| {};
    let options = build_options(workspace, &config, &config.launcher);
    let settings = view_settings(workspace.root(), false)?;
    let mut programs =
        match project.programs(&mut Builder::new(options, settings, cancel, on_output)) {
            Ok(programs) => programs,
            Err(BuildError::Process(ProcessError::Cancelled)) => return Err(RunError::Cancelled),
            // The survey will show why, with the tool's output.
            Err(_) => return Ok(whole()),
        };
    programs.sort_by_key(|program| !program.is_default);
    let detail = |kind: &str| format!("{kind} in {place}");
    Ok(programs
        .into_iter()
        .map(|p| choice(folder, Some(p.name.clone()), p.name, &detail(p.kind)))
        .collect())
}

fn choice(path: &Path, name: Option<String>, label: String, detail: &str) -> TargetChoice {
    TargetChoice { target: Target { path: path.to_owned(), name }, label, detail: detail.into() }
}

/// `root` is the folder that has `.looplens/`.
pub(crate) fn view_settings(root: &Path, is_unconfined: bool) -> Result<ViewSettings, RunError> {
    let own = store::create_folder(root)?;
    Ok(ViewSettings { own: own.canonicalize().map_err(store::unwritable(&own))?, is_unconfined })
}

pub(crate) fn build_options(
    workspace: &Workspace,
    config: &Config,
    launcher: &[String],
) -> BuildOptions {
    let folder = config.folder.as_deref().unwrap_or(workspace.root());
    let mut cflags = anchor_paths(&config.cflags, folder);
    cflags.extend(anchor_paths(&workspace.settings().cflags, workspace.root()));
    BuildOptions { cflags, arguments: config.build_args.clone(), launcher: launcher.to_vec() }
}

/// Builds the request's target as it is.
pub(crate) fn build(
    workspace: &Workspace,
    request: &RunRequest,
    config: &Config,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<Build, RunError> {
    let settings = view_settings(&request.locate(workspace)?.1, request.is_unconfined)?;
    let options = build_options(workspace, config, request.launcher(config));
    let on_output = &mut |bytes: &[u8]| progress(Progress::Output(bytes));
    let mut builder = Builder::new(options, settings, cancel, on_output);
    let program = match Recipe::of(workspace, &request.target, config, &mut builder)? {
        Recipe::Ready(program) => program,
        Recipe::Project { project, name } => project.build(name.as_deref(), &mut builder)?,
    };
    Ok(Build { program, view: builder.into_view()? })
}
