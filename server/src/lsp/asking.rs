//! Asks the build in the background how it compiles the open files, and has it prove the edits that
//! their fixes would make to it. No lens waits for that, but a fix that edits the build does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use looplens_host::Cancel;
use looplens_jobs::asking::{AskOptions, Asker};
use looplens_jobs::run::{OnProgress, Progress, RunError};
use looplens_rewrite::Fix;
use looplens_source::Language;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tower_lsp_server::ls_types::notification::{DidChangeWatchedFiles, Notification};
use tower_lsp_server::ls_types::{Registration, Uri};

use super::error::off_thread;
use super::session::Session;
use super::{diagnostics, jobs};

/// After a file is opened or saved, and after giving way to another job.
const PAUSE: Duration = Duration::from_secs(1);
/// How long a fix waits for the proof of its edit. It then goes ahead with the likeliest one.
const PATIENCE: Duration = Duration::from_secs(30);
const BUILD_FILES: &str = "**/{CMakeLists.txt,CMake*Presets.json,*.cmake,meson.build,meson.options,\
    meson_options.txt,GNUmakefile,Makefile,makefile,Makefile.*,*.mk,*.mak,make.inc,configure,\
    configure.ac,configure.in,compile_commands.json,looplens.toml}";

/// Asks whenever there may be a new question, for as long as the server runs.
pub async fn watch(session: Arc<Session>) {
    if session.editor.watches_files {
        let (client, method) = (session.client.clone(), DidChangeWatchedFiles::METHOD.to_owned());
        let register_options = Some(json!({ "watchers": [{ "globPattern": BUILD_FILES }] }));
        let watcher = Registration { id: "build files".into(), method, register_options };
        // An editor that refuses still tells of the files that it saves.
        tokio::spawn(async move { client.register_capability(vec![watcher]).await });
    }
    loop {
        session.questions.arisen.notified().await;
        while timeout(PAUSE, session.questions.arisen.notified()).await.is_ok() {}
        let retries = session.questions.take_retry();
        ask(session.clone(), open_files(&session), retries).await;
    }
}

/// Waits for the build's answers if the fix edits it. Says whether the fix may have changed.
pub async fn settle(session: &Arc<Session>, uri: &Uri, fix: &Fix) -> bool {
    let edits_build = fix.files.iter().any(|it| Language::of(it.source.path()).is_none());
    let file = session.path(uri).filter(|it| edits_build && is_c_family(it) && may_ask(session));
    let Some(file) = file else { return false };
    let _ = timeout(PATIENCE, tokio::spawn(ask(session.clone(), vec![file], false))).await;
    true
}

pub fn is_c_family(file: &Path) -> bool {
    matches!(Language::of(file), Some(Language::C | Language::Cpp))
}

pub fn open_files(session: &Session) -> Vec<PathBuf> {
    let paths = session.documents.all().into_iter().map(|it| it.path().to_owned());
    paths.filter(|it| is_c_family(it)).collect()
}

/// Has the editor draw again all that can rest on the build.
pub fn show_answers(session: &Arc<Session>) {
    diagnostics::schedule_all(session);
    session.refresh();
}

fn may_ask(session: &Session) -> bool {
    session.require_trust().is_ok() && session.settings().ask_build
}

/// The user's trust is in the workspace's folders, so no build outside them is run.
async fn ask(session: Arc<Session>, files: Vec<PathBuf>, retries: bool) {
    let _turn = session.questions.turn.lock().await;
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for file in files.into_iter().filter(|it| !session.questions.has_given_up(it)) {
        if let Some(folder) = session.folder_of(&file) {
            by_folder.entry(folder).or_default().push(file);
        }
    }
    for (folder, files) in by_folder {
        let options = AskOptions {
            retries,
            root: Some(folder),
            is_in_background: true,
            ..AskOptions::default()
        };
        while may_ask(&session) && has_given_way(&session, &files, &options).await {
            sleep(PAUSE).await;
        }
    }
}

/// Asks once, about the files of one folder.
async fn has_given_way(session: &Arc<Session>, files: &[PathBuf], options: &AskOptions) -> bool {
    let files = with_questions(session, files.to_vec(), options.clone()).await;
    if files.is_empty() {
        return false;
    }
    let (own, asked, options, by_user) =
        (session.clone(), files.clone(), options.clone(), Cancel::default());
    let job =
        jobs::run_in_background(session, "Asking the build", &by_user, move |cancel, progress| {
            let outcome = answer(&own, asked, options, cancel, progress);
            outcome.inspect_err(|cause| {
                if !cause.is_cancelled() {
                    progress(Progress::Output(format!("looplens: {cause}\n").as_bytes()));
                }
            })
        });
    let outcome = job.await;
    show_answers(session);
    match outcome {
        Ok(Err(cause)) if cause.is_cancelled() && !by_user.is_cancelled() => return true,
        Ok(Ok(unanswered)) => session.questions.give_up(unanswered),
        Ok(Err(_)) | Err(_) => session.questions.give_up(files),
    }
    false
}

/// The session has analysed these files already, so this costs little.
async fn with_questions(
    session: &Arc<Session>,
    mut files: Vec<PathBuf>,
    options: AskOptions,
) -> Vec<PathBuf> {
    let (_turn, session) = (session.background.lock().await, session.clone());
    let found = off_thread(move || {
        let cancel = Cancel::default();
        let asker = Asker::new(session.workspace(), options, &cancel);
        files.retain(|file| asker.has_question(file));
        Ok(files)
    });
    found.await.unwrap_or_default()
}

/// The build reads the files as they are saved. Returns those that still have a question, or that
/// no build compiles.
fn answer(
    session: &Session,
    mut files: Vec<PathBuf>,
    options: AskOptions,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<Vec<PathBuf>, RunError> {
    let saved = session.saved_files(options.root.as_deref().unwrap_or(session.workspace().root()));
    let mut asker = Asker::new(&saved.workspace, options, cancel);
    files.iter().try_for_each(|file| asker.learn_flags(file, progress))?;
    files.iter().try_for_each(|file| asker.prove_edit(file, progress))?;
    let is_left_out = |file: &Path| asker.failures.is_empty() && !asker.knows(file);
    files.retain(|file| asker.has_question(file) || is_left_out(file));
    Ok(files)
}
