//! Long work that starts programs, one job at a time, with progress, output and cancellation.

mod program_output;

use looplens_host::Cancel;
use looplens_jobs::run::Progress;
use tokio::sync::mpsc::{self, UnboundedSender};
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{MessageType, ProgressToken};

use self::program_output::ProgramOutput;
use super::error::{failure, off_thread};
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
    let own_token = ProgressToken::String(format!("looplens/{}", session.client.next_request_id()));
    let named = token.clone().unwrap_or(own_token);
    let turn = session.job.begin(&named, &guard.0).ok_or_else(|| {
        failure("Another looplens job is running already. Wait for it, or cancel it")
    })?;
    let is_shown = token.is_some()
        || (session.editor.shows_progress
            && session.client.create_work_done_progress(named.clone()).await.is_ok());
    let (updates, relayed) = relay(session, is_shown.then_some(named), title);
    let cancel = guard.0.clone();
    let result = off_thread(move || {
        let _turn = turn;
        with_updates(&updates, |progress| work(&cancel, progress))
    });
    tokio::join!(result, relayed).0
}

/// Passes updates on to the editor, in a task that outlives a cancelled request so that the
/// progress always ends.
fn relay(
    session: &Session,
    token: Option<ProgressToken>,
    title: &'static str,
) -> (UnboundedSender<JobUpdate>, tokio::task::JoinHandle<()>) {
    let (sender, mut updates) = mpsc::unbounded_channel();
    let client = session.client.clone();
    let task = tokio::spawn(async move {
        let progress = match token {
            Some(token) => Some(client.progress(token, title).with_cancel_button().begin().await),
            None => None,
        };
        while let Some(update) = updates.recv().await {
            match (update, &progress) {
                (JobUpdate::Output(lines), _) => client.log_message(MessageType::LOG, lines).await,
                (JobUpdate::Status(text), Some(bar)) => bar.report_with_message(text, None).await,
                (JobUpdate::Status(_), None) => {}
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
