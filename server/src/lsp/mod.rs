//! The language server: a thin view of the workspace, for any editor that speaks LSP.
//!
//! One thread reads the messages in order and applies each change to the [`session::Session`] at
//! once. All other work runs on threads of its own, so a slow or failing request holds up no other.

mod asking;
mod commands;
mod convert;
mod diagnostics;
mod error;
mod jobs;
mod middleware;
mod present;
mod protocol;
mod requests;
mod router;
mod session;
mod text;

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use looplens_analysis::ANALYSIS_STACK_BYTES;
use looplens_host::Cancel;
use tower_lsp_server::Server;

pub use self::middleware::ExitKind;
use self::middleware::{CatchPanic, WatchExit};
pub use self::protocol::schema;
use self::session::RunningJob;

/// Far more than an editor sends at once. At the limit, even a cancellation would have to wait.
const CONCURRENT_REQUESTS: usize = 1024;
const PIPE_BYTES: usize = 64 << 10;
/// How long the last answers may take once the editor has closed our input.
const LAST_ANSWERS: Duration = Duration::from_secs(2);
const INTERRUPT_POLL: Duration = Duration::from_millis(250);

/// `None` if the editor left without a word.
pub fn serve() -> io::Result<Option<ExitKind>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .thread_stack_size(ANALYSIS_STACK_BYTES)
        .build()?;
    let exit = runtime.block_on(serve_until_exit());
    // A read of standard input may be pending, and would be waited for.
    runtime.shutdown_background();
    Ok(exit)
}

async fn serve_until_exit() -> Option<ExitKind> {
    let exit = Arc::new(OnceLock::new());
    let job = Arc::new(RunningJob::default());
    let (service, socket) = router::builder(job.clone()).finish();
    // The library waits for every pending request when its input ends, so watch for the end here.
    let (input, mut forwarded) = tokio::io::duplex(PIPE_BYTES);
    let editor_left = async {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut forwarded).await;
        drop(forwarded);
        tokio::time::sleep(LAST_ANSWERS).await;
    };
    let service = WatchExit(CatchPanic(service), exit.clone());
    let server = Server::new(input, tokio::io::stdout(), socket);
    tokio::select! {
        () = server.concurrency_level(CONCURRENT_REQUESTS).serve(service) => {}
        () = editor_left => {}
        () = interrupted() => {}
    }
    job.stop().await;
    exit.get().copied()
}

async fn interrupted() {
    let interrupt = Cancel::on_interrupt();
    while !interrupt.is_cancelled() {
        tokio::time::sleep(INTERRUPT_POLL).await;
    }
}
