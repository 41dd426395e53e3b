//! What a named target means.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use looplens_analysis::{CONFIG_FILE, Workspace};
use looplens_project::{Builder, BuiltProgram, LooseFiles, Project, has_main};
use looplens_source::{Language, is_translation_unit};
use serde::{Deserialize, Serialize};

use super::Job;
use super::error::RunError;
use super::owner::builds_of;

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
            _ => c_project(workspace, &file),
        });
        Self { path: path.unwrap_or(file), name: None }
    }
}

/// A file that has no `main` and no build file needs the others in its folder.
fn c_project(workspace: &Workspace, file: &Path) -> Option<PathBuf> {
    match builds_of(workspace, file).first() {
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
            return Self::of_folder(job, name, builder);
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

    fn of_folder(job: &Job, name: Option<String>, builder: &mut Builder) -> Result<Self, RunError> {
        let Job { config, target: folder, .. } = job;
        let has_build = !Project::all_in(folder, None).is_empty();
        let rules = config.folder.as_ref().filter(|own| *own == folder || !has_build);
        match (rules, &config.build, &config.run) {
            (Some(own), Some(build), Some(run)) => Ok(Self::Project {
                project: Project::of_commands(own, build.clone(), run.clone()),
                name,
            }),
            (Some(own), None, Some(run)) => Ok(Self::Ready(BuiltProgram::script(run, own))),
            (Some(own), Some(_), None) => Err(RunError::NoRunCommand(own.join(CONFIG_FILE))),
            _ => {
                let project = match has_build {
                    true => one_of_the_builds(job, name.as_deref(), builder)?,
                    false => loose_project(job)?,
                };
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

/// Those that may have a program. A Rust package can have C in it, or a Makefile for its chores.
pub(super) fn builds_in(
    workspace: &Workspace,
    folder: &Path,
    system: Option<&str>,
) -> Vec<Project> {
    let mut builds = Project::all_in(folder, system);
    let is_c_program = |file: &PathBuf| is_translation_unit(file) && has_main(file);
    if builds.len() > 1
        && builds[0].compiles(Language::Rust)
        && !workspace.sources(folder).iter().any(is_c_program)
    {
        builds.truncate(1);
    }
    builds
}

/// The build of the user's choice, or of the file at hand, or else the one that has the program.
fn one_of_the_builds(
    job: &Job,
    name: Option<&str>,
    builder: &mut Builder,
) -> Result<Project, RunError> {
    let (Job { workspace, target: folder, .. }, system) = (job, job.build_system());
    let mut builds = builds_in(workspace, folder, system.as_deref());
    if let Some(file) = job.request.file.as_ref().filter(|_| builds.len() > 1)
        && let Some(own) = builds_of(workspace, &workspace.resolve(file))
            .into_iter()
            .find(|it| it.path() == folder)
    {
        return Ok(own);
    }
    match builds.len() {
        0 => Err(RunError::NoSuchBuild {
            folder: folder.clone(),
            system: system.unwrap_or_default(),
        }),
        1 => Ok(builds.remove(0)),
        _ => with_the_program(builds, name, builder),
    }
}

/// Builds of one language are taken to make the same programs, so the first that works will do.
fn with_the_program(
    builds: Vec<Project>,
    name: Option<&str>,
    builder: &mut Builder,
) -> Result<Project, RunError> {
    builder.want_program(name);
    let (mut able, mut others, mut failure) = (Vec::<Project>::new(), Vec::new(), None);
    for build in builds {
        if able.iter().any(|it| it.about().languages == build.about().languages) {
            continue;
        }
        match build.programs(builder) {
            Ok(programs) if programs.iter().any(|it| it.answers_to(name)) => able.push(build),
            Ok(programs) => others.push((programs.is_empty(), build)),
            Err(cause) if cause.is_lasting() => {
                builder.say(&format!("The build with {} failed", build.about().name));
                failure.get_or_insert(cause);
            }
            Err(cause) => return Err(cause.into()),
        }
    }
    if let [one, other, ..] = &able[..] {
        return Err(RunError::SeveralBuilds(one.about().name, other.about().name));
    }
    others.sort_by_key(|(has_none, _)| *has_none);
    match (able.pop(), failure) {
        (Some(only), _) => Ok(only),
        (None, Some(failure)) if others.iter().all(|(has_none, _)| *has_none) => {
            Err(failure.into())
        }
        // Its build will say which programs there are.
        (None, _) => Ok(others.remove(0).1),
    }
}

/// For a folder without a build file.
fn loose_project(job: &Job) -> Result<Project, RunError> {
    let Job { workspace, target: folder, .. } = job;
    match loose_files(workspace, folder, job.build_system().as_deref()) {
        LooseFiles::OneProject(project) => Ok(project),
        LooseFiles::OneProgram(files) => Ok(Project::of_sources(files)),
        LooseFiles::NoMain => Err(RunError::NothingToRun(folder.to_owned())),
        LooseFiles::Several(targets) => {
            let names = targets.iter().take(12).map(|file| workspace.display_path(file));
            Err(RunError::SeveralMains(names.collect()))
        }
    }
}

pub(super) fn loose_files(
    workspace: &Workspace,
    folder: &Path,
    system: Option<&str>,
) -> LooseFiles {
    let files = workspace.sources(folder).into_iter().filter(|it| is_compiled(it));
    LooseFiles::sort(folder, files, system)
}

pub(super) fn is_compiled(file: &Path) -> bool {
    is_translation_unit(file) || Language::of(file) == Some(Language::Rust)
}
