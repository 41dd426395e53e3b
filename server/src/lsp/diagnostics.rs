//! Publishes a file's faults. A serial loop is no fault.

use std::sync::Arc;
use std::time::Duration;

use looplens_analysis::Need;
use tower_lsp_server::ls_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Range, Uri};

use super::session::{Document, OpenFile, Session};

const TYPING_PAUSE: Duration = Duration::from_millis(200);
const LONG_PAUSE: Duration = Duration::from_secs(1);

/// Publishes after a pause, unless the file has been edited or closed by then.
pub fn schedule(session: &Arc<Session>, document: Document) {
    if !document.is_source() {
        return;
    }
    let session = session.clone();
    tokio::spawn(async move {
        tokio::time::sleep(TYPING_PAUSE).await;
        let _turn = session.background.lock().await;
        let faults = session.analyze(document.clone(), Need::Verdicts, |file| {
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

pub fn schedule_all(session: &Arc<Session>) {
    session.documents.all().into_iter().for_each(|document| schedule(session, document));
}

/// A job, also one in a terminal, may find that the build ignores a pragma.
pub async fn follow_jobs(session: Arc<Session>) {
    loop {
        session.surveys.changed.notified().await;
        schedule_all(&session);
    }
}

/// An edit can change the verdicts of other files: of those that include this one, or call into it.
pub fn schedule_others(session: &Arc<Session>, edited: &Uri) {
    let (own, others): (Vec<_>, Vec<_>) =
        session.documents.all().into_iter().partition(|it| it.uri == *edited);
    let (session, has_others) = (session.clone(), others.iter().any(Document::is_source));
    tokio::spawn(async move {
        tokio::time::sleep(LONG_PAUSE).await;
        if has_others && own.iter().all(|it| session.documents.is_current(it)) {
            session.refresh();
            others.into_iter().for_each(|document| schedule(&session, document));
        }
    });
}

pub fn of_fault(file: &OpenFile, fault: &looplens_analysis::Diagnostic) -> Diagnostic {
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
