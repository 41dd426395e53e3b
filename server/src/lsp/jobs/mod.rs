//! Long work that starts programs, one job at a time, with progress, output and cancellation.

mod program_output;

use std::thread;

use looplens_analysis::ANALYSIS_STACK_BYTES;
use looplens_host::{Cancel, lower_thread_priority};
use looplens_jobs::run::Progress;
use tokio::sync::mpsc::{self, UnboundedSender};
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{MessageType, ProgressToken};

use self::program_output::ProgramOutput;
use super::error::{bug, failure, off_thread};
use super::session::Session;

/// `$/cancelRequest` drops the request's future, and this with it.
#[derive(Default)]
pub struct CancelOnDrop(pub Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

enum JobUpdate {
    Begun,
    Status(String),
    Output(String),
}

/// Runs `work` on a thread. Without a `token` from the editor, the server asks it to make one.
pub async fn run<T: Send + 'static>(
    session: &Session,
    title: &'static str,
    token: Option<ProgressToken>,
    work: impl FnOnce(&Cancel, &mut dyn FnMut(Progress)) -> Result<T> + Send + 'static,
) -> Result<T> {
    let guard = CancelOnDrop::default();
    let named = token.clone().unwrap_or_else(|| new_token(session));
    let turn = session.job.begin(&named, &guard.0).await.ok_or_else(|| {
        failure("Another looplens job is running already. Wait for it, or cancel it")
    })?;
    let (updates, relayed) = relay(session, named, token.is_some(), title);
    let _ = updates.send(JobUpdate::Begun);
    let cancel = guard.0.clone();
    let result = off_thread(move || {
        let _turn = turn;
        with_updates(&updates, |progress| work(&cancel, progress))
    });
    tokio::join!(result, relayed).0
}

/// Runs work that the user did not start, at the lowest priority and when no other job runs. Its
/// progress shows once it reports any. The flag that it is given is set when it must give way, and
/// also with `by_user`, which the editor's Cancel button sets.
pub async fn run_in_background<T: Send + 'static>(
    session: &Session,
    title: &'static str,
    by_user: &Cancel,
    work: impl FnOnce(&Cancel, &mut dyn FnMut(Progress)) -> T + Send + 'static,
) -> Result<T> {
    let (token, cancel) = (new_token(session), by_user.child());
    let turn = session.job.begin_in_background(&token, by_user, &cancel).await;
    let (updates, relayed) = relay(session, token, false, title);
    // A thread cannot raise its priority again, so it must not be one of the pool's.
    let thread = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(move || {
        let _turn = turn;
        lower_thread_priority();
        with_updates(&updates, |progress| work(&cancel, progress))
    });
    let result = off_thread(move || thread.map_err(failure)?.join().map_err(bug));
    tokio::join!(result, relayed).0
}

fn new_token(session: &Session) -> ProgressToken {
    ProgressToken::String(format!("looplens/{}", session.client.next_request_id()))
}

/// Passes updates on to the editor, in a task that outlives a cancelled request so that the
/// progress always ends. `is_known` says that the editor has made the token.
fn relay(
    session: &Session,
    token: ProgressToken,
    is_known: bool,
    title: &'static str,
) -> (UnboundedSender<JobUpdate>, tokio::task::JoinHandle<()>) {
    let (sender, mut updates) = mpsc::unbounded_channel();
    let (client, can_make) = (session.client.clone(), session.editor.shows_progress);
    let task = tokio::spawn(async move {
        let (mut unused, mut progress) = (Some(token), None);
        while let Some(update) = updates.recv().await {
            if let Some(token) = unused.take()
                && (is_known
                    || can_make && client.create_work_done_progress(token.clone()).await.is_ok())
            {
                progress = Some(client.progress(token, title).with_cancel_button().begin().await);
            }
            match (update, &progress) {
                (JobUpdate::Output(lines), _) => client.log_message(MessageType::LOG, lines).await,
                (JobUpdate::Status(text), Some(bar)) => bar.report_with_message(text, None).await,
                (JobUpdate::Status(_), None) | (JobUpdate::Begun, _) => {}
            }
        }
        if let Some(progress) = progress {
            progress.finish().await;
        }
    });
    (sender, task)
}

fn with_updates<T>(
    updates: &UnboundedSender<JobUpdate>,
    work: impl FnOnce(&mut dyn FnMut(Progress)) -> T,
) -> T {
    // Sending fails only once the server is ending.
    let send = |update: Option<JobUpdate>| drop(update.map(|update| updates.send(update)));
    let mut output = ProgramOutput::default();
    let result = work(&mut |progress| {
        send(match progress {
            Progress::Stage(stage) => Some(JobUpdate::Status(stage.into())),
            Progress::Sampling { seconds, samples } => {
                Some(JobUpdate::Status(format!("Running: {seconds:.1} s, {samples} samples")))
            }
            Progress::Output(bytes) => output.push(bytes).map(JobUpdate::Output),
        });
    });
    send(output.finish().map(JobUpdate::Output));
    result
}
