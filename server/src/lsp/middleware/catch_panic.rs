//! Keeps a panic in any handler to its own message.

use std::panic::AssertUnwindSafe;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tower_lsp_server::jsonrpc::{Request, Response};
use tower_service::Service;

use crate::lsp::error::bug;

/// The session's locks are not poisoned, and each change to it is one step, so it stays usable.
pub struct CatchPanic<S>(pub S);

impl<S: Service<Request, Response = Option<Response>, Future: Send + 'static>> Service<Request>
    for CatchPanic<S>
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let id = request.id().cloned();
        let handled = AssertUnwindSafe(self.0.call(request)).catch_unwind();
        let failed = |panic| Ok(id.map(|id| Response::from_error(id, bug(panic))));
        handled.map(|result| result.unwrap_or_else(failed)).boxed()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tower_lsp_server::jsonrpc::{ErrorCode, Result};

    use super::*;
    use crate::lsp::router::{self, Router};

    const URI: &str = "file:///nowhere/a.rs";

    async fn panic_at_once(_: &Router, _: Value) -> Result<()> {
        panic!("no such loop")
    }

    async fn panic_with_the_file(router: &Router, _: Value) -> Result<Option<()>> {
        router.session().with_verdicts(&URI.parse().unwrap(), |_| panic!("no such loop")).await
    }

    #[tokio::test]
    async fn a_panic_costs_one_request() {
        let (service, _socket) = router::builder(Default::default())
            .custom_method("atOnce", panic_at_once)
            .custom_method("withTheFile", panic_with_the_file)
            .finish();
        let mut service = CatchPanic(service);
        let mut send = async |method: &'static str, id: Option<i64>, params| {
            let request = Request::build(method).params(params);
            let request = if let Some(id) = id { request.id(id) } else { request };
            service.call(request.finish()).await.unwrap().map(|answer| answer.into_parts().1)
        };
        send("initialize", Some(0), json!({ "capabilities": {} })).await;
        let text = "fn f(a: &mut [i32]) { for x in a { *x = 0; } }";
        let file =
            json!({ "textDocument": { "uri": URI, "languageId": "", "version": 1, "text": text } });
        send("textDocument/didOpen", None, file.clone()).await;
        for (id, method) in [(1, "atOnce"), (3, "withTheFile")] {
            let error = send(method, Some(id), json!({})).await.unwrap().unwrap_err();
            assert_eq!(error.code, ErrorCode::InternalError);
            assert!(error.message.contains("no such loop"), "{error}");
            let lenses = send("textDocument/codeLens", Some(id + 1), file.clone()).await;
            assert_eq!(lenses.unwrap().unwrap()[0]["command"]["title"], "independent iterations");
        }
    }
}
