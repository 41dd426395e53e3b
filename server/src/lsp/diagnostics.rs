//! Publishes a file's faults. A serial loop is no fault.

use std::sync::Arc;
use std::time::Duration;

use tower_lsp_server::ls_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Range};

use super::documents::Document;
use super::session::{OpenFile, Session};

const TYPING_PAUSE: Duration = Duration::from_millis(200);

/// Publishes after a pause, unless the file has been edited or closed by then.
pub fn schedule(session: &Arc<Session>, document: Document) {
    if !document.is_source() {
        return;
    }
    let session = session.clone();
    tokio::spawn(async move {
        tokio::time::sleep(TYPING_PAUSE).await;
        let faults = session.analyze(document.clone(), |file| {
            Ok(file.analysis.diagnostics.iter().map(|fault| of_fault(file, fault)).collect())
        });
        let diagnostics = match faults.await {
            Ok(Ok(faults)) => faults,
            Ok(Err(cause)) => vec![not_analyzed(cause.to_string())],
            Err(bug) => vec![not_analyzed(bug.message.into())],
        };
        if session.documents.is_current(&document) {
            let version = Some(document.version);
            session.client.publish_diagnostics(document.uri, diagnostics, version).await;
        }
    });
}

pub fn of_fault(file: &OpenFile, fault: &looplens_engine::Diagnostic) -> Diagnostic {
    Diagnostic {
        range: file.text.range(fault.span),
        severity: Some(DiagnosticSeverity::WARNING),
        code: Some(NumberOrString::String(fault.code.into())),
        source: Some("looplens".into()),
        message: fault.message.clone(),
        ..Default::default()
    }
}

fn not_analyzed(message: String) -> Diagnostic {
    Diagnostic {
        range: Range::default(),
        severity: Some(DiagnosticSeverity::INFORMATION),
        code: Some(NumberOrString::String("not-analyzed".into())),
        source: Some("looplens".into()),
        message,
        ..Default::default()
    }
}
