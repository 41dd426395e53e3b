//! Proves an edit to the build files by running the build with it, and with no other change.

use std::path::Path;

use looplens_analysis::{BuildQuestion, edited};
use looplens_project::Project;

use crate::run::owner::StoredAnswer;
use crate::run::{Job, OnProgress, Progress, RunError, Texts};

/// Each try costs a build.
const MOST_TRIES: usize = 8;

/// `unsaved` are the build files that the job's workspace has open. The job has its turn already.
pub(crate) fn prove_edit(
    job: &Job,
    project: &Project,
    file: &Path,
    unsaved: &Texts,
    progress: OnProgress,
) -> Result<(), RunError> {
    let (mut tried, mut prover) =
        (Vec::new(), Prover { job, project, file, unsaved, builds_without: false });
    while let Some(question) = job.workspace.build_question(file)? {
        let mut texts = unsaved.clone();
        if let BuildQuestion::Edit(files) = question {
            for file in &files {
                texts.insert(file.source.path().to_owned(), edited(file)?);
            }
        }
        if texts.is_empty() || tried.contains(&texts) || tried.len() == MOST_TRIES {
            break;
        }
        let names = Vec::from_iter(texts.keys().map(|it| job.workspace.display_path(it)));
        progress(Progress::Stage(&format!("Trying an edit to {}", names.join(" and "))));
        match prover.ask_with(&texts) {
            Err(RunError::Build(cause)) if cause.is_lasting() => {
                progress(Progress::Stage(
                    "The build fails without the edit too, so that is not proved",
                ));
                progress(Progress::Output(format!("{cause}\n").as_bytes()));
                break;
            }
            asked => asked?,
        }
        job.share_answer()?;
        tried.push(texts);
    }
    Ok(())
}

struct Prover<'a> {
    job: &'a Job<'a>,
    project: &'a Project,
    file: &'a Path,
    unsaved: &'a Texts,
    /// Today's sources have been built without an edit.
    builds_without: bool,
}

impl Prover<'_> {
    /// A failure is stored as the edit's only if the build works without it, since a source may be
    /// half typed. Otherwise it is the error.
    fn ask_with(&mut self, texts: &Texts) -> Result<(), RunError> {
        let Self { job, project, file, unsaved, .. } = *self;
        // A build that fails cannot tell which files it rests on.
        let mut options = job.build_options();
        let base =
            StoredAnswer::around(job.workspace, file).into_iter().find(|it| it.is_from(project));
        options.config_files.extend(base.into_iter().flat_map(|it| it.state.files.into_keys()));
        job.apart(project, options, texts, |builder| match project.ask(builder) {
            Err(cause) if cause.is_lasting() && texts != unsaved => {
                tracing::info!(%cause, "the build fails with an edit");
                if !self.builds_without {
                    job.apart(project, job.build_options(), unsaved, |it| Ok(project.ask(it)?))?;
                    self.builds_without = true;
                }
                Ok(project.store_failure(&cause, builder)?)
            }
            asked => Ok(asked?),
        })
    }
}
