//! `looplens.roofline`: places the hot loops against the ceilings, and sums up the hottest.

use std::sync::Arc;

use looplens_jobs::roofline::roofline;
use looplens_report::RooflineView;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::ProgressToken;

use super::run::RunArgument;
use crate::lsp::session::Session;

pub async fn run(
    session: &Arc<Session>,
    argument: RunArgument,
    token: Option<ProgressToken>,
) -> Result<Option<String>> {
    let job = argument.run(session, "Roofline", token, |saved, request, cancel, progress| {
        let survey = roofline(&saved.workspace, request, None, cancel, progress)?;
        let view = RooflineView::of(saved, &survey);
        let hottest = view.as_ref().and_then(|view| view.points.first()).map(|point| {
            let (file, line) =
                (saved.workspace.display_path(&point.location.file), point.location.line);
            format!("The loop at {file}:{line} is {}.", point.summary)
        });
        Ok(hottest.unwrap_or("No loop that can be counted takes 1% of the time.".into()))
    });
    job.await
}
