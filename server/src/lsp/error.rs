//! How a request fails, and the threads that keep a failure to its own request.

use std::fmt::Display;

use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};

/// LSP's `RequestFailed`: the request was sound, and the message says why it cannot be met.
const REQUEST_FAILED: i64 = -32803;

pub fn failure(cause: impl Display) -> Error {
    let code = ErrorCode::ServerError(REQUEST_FAILED);
    Error { code, message: cause.to_string().into(), data: None }
}

/// Runs engine code on a thread with a deep stack. A panic becomes the request's error.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| {
        let message = format!("This is a bug in looplens. Please report it: {panic}").into();
        Err(Error { message, ..Error::internal_error() })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_fails_only_its_own_request() {
        let error = off_thread::<()>(|| panic!("no such loop")).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::InternalError);
        assert!(error.message.contains("no such loop"), "{error}");
        assert_eq!(off_thread(|| Ok(7)).await, Ok(7));
    }
}
