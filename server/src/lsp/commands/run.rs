//! What the commands that run the user's program have in common.

use std::path::PathBuf;
use std::sync::Arc;

use looplens_analysis::{LoopRef, split_words};
use looplens_host::Cancel;
use looplens_jobs::run::{Progress, RunRequest, Target};
use looplens_report::Reporter;
use serde::Deserialize;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{ProgressToken, Uri};

use super::Cursor;
use crate::lsp::error::failure;
use crate::lsp::jobs;
use crate::lsp::session::Session;

#[derive(Default, Deserialize)]
pub struct RunArgument {
    /// An executable, a source file or a project's folder. The default is the workspace's.
    uri: Option<Uri>,
    name: Option<String>,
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

impl LoopArgument {
    pub async fn run<T: Send + 'static>(
        self,
        session: &Arc<Session>,
        title: &'static str,
        token: Option<ProgressToken>,
        job: impl FnOnce(
            &Reporter,
            &RunRequest,
            LoopRef,
            &Cancel,
            &mut dyn FnMut(Progress),
        ) -> anyhow::Result<T>
        + Send
        + 'static,
    ) -> Result<Option<T>> {
        let seen = self.cursor.with_loop(session, |file, index| {
            let source = &file.analysis.source;
            Ok((
                source.path().to_owned(),
                index,
                source.position(file.analysis.loops[index].span.start).line,
            ))
        });
        let (path, index, line) = seen.await?;
        let target = match &self.run.uri {
            Some(uri) => session.scope(Some(uri)),
            None => Target::owning(session.workspace(), &path).path,
        };
        let on_saved = self.run.run_on(
            target,
            session,
            title,
            token,
            move |saved, request, cancel, progress| {
                let analysis = saved.workspace.analyze(&path)?;
                let start =
                    analysis.loops.get(index).map(|it| analysis.source.position(it.span.start));
                if start.is_none_or(|start| start.line != line) {
                    anyhow::bail!("{} has changes that are not saved, and the build reads the saved file. Save it", path.display());
                }
                job(saved, request, LoopRef { analysis, index }, cancel, progress)
            },
        );
        on_saved.await
    }
}

impl RunArgument {
    /// Runs a job on the files as they are saved. `None` if it was cancelled.
    pub async fn run<T: Send + 'static>(
        self,
        session: &Arc<Session>,
        title: &'static str,
        token: Option<ProgressToken>,
        job: impl FnOnce(&Reporter, &RunRequest, &Cancel, &mut dyn FnMut(Progress)) -> anyhow::Result<T>
        + Send
        + 'static,
    ) -> Result<Option<T>> {
        let path = session.scope(self.uri.as_ref());
        self.run_on(path, session, title, token, job).await
    }

    async fn run_on<T: Send + 'static>(
        self,
        path: PathBuf,
        session: &Arc<Session>,
        title: &'static str,
        token: Option<ProgressToken>,
        job: impl FnOnce(&Reporter, &RunRequest, &Cancel, &mut dyn FnMut(Progress)) -> anyhow::Result<T>
        + Send
        + 'static,
    ) -> Result<Option<T>> {
        session.require_trust()?;
        let root = session.project_root(&path);
        let request = RunRequest {
            target: Target { path, name: self.name },
            root: Some(root.clone()),
            arguments: split_words(&self.arguments).map_err(|cause| {
                failure(format!("Cannot read the program's arguments: {cause}"))
            })?,
            is_unconfined: session.settings().unconfined,
            ..RunRequest::default()
        };
        let own = session.clone();
        jobs::run(session, title, token, move |cancel, progress| {
            let outcome = job(&own.saved_files(&root), &request, cancel, progress);
            own.notice_survey(&root);
            match outcome {
                Err(_) if cancel.is_cancelled() => Ok(None),
                outcome => outcome.map(Some).map_err(failure),
            }
        })
        .await
    }
}
