//! What there is to run in a folder, and what a named target means.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use looplens_analysis::{CONFIG_FILE, Config, Workspace, is_source, walk};
use looplens_host::{Bounds, BuildError, Builder, Built, Cancel, ProcessError, Project, quote};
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
    Executable(PathBuf),
    Project {
        project: Project,
        name: Option<String>,
    },
    /// From looplens.toml.
    Commands {
        build: Option<String>,
        run: String,
        folder: PathBuf,
    },
}

impl Target {
    /// The project that owns a file, or else the file alone.
    pub fn owning(workspace: &Workspace, file: &Path) -> Self {
        let file = workspace.resolve(file);
        let config = workspace.config(&file).unwrap_or_default();
        let by_commands = config.folder.filter(|_| config.run.is_some());
        // A Rust file leads to its own Cargo program.
        let is_rust = Language::of(&file) == Some(Language::Rust);
        let path = by_commands.or_else(|| c_project(&file).filter(|_| !is_rust));
        Self { path: path.unwrap_or(file), name: None }
    }
}

/// The nearest folder with a build file, or the top of the CMake project that it is part of.
/// A file that has no `main` and no build file needs the others in its folder.
fn c_project(file: &Path) -> Option<PathBuf> {
    let folders = file.ancestors().skip(1);
    let mut projects =
        folders.filter_map(Project::in_folder).filter(|it| !matches!(it, Project::Cargo(_)));
    match projects.next() {
        Some(Project::CMake(nearest)) => Some(projects.fold(nearest, |inner, outer| {
            match outer {
                Project::CMake(outer)
                    if !fs::read_to_string(inner.join("CMakeLists.txt"))
                        .is_ok_and(|text| text.to_lowercase().contains("project(")) =>
                {
                    outer
                }
                _ => inner,
            }
        })),
        Some(Project::Make(folder)) => Some(folder),
        _ => file.parent().filter(|_| !has_main(file)).map(Path::to_owned),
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
            && let Some(recipe) = Self::of_cargo_source(&path, builder)?
        {
            return Ok(recipe);
        }
        if is_compiled(&path) {
            Ok(Self::Project { project: Project::Sources(vec![path]), name: None })
        } else if fs::metadata(&path).is_ok_and(|file| file.permissions().mode() & 0o111 != 0) {
            // A program may go by the name of the link to it.
            Ok(Self::Executable(workspace.root().join(&target.path)))
        } else {
            Err(RunError::NotATarget(target.path.clone()))
        }
    }

    pub fn build(&self, mut builder: Builder) -> Result<Build, RunError> {
        let (name, program) = match self {
            Self::Executable(executable) => {
                let name = executable.file_name().unwrap_or_default().to_string_lossy();
                (quote(&[name]), Built { executable: executable.clone(), ..Built::default() })
            }
            Self::Project { project, name } => {
                let (program, built) = builder.build(project, name.as_deref())?;
                (quote(&[program.name]), built)
            }
            Self::Commands { build, run, folder } => {
                build.iter().try_for_each(|script| builder.run_script(script, folder))?;
                (run.clone(), Built::script(run, folder))
            }
        };
        Ok(Build { name, program, view: builder.into_view()? })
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
            (Some(own), build, Some(run)) => {
                Ok(Self::Commands { build: build.clone(), run: run.clone(), folder: own.clone() })
            }
            (Some(own), Some(_), None) => Err(RunError::NoRunCommand(own.join(CONFIG_FILE))),
            _ => {
                let project = project.map_or_else(|| loose_sources(workspace, &folder), Ok)?;
                Ok(Self::Project { project, name })
            }
        }
    }

    /// The Cargo program whose first file this is or, for a module, its package.
    fn of_cargo_source(file: &Path, builder: &mut Builder) -> Result<Option<Self>, RunError> {
        let Some(folder) = file.ancestors().find(|f| f.join("Cargo.toml").is_file()) else {
            return Ok(None);
        };
        let project = Project::Cargo(folder.to_owned());
        let programs = builder.programs(&project)?;
        let name = programs.into_iter().find(|p| p.source.as_deref() == Some(file)).map(|p| p.name);
        Ok((name.is_some() || !has_main(file)).then_some(Self::Project { project, name }))
    }
}

