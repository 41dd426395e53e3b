//! Watches for an `exit` that no `shutdown` came before, for which the protocol asks for status 1.

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use tower_lsp_server::jsonrpc::Request;
use tower_service::Service;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExitKind {
    Orderly,
    Abrupt,
}

pub struct WatchExit<S>(pub S, pub Arc<OnceLock<ExitKind>>);

impl<S: Service<Request>> Service<Request> for WatchExit<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> S::Future {
        match request.method() {
            "shutdown" => _ = self.1.set(ExitKind::Orderly),
            "exit" => _ = self.1.set(ExitKind::Abrupt),
            _ => {}
        }
        self.0.call(request)
    }
}
