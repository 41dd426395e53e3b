//! Runs a project's build only to answer what the analysis asks of it: how a file is compiled, and
//! whether an edit to the build files turns OpenMP on.
//!
//! Each answer is stored, a failure too, and the analysis is then asked for its next question:
//!
//! ```text
//! Flags            the build as it is              a record
//! Edit(best)       the build with that edit        it fails, so the edit is out
//! Edit(the next)   the build with that one         a record that shows OpenMP
//! none
//! ```

mod proof;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_analysis::{BuildQuestion, Workspace};
use looplens_host::Cancel;
use looplens_project::{Answer, BuildError, BuildIndex, Builder, Project};
use looplens_source::Language;

pub(crate) use self::proof::prove_edit;
use crate::run::owner::{StoredAnswer, builds_of, chosen_system};
use crate::run::{Job, JobLock, OnProgress, Progress, RunError, RunRequest, RunTarget};
use crate::scratch::SHOWN_OUTPUT_BYTES;

#[derive(Clone, Debug, Default)]
pub struct AskOptions {
    /// The user's word that builds may go ahead without confinement.
    pub is_unconfined: bool,
    /// A build that has failed is tried again.
    pub retries: bool,
    /// The folder that gets `.looplens/`, outside which no build is run. By default each build's own.
    pub root: Option<PathBuf>,
    /// The folder of the project to ask, in place of the one that owns the file.
    pub project: Option<PathBuf>,
    /// Nobody has asked for it. It gives way to any other job, and is then cancelled.
    pub is_in_background: bool,
}

/// Asks on behalf of any number of files, and runs no build twice.
pub struct Asker<'a> {
    /// It must see the files as they are saved.
    workspace: &'a Workspace,
    options: AskOptions,
    cancel: &'a Cancel,
    asked: BTreeSet<(PathBuf, &'static str)>,
    /// The builds that have failed.
    pub failures: Vec<BuildError>,
}

impl<'a> Asker<'a> {
    pub fn new(workspace: &'a Workspace, options: AskOptions, cancel: &'a Cancel) -> Self {
        Self { workspace, options, cancel, asked: BTreeSet::new(), failures: Vec::new() }
    }

    /// Asks the job's own target, before the job begins.
    pub fn for_job(job: &Job<'a>) -> Self {
        let options = AskOptions {
            is_unconfined: job.request.is_unconfined,
            retries: true,
            root: Some(job.root.clone()),
            project: Some(job.target.clone()),
            is_in_background: false,
        };
        Self::new(job.workspace, options, job.cancel)
    }

    /// Whether [`Self::learn_flags`] or [`Self::prove_edit`] would run a build. This runs none.
    pub fn has_question(&self, file: &Path) -> bool {
        let file = &self.workspace.resolve(file);
        self.next_to_ask(file).is_some() || self.prover(file).is_some()
    }

    /// A build has said how it compiles the file.
    pub fn knows(&self, file: &Path) -> bool {
        let file = &self.workspace.resolve(file);
        StoredAnswer::around(self.workspace, file).iter().any(|it| it.covers(file))
    }

