//! `looplens.survey` and `looplens.import`: make a survey, store it, and sum it up in a sentence.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_engine::profile_view::ProfileView;
use looplens_engine::{
    ImportFault, ImportRequest, Survey, SurveyError, SurveyRequest, Target, Workspace, split_words,
};
use serde::Deserialize;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{ProgressToken, Uri};

use crate::lsp::error::failure;
use crate::lsp::protocol::NEEDS_PROGRAM;
use crate::lsp::session::Session;
use crate::lsp::{jobs, times};

#[derive(Deserialize)]
pub struct SurveyArgument {
    /// An executable, a source file or a project's folder. The default is the workspace's.
    uri: Option<Uri>,
    name: Option<String>,
    /// As typed for a shell.
    #[serde(default)]
    arguments: String,
}

#[derive(Deserialize)]
pub struct ImportArgument {
    profile: Uri,
    program: Option<Uri>,
    /// A file or folder of the project that the profile belongs to.
    uri: Option<Uri>,
}

pub async fn survey(
    session: &Arc<Session>,
    argument: SurveyArgument,
    token: Option<ProgressToken>,
) -> Result<Option<String>> {
    session.require_trust()?;
    let path = session.scope(argument.uri.as_ref());
    let root = session.project_root(&path);
    let request = SurveyRequest {
        target: Target { path, name: argument.name },
        root: Some(root.clone()),
        arguments: split_words(&argument.arguments)
            .map_err(|cause| failure(format!("Cannot read the program's arguments: {cause}")))?,
        ..SurveyRequest::default()
    };
    let own = session.clone();
    jobs::run(session, "Survey", token, move |cancel, progress| {
        let saved = saved_files(&own, &root);
        conclude(&own, &root, &saved, looplens_engine::survey(&saved, &request, cancel, progress))
    })
    .await
}

pub async fn import(
    session: &Arc<Session>,
    argument: ImportArgument,
    token: Option<ProgressToken>,
) -> Result<Option<String>> {
    session.require_trust()?;
    let file = |uri: &Uri| -> Result<PathBuf> {
        session.path(uri).ok_or_else(|| failure(format!("{} is not a local file", uri.as_str())))
    };
    let request = ImportRequest {
        file: file(&argument.profile)?,
        program: argument.program.as_ref().map(file).transpose()?,
        root: session.project_root(&session.scope(argument.uri.as_ref())),
    };
    let own = session.clone();
    jobs::run(session, "Import", token, move |cancel, _| {
        let saved = saved_files(&own, &request.root);
        conclude(&own, &request.root, &saved, looplens_engine::import(&saved, &request, cancel))
    })
    .await
}

/// A workspace without the editor's buffers, since a program is built from the files on disk.
fn saved_files(session: &Session, root: &Path) -> Workspace {
    Workspace::new(root, session.workspace.settings())
}

/// `None` if the job was cancelled before it had anything to keep.
fn conclude(
    session: &Session,
    root: &Path,
    saved: &Workspace,
    outcome: std::result::Result<Survey, SurveyError>,
) -> Result<Option<String>> {
    let view = match outcome {
        Ok(survey) => survey.view(saved),
        Err(cause) if cause.is_cancelled() => return Ok(None),
        Err(cause @ SurveyError::Import { cause: ImportFault::NeedsProgram, .. }) => {
            return Err(Error { data: Some(NEEDS_PROGRAM.into()), ..failure(cause) });
        }
        Err(cause) => return Err(failure(cause)),
    };
    session.notice_survey(root);
    Ok(Some(summary(&view, saved)))
}

fn summary(view: &ProfileView, workspace: &Workspace) -> String {
    let mut sentences = vec![format!("{} ran for {}.", view.run.command, times::run_time(view))];
    let best = view.places.first().map(|place| &view.items[place.item]);
    sentences.extend(best.and_then(|item| {
        let (location, verdict) = (item.location.as_ref()?, item.summary.as_ref()?);
        let file = workspace.display_path(&location.file);
        let (line, percent) = (location.line, item.time.total_percent);
        Some(format!("The loop at {file}:{line} takes {percent:.1}% of the time: {verdict}."))
    }));
    sentences.extend(view.notes.iter().cloned());
    sentences.join(" ")
}