/// A folder without a build file: the one project below it, or else its one file with a `main` and
/// the C and C++ files with none.
fn loose_sources(workspace: &Workspace, folder: &Path) -> Result<Project, RunError> {
    let files = workspace.sources(folder).into_iter().filter(|file| is_compiled(file));
    let (mut mains, others): (Vec<_>, Vec<_>) = files.partition(|file| has_main(file));
    let is_rust = |file: &Path| Language::of(file) == Some(Language::Rust);
    let owner = |main: &PathBuf| {
        let mut below = main.ancestors().skip(1).take_while(|it| *it != folder);
        below.find_map(|it| Some((it.to_owned(), Project::in_folder(it)?)))
    };
    let mut targets: Vec<_> =
        mains.iter().map(|it| owner(it).map_or(it.clone(), |it| it.0)).collect();
    targets.dedup();
    if let ([_], Some((_, project))) = (&targets[..], mains.first().and_then(owner)) {
        return Ok(project);
    }
    match &mains[..] {
        [] => return Err(RunError::NothingToRun(folder.to_owned())),
        [main] if is_rust(main) => {}
        [_] => mains.extend(others.into_iter().filter(|file| !is_rust(file))),
        _ => {
            let names = targets.iter().take(12).map(|file| workspace.display_path(file));
            return Err(RunError::SeveralMains(names.collect()));
        }
    }
    Ok(Project::Sources(mains))
}

fn is_compiled(file: &Path) -> bool {
    is_translation_unit(file) || Language::of(file) == Some(Language::Rust)
}

fn has_main(file: &Path) -> bool {
    let bytes = fs::read(file).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().any(|line| {
        line.split_once("main").is_some_and(|(before, after)| {
            let result = before.trim_start_matches('\u{feff}').split_whitespace().last();
            matches!(result, None | Some("int" | "void" | "auto" | "fn"))
                && after.trim_start().starts_with('(')
        })
    })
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
        && matches!(loose_sources(&workspace, workspace.root()), Ok(Project::Sources(all)) if all.len() > 1)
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
    // Asking Make or CMake takes long, and a folder may hold many projects.
    let is_quick = folder == workspace.root() || matches!(project, Project::Cargo(_));
    if config.program.is_some() || !is_quick {
        return Ok(whole());
    }
    // Nor can they be asked while a job is using their build.
    let is_built = !matches!(project, Project::Cargo(_));
    let turn = if is_built { Turn::if_free(workspace.root())? } else { None };
    if is_built && turn.is_none() {
        return Ok(whole());
    }
    let on_output = &mut |_: &[u8]| {};
    let bounds = bounds(workspace.root(), false)?;
    let mut builder = builder(workspace, &bounds, &config, cancel, on_output);
    let mut programs = match builder.programs(&project) {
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
pub(crate) fn bounds(root: &Path, is_unconfined: bool) -> Result<Bounds, RunError> {
    let own = store::create_folder(root)?;
    Ok(Bounds { own: own.canonicalize().map_err(store::unwritable(&own))?, is_unconfined })
}

pub(crate) fn builder<'a>(
    workspace: &Workspace,
    bounds: &Bounds,
    config: &Config,
    cancel: &'a Cancel,
    on_output: &'a mut dyn FnMut(&[u8]),
) -> Builder<'a> {
    let mut builder = Builder::new(bounds.clone(), cancel, on_output);
    let folder = config.folder.as_deref().unwrap_or(workspace.root());
    builder.cflags = looplens_host::anchor_paths(&config.cflags, folder);
    builder
        .cflags
        .extend(looplens_host::anchor_paths(&workspace.settings().cflags, workspace.root()));
    builder.arguments = config.build_args.clone();
    builder.launcher = config.launcher.clone();
    builder
}

/// Builds the request's target as it is.
pub(crate) fn build(
    workspace: &Workspace,
    request: &RunRequest,
    config: &Config,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<Build, RunError> {
    let bounds = bounds(&request.locate(workspace)?.1, request.is_unconfined)?;
    let on_output = &mut |bytes: &[u8]| progress(Progress::Output(bytes));
    let mut builder = builder(workspace, &bounds, config, cancel, on_output);
    builder.launcher = request.launcher(config).to_vec();
    Recipe::of(workspace, &request.target, config, &mut builder)?.build(builder)
}
