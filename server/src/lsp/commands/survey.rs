//! `looplens.survey` and `looplens.import`: make a survey, store it, and sum it up in a sentence.

use std::path::PathBuf;

use looplens_jobs::survey::{
    self, ImportError, ImportFault, ImportRequest, Survey, import_profile,
};
use looplens_report::Reporter;
use looplens_report::profile::ProfileView;
use serde::Deserialize;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::Uri;

use super::run::{Invocation, JobReply, RunArgument};
use crate::lsp::error::failure;
use crate::lsp::jobs;
use crate::lsp::present::times;
use crate::lsp::protocol::NEEDS_PROGRAM;

#[derive(Deserialize)]
pub struct ImportArgument {
    profile: Uri,
    program: Option<Uri>,
    /// A file or folder of the project that the profile belongs to.
    uri: Option<Uri>,
}

pub async fn survey(call: Invocation<'_>, argument: RunArgument) -> JobReply {
    let job = call.run("Survey", argument, |saved, job, progress| {
        Ok(summary(saved, &survey::survey(job, progress)?))
    });
    job.await
}

pub async fn import(call: Invocation<'_>, argument: ImportArgument) -> JobReply {
    let Invocation { session, token } = call;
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
        let saved = own.saved_files(&request.root);
        match import_profile(&saved.workspace, &request, cancel) {
            Ok(survey) => {
                own.notice_survey(&request.root);
                Ok(Some(summary(&saved, &survey)))
            }
            Err(_) if cancel.is_cancelled() => Ok(None),
            Err(cause @ ImportError::Unusable { cause: ImportFault::NeedsProgram, .. }) => {
                Err(Error { data: Some(NEEDS_PROGRAM.into()), ..failure(cause) })
            }
            Err(cause) => Err(failure(cause)),
        }
    })
    .await
}

fn summary(reporter: &Reporter, survey: &Survey) -> String {
    let view = &ProfileView::of(reporter, survey);
    let mut sentences = vec![format!("{} ran for {}.", view.run.command, times::run_time(view))];
    let best = view.places.first().map(|place| &view.items[place.item]);
    sentences.extend(best.and_then(|item| {
        let (location, verdict) = (item.location.as_ref()?, item.summary.as_ref()?);
        let file = reporter.workspace.display_path(&location.file);
        let (line, percent) = (location.line, item.time.total_percent);
        Some(format!("The loop at {file}:{line} takes {percent:.1}% of the time: {verdict}."))
    }));
    sentences.extend(view.notes.iter().cloned());
    sentences.join(" ")
}
