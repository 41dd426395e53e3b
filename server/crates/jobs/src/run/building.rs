//! Builds a target as it is, or apart from all that is kept, and finds whose fault a failure is.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use looplens_analysis::{CONFIG_FILE, Config, Workspace};
use looplens_host::{Temporary, View, ViewSettings};
use looplens_project::{
    BuildError, BuildIndex, BuildOptions, BuildState, Builder, ChangedBuild, CompileStep, Project,
    anchor_paths,
};
use looplens_source::Language;

use super::error::RunError;
use super::launch::Build;
use super::target::Recipe;
use super::{Job, OnProgress, Progress};
use crate::store;

/// Files with the texts that stand for them.
pub(crate) type Texts = BTreeMap<PathBuf, Vec<u8>>;

const OUR_FLAGS: &str = "the flags that looplens adds in order to sample";

/// `root` is the folder that has `.looplens/`.
pub(super) fn view_settings(root: &Path, is_unconfined: bool) -> Result<ViewSettings, RunError> {
    let own = store::create_folder(root)?;
    Ok(ViewSettings { own: own.canonicalize().map_err(store::unwritable(&own))?, is_unconfined })
}

/// `config` is that of the `target`.
pub(super) fn build_options(workspace: &Workspace, target: &Path, config: &Config) -> BuildOptions {
    let folder = config.folder.as_deref().unwrap_or(workspace.root());
    let mut cflags = anchor_paths(&config.cflags, folder);
    cflags.extend(anchor_paths(&workspace.settings().cflags, workspace.root()));
    let searched =
        target.ancestors().filter(|it| config.folder.iter().all(|own| it.starts_with(own)));
    BuildOptions {
        cflags,
        arguments: config.build_args.clone(),
        launcher: config.launcher.clone(),
        config_files: searched.map(|folder| folder.join(CONFIG_FILE)).collect(),
        is_plain: false,
    }
}

impl Job<'_> {
    pub(crate) fn view_settings(&self) -> Result<ViewSettings, RunError> {
        view_settings(&self.root, self.request.is_unconfined)
    }

    pub(crate) fn build_options(&self) -> BuildOptions {
        let options = build_options(self.workspace, &self.target, &self.config);
        BuildOptions { launcher: self.launcher().to_vec(), ..options }
    }

    /// Builds the target as it is.
    pub(crate) fn build(&self, progress: OnProgress) -> Result<Build, RunError> {
        let (settings, started) = (self.view_settings()?, Instant::now());
        let on_output = &mut |bytes: &[u8]| progress(Progress::Output(bytes));
        let mut builder = Builder::new(self.build_options(), settings, self.cancel, on_output);
        let (project, name) = match Recipe::of(self, &mut builder)? {
            Recipe::Ready(program) => return Ok(Build { program, view: builder.into_view()? }),
            Recipe::Project { project, name } => (project, name),
        };
        let program = match project.build(name.as_deref(), &mut builder) {
            Ok(program) => program,
            // The user's own command has had nothing added.
            Err(cause) if project.about().build_files.is_empty() => return Err(cause.into()),
            Err(cause) => return Err(self.blame_flags(cause, &project, name.as_deref(), progress)),
        };
        tracing::info!(program = ?program.executable, took = ?started.elapsed(), "built the target");
        let view = builder.into_view()?;
        self.share_answer()?;
        Ok(Build { program, view })
    }

    /// The analysis of a file looks for answers in the folders above it, and a build may compile files
    /// from outside the job's root. Its last answer then goes into the workspace's root too.
    pub(crate) fn share_answer(&self) -> Result<(), RunError> {
        let (inner, outer) = (&self.root, self.workspace.root());
        let is_below = inner != outer && inner.starts_with(outer);
        let newest = is_below.then(|| BuildIndex::newest(&inner.join(store::FOLDER))).flatten();
        let Some((state, answer)) = newest else { return Ok(()) };
        let is_outside =
            |step: &CompileStep| step.file.starts_with(outer) && !step.file.starts_with(inner);
        let is_wanted = match &answer {
            Ok(record) => record.compiles.iter().any(is_outside),
            Err(_) => BuildIndex::read(&BuildIndex::path_in(outer)).has_project(&state.project),
        };
        if is_wanted {
            let own = store::create_folder(outer)?;
            state
                .save(&own, answer.as_ref().map_err(String::clone))
                .map_err(store::unwritable(&own))?;
        }
        Ok(())
    }

    /// For a failure of the unchanged program, which was built with our flags. They are at fault if
    /// it builds without them. Cargo is only asked for debug information, which breaks nothing.
    pub(crate) fn blame_flags(
        &self,
        failure: BuildError,
        project: &Project,
        program: Option<&str>,
        progress: OnProgress,
    ) -> RunError {
        let has_own_flags = project.path().is_dir() && !project.compiles(Language::Rust);
        if !has_own_flags || !matches!(failure, BuildError::Failed { .. }) {
            return failure.into();
        }
        progress(Progress::Stage("Building without looplens's flags, which may be the cause"));
        let options = BuildOptions { is_plain: true, ..self.build_options() };
        let build = |builder: &mut Builder| Ok(project.build(program, builder)?);
        match self.apart(project, options, &Texts::new(), build) {
            Ok(_) => failure.caused_by(OUR_FLAGS).into(),
            Err(cause) if cause.is_cancelled() => cause,
            Err(_) => failure.into(),
        }
    }

    /// Does `work` in a view that is thrown away, and that has these texts for some build files.
    pub(crate) fn apart<T>(
        &self,
        project: &Project,
        options: BuildOptions,
        texts: &Texts,
        work: impl FnOnce(&mut Builder) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let settings = self.view_settings()?;
        let folder =
            Temporary::folder_in(&settings.own).map_err(store::unwritable(&settings.own))?;
        let new_view = || View::for_build(&settings, folder.path());
        let mut view = project.view_for_change(None, new_view, self.workspace.root())?;
        view.copy_if_unconfined(&[project.path().to_owned()]);
        texts.iter().try_for_each(|(path, text)| view.write(path, text))?;
        let hashes = texts.iter().map(|(path, text)| (path.clone(), BuildState::hash_of(text)));
        let change = ChangedBuild {
            view,
            output: folder.path().join("build"),
            dependency_cache: folder.path().join("dependencies"),
            rustflags: Vec::new(),
            build_edits: (!options.is_plain).then(|| hashes.collect()),
        };
        fs::create_dir_all(&change.output).map_err(store::unwritable(&change.output))?;
        work(&mut Builder::new(options, settings, self.cancel, &mut |_| {}).for_change(change))
    }
}
