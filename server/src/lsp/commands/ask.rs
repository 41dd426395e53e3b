//! `looplens.ask`: asks the build about a file at once, even if that has failed before.

use anyhow::Result;
use looplens_jobs::asking::{AskOptions, Asker};
use looplens_jobs::run::OnProgress;
use std::path::Path;

use super::run::{Invocation, JobReply};
use crate::lsp::error::failure;
use crate::lsp::protocol::Scope;
use crate::lsp::{asking, jobs};

pub async fn run(Invocation { session, token }: Invocation<'_>, Scope { uri }: Scope) -> JobReply {
    session.require_trust()?;
    let files = match uri.and_then(|uri| session.path(&uri)).filter(|it| asking::is_c_family(it)) {
        Some(file) => vec![file],
        None => asking::open_files(session),
    };
    if files.is_empty() {
        return Err(failure("Only a C or C++ file has questions for the build. Open one"));
    }
    let own = session.clone();
    let job = jobs::run(session, "Ask the Build", token, move |cancel, progress| {
        let root = own.project_root(&files[0]);
        let saved = own.saved_files(&root);
        let is_unconfined = own.settings().unconfined;
        let options =
            AskOptions { is_unconfined, retries: true, root: Some(root), ..AskOptions::default() };
        let mut asker = Asker::new(&saved.workspace, options, cancel);
        match ask(&mut asker, &files, progress) {
            Err(_) if cancel.is_cancelled() => Ok(None),
            outcome => outcome.map(|summary| Some(summary.to_owned())).map_err(failure),
        }
    });
    let summary = job.await;
    asking::show_answers(session);
    summary
}

fn ask(
    asker: &mut Asker,
    files: &[impl AsRef<Path>],
    progress: OnProgress,
) -> Result<&'static str> {
    files.iter().try_for_each(|file| asker.settle(file.as_ref(), progress))?;
    match asker.failures.pop() {
        _ if files.iter().any(|file| asker.knows(file.as_ref())) => {
            Ok("The verdicts and fixes follow the build.")
        }
        Some(failure) => Err(failure.into()),
        None => Ok("No build here has said how it compiles this code."),
    }
}