    /// Asks the builds that may compile the file, until one does.
    pub fn learn_flags(&mut self, file: &Path, progress: OnProgress) -> Result<(), RunError> {
        let file = &self.workspace.resolve(file);
        while let Some(project) = self.next_to_ask(file) {
            self.asked.insert((project.path().to_owned(), project.about().name));
            let outcome = self.in_turn(&project, file, progress, |job, progress| {
                // The job that was waited for may have had the answer.
                let answers = StoredAnswer::around(job.workspace, file);
                match answers.iter().any(|it| it.is_from(&project) && it.covers(file)) {
                    true => Ok(()),
                    false => ask(job, &project, progress),
                }
            });
            match outcome {
                Err(RunError::Build(cause)) if cause.is_lasting() => self.failures.push(cause),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Tries the edits that would turn OpenMP on for the file, until one does.
    pub fn prove_edit(&mut self, file: &Path, progress: OnProgress) -> Result<(), RunError> {
        let file = &self.workspace.resolve(file);
        let Some(project) = self.prover(file) else { return Ok(()) };
        self.in_turn(&project, file, progress, |job, progress| {
            prove_edit(job, &project, file, &Default::default(), progress)
        })
    }

    /// Both, for a file whose fixes are about to be offered.
    pub fn settle(&mut self, file: &Path, progress: OnProgress) -> Result<(), RunError> {
        self.learn_flags(file, progress)?;
        self.prove_edit(file, progress)
    }

    /// The builds that may be run for a file, the likeliest first.
    fn builds(&self, file: &Path) -> Vec<Project> {
        let config = self.workspace.config(file).unwrap_or_default();
        let is_not_to_be_built = config.run.is_some() && config.build.is_none();
        if !matches!(Language::of(file), Some(Language::C | Language::Cpp))
            || self.options.is_in_background && is_not_to_be_built
        {
            return Vec::new();
        }
        let mut builds = builds_of(self.workspace, file);
        if let Some(folder) = &self.options.project {
            let system = chosen_system(self.workspace, &config);
            builds.extend(
                Project::all_in(folder, system.as_deref())
                    .into_iter()
                    .filter(|it| it.compiles(Language::C)),
            );
            builds.retain(|it| it.path().starts_with(folder));
            builds.sort_by_key(|it| it.path() != folder);
            builds.truncate(1);
        }
        // A build file far above may have nothing to do with the work at hand.
        let limit = self.options.root.as_deref().unwrap_or(self.workspace.root());
        let is_allowed = |rank, it: &Project| {
            it.path().starts_with(limit) || rank == 0 && self.options.root.is_none()
        };
        builds
            .into_iter()
            .enumerate()
            .filter(|(rank, it)| is_allowed(*rank, it))
            .map(|(_, it)| it)
            .collect()
    }

    fn next_to_ask(&self, file: &Path) -> Option<Project> {
        let mut builds = self.builds(file);
        builds.retain(|it| !self.asked.contains(&(it.path().to_owned(), it.about().name)));
        builds.first()?;
        let answers = StoredAnswer::around(self.workspace, file);
        if answers.iter().any(|it| it.covers(file)) {
            return None;
        }
        // One that has answered may since have gained the file. With no answer and no question, the
        // user has a compile database.
        let is_open = matches!(self.workspace.build_question(file), Ok(Some(BuildQuestion::Flags)));
        let is_due = |project: &Project| match answers.iter().find(|it| it.is_from(project)) {
            Some(StoredAnswer { answer: Answer::Failed(_), .. }) => self.options.retries,
            Some(_) => is_open,
            None => is_open || !answers.is_empty(),
        };
        builds.into_iter().find(is_due)
    }

    /// The build that can prove the edit that the file's fixes make.
    fn prover(&self, file: &Path) -> Option<Project> {
        let project = self.builds(file).into_iter().next()?;
        let question = self.workspace.build_question(file).ok()??;
        matches!(question, BuildQuestion::Edit(_)).then_some(project)
    }

    /// Does `work` as a job of the project, whose record the analysis of the file will find.
    fn in_turn(
        &self,
        project: &Project,
        file: &Path,
        progress: OnProgress,
        work: impl FnOnce(&Job, OnProgress) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let known =
            StoredAnswer::around(self.workspace, file).into_iter().find(|it| it.is_from(project));
        let shared = project.path().ancestors().find(|it| file.starts_with(it)).map(Path::to_owned);
        let request = RunRequest {
            target: RunTarget { path: project.path().to_owned(), name: None },
            root: known.map(|it| it.root).or(self.options.root.clone()).or(shared),
            is_unconfined: self.options.is_unconfined,
            ..RunRequest::default()
        };
        let cancel = &self.cancel.child();
        let job = &Job::new(self.workspace, request, cancel)?;
        if self.options.is_in_background {
            return JobLock::while_unwanted(&job.root, cancel, || work(job, progress));
        }
        let _lock = JobLock::wait(&job.root, cancel, progress)?;
        work(job, progress)
    }
}

/// It is the survey's own build, so either can go on from the other. Its output is shown only if it
/// fails.
fn ask(job: &Job, project: &Project, progress: OnProgress) -> Result<(), RunError> {
    let name = if project.about().build_files.is_empty() {
        "the `build` command"
    } else {
        project.about().name
    };
    progress(Progress::Stage(&format!("Asking {name} how the files are compiled")));
    let mut log = Vec::new();
    let on_output = &mut |bytes: &[u8]| log.extend(bytes);
    let mut builder =
        Builder::new(job.build_options(), job.view_settings()?, job.cancel, on_output);
    let asked = project.ask(&mut builder);
    if let Some(failure) = asked.as_ref().err().filter(|it| it.is_lasting()) {
        project.store_failure(failure, &builder)?;
        progress(Progress::Output(&log[log.len().saturating_sub(SHOWN_OUTPUT_BYTES)..]));
    }
    asked?;
    if !BuildIndex::read(&BuildIndex::path_in(&job.root)).has_project(project.path()) {
        progress(Progress::Stage("The build has not told that, so the verdicts stay cautious"));
    }
    Ok(())
}
