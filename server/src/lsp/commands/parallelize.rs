//! `looplens.parallelize`: has the editor apply a loop's best fix, after asking if it is unsafe.

use std::sync::Arc;

use looplens_engine::{AnalyzedLoop, Fix, Safety};
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::request::{ApplyWorkspaceEdit, Request};
use tower_lsp_server::ls_types::{ApplyWorkspaceEditResponse, MessageActionItem, MessageType};

use super::Place;
use crate::lsp::convert;
use crate::lsp::error::failure;
use crate::lsp::session::Session;

/// `workspace/applyEdit` with the `metadata` of LSP 3.18, which the library's type lacks. VS Code
/// saves a refactoring's files together, so a build file's edit is not left behind unsaved.
enum ApplyRefactoring {}

impl Request for ApplyRefactoring {
    type Params = Value;
    type Result = ApplyWorkspaceEditResponse;
    const METHOD: &'static str = ApplyWorkspaceEdit::METHOD;
}

pub async fn run(session: &Arc<Session>, place: Place) -> Result<()> {
    let fix = place.with_loop(session, |file, index| best_fix(&file.analysis.loops[index])).await?;
    if fix.safety == Safety::Unsafe && !is_risk_accepted(session, &fix).await? {
        return Ok(());
    }
    let edit = convert::workspace_edit(session, &fix)
        .map_err(|_| failure("The text has changed since this fix was made. Try again"))?;
    let params = json!({ "label": fix.title, "edit": edit, "metadata": { "isRefactoring": true } });
    let response = session.client.send_request::<ApplyRefactoring>(params).await?;
    if !response.applied {
        let reason = response.failure_reason.unwrap_or_else(|| "it gave no reason".into());
        return Err(failure(format!("The editor did not apply the fix: {reason}")));
    }
    if let Some(follow_up) = fix.follow_up {
        session.client.show_message(MessageType::INFO, follow_up).await;
    }
    Ok(())
}

fn best_fix(subject: &AnalyzedLoop) -> Result<Fix> {
    subject.fixes.first().cloned().ok_or_else(|| {
        let reason = subject.no_fix.as_ref().unwrap_or(&subject.summary);
        let advice = subject.reasons.iter().find_map(|reason| reason.advice.as_deref());
        failure(
            format!("This loop has no fix: {reason}. {}", advice.unwrap_or_default()).trim_end(),
        )
    })
}

async fn is_risk_accepted(session: &Session, fix: &Fix) -> Result<bool> {
    let accept = MessageActionItem { title: "Apply Anyway".into(), properties: Default::default() };
    let question = format!("This fix can change the program's results: {}", fix.title);
    let answer =
        session.client.show_message_request(MessageType::WARNING, question, Some(vec![accept]));
    Ok(answer.await?.is_some())
}
