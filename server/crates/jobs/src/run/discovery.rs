//! What there is to run in a folder.

use std::path::{Path, PathBuf};

use looplens_analysis::{CONFIG_FILE, Config, Workspace, is_source, walk};
use looplens_host::{Cancel, ProcessError};
use looplens_project::{About, BuildError, Builder, LooseFiles, Project, has_main};
use looplens_source::Language;

use super::building::{build_options, view_settings};
use super::error::RunError;
use super::lock::JobLock;
use super::target::{RunTarget, builds_in, is_compiled, loose_files};

/// How far below a folder that is no project [`find_targets`] looks for projects.
const PROJECT_DEPTH: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct TargetChoice {
    pub target: RunTarget,
    pub label: String,
    pub detail: String,
    /// Which of its folder's builds it is from, if there are several.
    pub build_system: Option<&'static str>,
    /// The languages of that build.
    pub languages: &'static [Language],
    /// It is another way to build what an earlier choice does.
    pub is_alternative: bool,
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
        && matches!(loose_files(&workspace, workspace.root(), None), LooseFiles::OneProgram(all) if all.len() > 1)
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
    let builds = builds_in(workspace, folder, config.build_system.as_deref());
    let mut choices = Vec::new();
    for (rank, build) in builds.iter().enumerate() {
        let About { name, languages, .. } = build.about();
        let is_alternative = builds[..rank].iter().any(|it| it.about().languages == languages);
        let mut own = match is_alternative {
            true => vec![whole(build, &config)],
            false => programs_of(workspace, build, &config, cancel)?,
        };
        for choice in own.iter_mut().filter(|_| builds.len() > 1) {
            (choice.build_system, choice.languages) = (Some(name), languages);
            choice.is_alternative = is_alternative;
        }
        choices.extend(own);
    }
    Ok(choices)
}

/// A project whose programs have not been listed.
fn whole(project: &Project, config: &Config) -> TargetChoice {
    let label = project.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    choice(
        project.path(),
        config.program.clone(),
        label,
        &format!("{} project", project.about().name),
    )
}

fn programs_of(
    workspace: &Workspace,
    project: &Project,
    config: &Config,
    cancel: &Cancel,
) -> Result<Vec<TargetChoice>, RunError> {
    let folder = project.path();
    let place = folder.file_name().unwrap_or_default().to_string_lossy();
    let whole = || vec![whole(project, config)];
    // A build takes long, and a folder may hold many projects.
    let must_build = !project.about().lists_without_building;
    if config.program.is_some() || must_build && folder != workspace.root() {
        return Ok(whole());
    }
    // Nor can there be one while a job is using the last.
    let lock = if must_build { JobLock::if_free(workspace.root())? } else { None };
    if must_build && lock.is_none() {
        return Ok(whole());
    }
    let on_output = &mut |_: &[u8]| {};
    let options = build_options(workspace, folder, config);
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
    let (target, detail) = (RunTarget { path: path.to_owned(), name }, detail.into());
    TargetChoice { target, label, detail, ..TargetChoice::default() }
}
