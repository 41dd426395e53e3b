//! How a request fails, and the threads that keep a failure to its own request.

use std::any::Any;
use std::fmt::Display;

use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};

/// LSP's `RequestFailed`: the request was sound, and the message says why it cannot be met.
const REQUEST_FAILED: i64 = -32803;

pub fn failure(cause: impl Display) -> Error {
    let code = ErrorCode::ServerError(REQUEST_FAILED);
    Error { code, message: cause.to_string().into(), data: None }
}

/// Runs blocking code on a thread with a deep stack. A panic becomes the request's error.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished.unwrap_or_else(|end| Err(end.try_into_panic().map_or(Error::request_cancelled(), bug)))
}

pub fn bug(panic: Box<dyn Any + Send>) -> Error {
    let cause = panic.downcast_ref::<String>().map(String::as_str);
    let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    let message = format!("This is a bug in looplens. Please report it: {cause}").into();
    Error { message, ..Error::internal_error() }
}
