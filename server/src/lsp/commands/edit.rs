//! Has the editor apply a fix, as one step that it can undo.

use looplens_rewrite::Fix;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::request::{ApplyWorkspaceEdit, Request};
use tower_lsp_server::ls_types::{ApplyWorkspaceEditResponse, MessageActionItem, MessageType};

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

pub async fn apply(session: &Session, fix: Fix) -> Result<()> {
    let response = send(session, &fix, edit_of(session, &fix)?).await?;
    let reason = response.failure_reason.unwrap_or_else(|| "it gave no reason".into());
    response
        .applied
        .then_some(())
        .ok_or_else(|| failure(format!("The editor did not apply the fix: {reason}")))
}

/// Lets the user look first: in the editor's preview, or else by a question.
pub async fn offer(session: &Session, fix: Fix, summary: String) -> Result<()> {
    if !session.editor.previews_edits {
        let is_wanted = is_accepted(session, MessageType::INFO, summary, "Apply").await?;
        return if is_wanted { apply(session, fix).await } else { Ok(()) };
    }
    // VS Code opens its preview for an edit that needs confirmation, and leaves that edit unticked.
    // So it is an empty one, and the real ones start ticked.
    let (mut edit, start) = (edit_of(session, &fix)?, json!({ "line": 0, "character": 0 }));
    let opener = json!({ "range": { "start": start, "end": start }, "newText": "", "annotationId": "preview" });
    edit["documentChanges"][0]["edits"]
        .as_array_mut()
        .into_iter()
        .for_each(|all| all.insert(0, opener.clone()));
    edit["changeAnnotations"] =
        json!({ "preview": { "label": fix.title, "needsConfirmation": true } });
    send(session, &fix, edit).await.map(drop)
}

pub async fn is_accepted(
    session: &Session,
    kind: MessageType,
    question: String,
    answer: &str,
) -> Result<bool> {
    let accept = MessageActionItem { title: answer.into(), properties: Default::default() };
    Ok(session.client.show_message_request(kind, question, Some(vec![accept])).await?.is_some())
}

fn edit_of(session: &Session, fix: &Fix) -> Result<Value> {
    let edit = convert::workspace_edit(session, fix).map_err(|_| failure(convert::OUTDATED_FIX))?;
    Ok(json!(edit))
}

async fn send(session: &Session, fix: &Fix, edit: Value) -> Result<ApplyWorkspaceEditResponse> {
    let params = json!({ "label": fix.title, "edit": edit, "metadata": { "isRefactoring": true } });
    let response = session.client.send_request::<ApplyRefactoring>(params).await?;
    if let Some(follow_up) = fix.follow_up.as_ref().filter(|_| response.applied) {
        session.client.show_message(MessageType::INFO, follow_up).await;
    }
    Ok(response)
}
