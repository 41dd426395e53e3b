//! What there is to run in a folder.

use super::target::RunTarget;
use std::path::{Path, PathBuf};

use looplens_analysis::{CONFIG_FILE, Workspace, is_source, walk};
use looplens_host::{Cancel, ProcessError};
use looplens_project::{BuildError, Builder, LooseFiles, Project, has_main};
use serde::Serialize;

use super::error::RunError;
use super::lock::JobLock;
use super::target::{build_options, is_compiled, loose_files, view_settings};

/// How far below a folder that is no project [`find_targets`] looks for projects.
const PROJECT_DEPTH: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct TargetChoice {
    pub target: RunTarget,
    pub label: String,
    pub detail: String,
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
    let lock = if must_build { JobLock::if_free(workspace.root())? } else { None };
    if must_build && lock.is_none() {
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
    TargetChoice { target: RunTarget { path: path.to_owned(), name }, label, detail: detail.into() }
}
