//! Which build a C or C++ file belongs to: the one that has said that it compiles the file, or else
//! the likeliest.

use std::path::{Path, PathBuf};

use looplens_analysis::{Config, Inputs, MAX_DATA_BYTES, Workspace, read_saved};
use looplens_project::{Answer, BuildIndex, BuildRecord, BuildState, CompileStep, Project};
use looplens_source::is_translation_unit;

/// What a build has answered, for the build files as they are.
pub(crate) struct StoredAnswer {
    /// The folder that has its `.looplens/`.
    pub root: PathBuf,
    pub state: BuildState,
    pub answer: Answer,
}

impl StoredAnswer {
    /// Those that the analysis of a file finds, the nearest and then the newest first.
    pub fn around(workspace: &Workspace, file: &Path) -> Vec<Self> {
        let system = chosen_system(workspace, &workspace.config(file).unwrap_or_default());
        let outside = Some(workspace.root()).filter(|root| !file.starts_with(root));
        let (inputs, mut found) = (Inputs::new(workspace), Vec::new());
        for root in file.ancestors().skip(1).chain(outside) {
            let path = BuildIndex::path_in(root);
            let stored = |(state, answer): (&BuildState, _)| Self {
                root: root.to_owned(),
                state: state.clone(),
                answer,
            };
            found.extend(BuildIndex::read(&path).answers(&path, &inputs, &[]).map(stored));
        }
        // A project that was copied with its `.looplens/` has the answers of the original.
        found.retain(|Self { root, state, .. }| {
            state.project.starts_with(root) || file.starts_with(&state.project)
        });
        found.retain(|it| system.as_ref().is_none_or(|name| it.state.system == *name));
        found
    }

    pub fn is_from(&self, project: &Project) -> bool {
        self.state.project == project.path() && self.state.system == project.about().name
    }

    /// It is a record with a step for the file. For a header any record will do.
    pub fn covers(&self, file: &Path) -> bool {
        let Answer::Record(path) = &self.answer else { return false };
        let record = || BuildRecord::parse(&read_saved(path, MAX_DATA_BYTES).ok()?).ok();
        let is_its = |step: &CompileStep| {
            step.file.file_name() == file.file_name()
                && step.file.canonicalize().is_ok_and(|it| it == file)
        };
        match is_translation_unit(file) {
            true => record().is_some_and(|it| it.compiles.iter().any(is_its)),
            false => file.starts_with(&self.root) && path.is_file(),
        }
    }
}

pub(crate) fn chosen_system(workspace: &Workspace, config: &Config) -> Option<String> {
    workspace.settings().build_system.or(config.build_system.clone())
}

/// The builds that may compile a file, the likeliest first.
pub(crate) fn builds_of(workspace: &Workspace, file: &Path) -> Vec<Project> {
    let config = workspace.config(file).unwrap_or_default();
    if let (Some(folder), Some(build)) = (&config.folder, &config.build) {
        return vec![Project::of_commands(
            folder,
            build.clone(),
            config.run.clone().unwrap_or_default(),
        )];
    }
    let mut builds = Project::around(file, chosen_system(workspace, &config).as_deref());
    let answers = StoredAnswer::around(workspace, file);
    if let Some(known) = answers.iter().find(|it| it.covers(file)) {
        builds.retain(|it| !known.is_from(it));
        builds.splice(..0, Project::all_in(&known.state.project, Some(&known.state.system)));
    }
    builds
}
