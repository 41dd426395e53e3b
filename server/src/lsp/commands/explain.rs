//! `looplens.explain`: what a click on a verdict shows.

use std::sync::Arc;

use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::MessageType;

use super::{Cursor, nearest_loop};
use crate::lsp::present::calls;
use crate::lsp::present::explanation::HoverText;
use crate::lsp::session::Session;

pub async fn run(session: &Arc<Session>, cursor: Cursor) -> Result<()> {
    let text = cursor.with_offset(session, |file, offset| {
        let call = calls::at_cursor(file.analysis, offset);
        match call.and_then(|call| HoverText::of_call(file, call)) {
            Some(explanation) => Ok(explanation.plain()),
            None => Ok(HoverText::of(file, nearest_loop(file, offset)?).plain()),
        }
    });
    session.client.show_message(MessageType::INFO, text.await?).await;
    Ok(())
}
