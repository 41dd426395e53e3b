//! `looplens.parallelize`: has the editor apply a loop's best fix, after asking if it is unsafe.

use std::sync::Arc;

use looplens_analysis::{AnalyzedLoop, FileAnalysis};
use looplens_depend::Safety;
use looplens_rewrite::{Fix, FixKind};
use serde::Deserialize;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::MessageType;

use super::{Cursor, edit, nearest_loop};
use crate::lsp::asking;
use crate::lsp::error::failure;
use crate::lsp::present::{calls, kernels, loops};
use crate::lsp::session::{OpenFile, Session};

#[derive(Deserialize)]
pub struct Argument {
    #[serde(flatten)]
    cursor: Cursor,
    /// A transformation to apply instead.
    kind: Option<FixKind>,
}

pub async fn run(session: &Arc<Session>, Argument { cursor, kind }: Argument) -> Result<()> {
    let find =
        || cursor.clone().with_offset(session, move |file, offset| fix_at(file, offset, kind));
    let mut fix = find().await?;
    if asking::settle(session, &cursor.text_document.uri, &fix).await {
        fix = find().await?;
    }

    let question = format!("This fix can change the program's results: {}", fix.title);
    if fix.safety == Safety::Unsafe
        && !edit::is_accepted(session, MessageType::WARNING, question, "Apply Anyway").await?
    {
        return Ok(());
    }
    edit::apply(session, fix).await
}

fn fix_at(file: &OpenFile, offset: usize, kind: Option<FixKind>) -> Result<Fix> {
    match kernels::fixes_at(file, offset) {
        Some(Ok(fixes)) => Ok(fixes[0].clone()),
        Some(Err(why)) => Err(failure(format!("This has no fix: {why}."))),
        None if let Some(call) = calls::at_cursor(file.analysis, offset) => {
            call.fix().cloned().map_err(|why| failure(format!("This call has no fix: {why}.")))
        }
        None => {
            let found = &file.analysis.loops[nearest_loop(file, offset)?];
            match kind.map(|kind| found.transformation(kind)) {
                Some(fix) => {
                    fix.cloned().map_err(|why| failure(format!("This has no fix: {why}.")))
                }
                None => best_fix(file.analysis, found),
            }
        }
    }
}

pub fn best_fix(analysis: &FileAnalysis, found: &AnalyzedLoop) -> Result<Fix> {
    loops::waking_fix(analysis, found).or(found.fixes.first()).cloned().ok_or_else(|| {
        let reason = found.no_fix.as_ref().unwrap_or(&found.summary);
        let advice = found.reasons.iter().find_map(|reason| reason.advice.as_deref());
        failure(
            format!("This loop has no fix: {reason}. {}", advice.unwrap_or_default()).trim_end(),
        )
    })
}
