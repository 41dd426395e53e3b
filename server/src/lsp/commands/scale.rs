//! `looplens.scale`: fits formulas at several sizes, stores them, and sums them up.

use std::sync::Arc;

use looplens_jobs::scaling::{ScaleOptions, scale};
use looplens_report::sentences;
use serde::Deserialize;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::ProgressToken;

use super::run::RunArgument;
use crate::lsp::session::Session;

#[derive(Deserialize)]
pub struct ScaleArgument {
    #[serde(flatten)]
    run: RunArgument,
    /// `n=200,400,800`
    sizes: String,
    #[serde(default)]
    at: String,
}

pub async fn run(
    session: &Arc<Session>,
    argument: ScaleArgument,
    token: Option<ProgressToken>,
) -> Result<Option<String>> {
    let options =
        ScaleOptions { sizes: argument.sizes, at: argument.at, ..ScaleOptions::default() };
    let job =
        argument.run.run(session, "Fit Scaling", token, move |saved, request, cancel, progress| {
            let scaling = scale(&saved.workspace, request, &options, cancel, progress)?;
            let sentences = sentences::scaling::of_growth(&scaling.program, &scaling.at_label)
                .into_iter()
                .take(3);
            Ok(sentences.chain(scaling.notes).collect::<Vec<_>>().join(" ").replace('`', ""))
        });
    job.await
}
