//! What the commands that run the user's program have in common.

use std::path::PathBuf;
use std::sync::Arc;

use looplens_analysis::{LoopRef, Settings, Workspace, split_words};
use looplens_jobs::asking::Asker;
use looplens_jobs::run::{Job, OnProgress, RunRequest, RunTarget, build_system_named};
use looplens_report::Reporter;
use serde::Deserialize;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{ProgressToken, Uri};

use super::Cursor;
use crate::lsp::error::failure;
use crate::lsp::jobs;
use crate::lsp::session::Session;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunArgument {
    /// An executable, a source file or a project's folder. The default is the workspace's.
    uri: Option<Uri>,
    name: Option<String>,
    /// Which of the folder's builds.
    build_system: Option<String>,
    /// As typed for a shell.
    #[serde(default)]
    arguments: String,
}

/// A job on the loop at a cursor. Its default target is the project that owns the file.
#[derive(Deserialize)]
pub struct LoopArgument {
    #[serde(flatten)]
    cursor: Cursor,
    #[serde(flatten)]
    run: RunArgument,
}

/// One use of a command, with the token under which the editor shows its progress.
pub struct Invocation<'a> {
    pub session: &'a Arc<Session>,
    pub token: Option<ProgressToken>,
}

/// What a job came to, in a few sentences. `None` if it was cancelled.
pub type JobReply = Result<Option<String>>;

impl Invocation<'_> {
    /// Runs a job on the files as they are saved. `None` if it was cancelled.
    pub async fn run<T: Send + 'static>(
        self,
        title: &'static str,
        argument: RunArgument,
        work: impl FnOnce(&Reporter, &Job, OnProgress) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let path = self.session.scope(argument.uri.as_ref());
        self.run_on(path, None, title, argument, work).await
    }

    pub async fn run_on_loop<T: Send + 'static>(
        self,
        title: &'static str,
        LoopArgument { cursor, run }: LoopArgument,
        work: impl FnOnce(&Reporter, &Job, LoopRef, OnProgress) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let in_buffer = cursor.with_loop(self.session, |file, index| {
            Ok(LoopRef { analysis: file.annotated.analysis.clone(), index })
        });
        let in_buffer = in_buffer.await?;
        let target = match &run.uri {
            Some(uri) => self.session.scope(Some(uri)),
            None => RunTarget::owning(self.session.workspace(), in_buffer.source().path()).path,
        };
        let file = in_buffer.source().path().to_owned();
        let job = self.run_on(target, Some(file), title, run, move |saved, job, progress| {
            Asker::for_job(job).learn_flags(in_buffer.source().path(), progress)?;
            work(saved, job, as_saved(&in_buffer, &saved.workspace)?, progress)
        });
        job.await
    }

    async fn run_on<T: Send + 'static>(
        self,
        path: PathBuf,
        file: Option<PathBuf>,
        title: &'static str,
        argument: RunArgument,
        work: impl FnOnce(&Reporter, &Job, OnProgress) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let session = self.session.clone();
        session.require_trust()?;
        let root = session.project_root(&path);
        let request = RunRequest {
            target: RunTarget { path, name: argument.name },
            file,
            root: Some(root.clone()),
            arguments: split_words(&argument.arguments).map_err(|cause| {
                failure(format!("Cannot read the program's arguments: {cause}"))
            })?,
            is_unconfined: session.settings().unconfined,
            ..RunRequest::default()
        };
        let build_system = argument.build_system.as_deref().map(build_system_named).transpose();
        let build_system = build_system.map_err(failure)?.map(str::to_owned);
        let job = jobs::run(self.session, title, self.token, move |cancel, progress| {
            let saved = session.saved_files(&root);
            saved.workspace.configure(Settings { build_system, ..saved.workspace.settings() });
            let job = Job::new(&saved.workspace, request, cancel).map_err(failure)?;
            let outcome = work(&saved, &job, progress);
            session.notice_survey(&root);
            match outcome {
                Err(_) if cancel.is_cancelled() => Ok(None),
                outcome => outcome.map(Some).map_err(failure),
            }
        });
        job.await
    }
}

pub fn as_saved(in_buffer: &LoopRef, saved: &Workspace) -> anyhow::Result<LoopRef> {
    let path = in_buffer.source().path();
    let found = LoopRef { analysis: saved.analyze(path)?, index: in_buffer.index };
    anyhow::ensure!(
        found.index < found.analysis.loops.len() && found.line() == in_buffer.line(),
        "{} has changes that are not saved, and the build reads the saved file. Save it",
        path.display()
    );
    Ok(found)
}
