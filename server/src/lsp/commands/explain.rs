//! `looplens.explain`: what a click on a verdict shows.

use std::sync::Arc;

use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::MessageType;

use super::Place;
use crate::lsp::explanation::Explanation;
use crate::lsp::session::Session;

pub async fn run(session: &Arc<Session>, place: Place) -> Result<()> {
    let text = place.with_loop(session, |file, index| Ok(Explanation::of(file, index).plain()));
    session.client.show_message(MessageType::INFO, text.await?).await;
    Ok(())
}
