//! `workspace/executeCommand`: one module for each command. Each takes one argument.

mod ask;
mod check;
mod edit;
mod explain;
mod parallelize;
mod roofline;
mod run;
mod scale;
mod speedup;
mod survey;

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{
    ExecuteCommandParams, MessageType, OptionalVersionedTextDocumentIdentifier, Position, Range,
};

use self::run::Invocation;
use super::error::failure;
use super::present::loops;
use super::protocol::{
    ASK, CHECK, EXPLAIN, IMPORT, PARALLELIZE, PREDICT, ROOFLINE, SCALE, SHOW_FOLLOW_UP, SURVEY,
    TUNE, VERIFY,
};
use super::session::{OpenFile, Session};

pub async fn execute(
    session: &Arc<Session>,
    params: ExecuteCommandParams,
) -> Result<Option<Value>> {
    let token = params.work_done_progress_params.work_done_token.clone();
    let call = Invocation { session, token };
    let mut summary = None;
    match params.command.as_str() {
        SURVEY => summary = survey::survey(call, argument(&params)?).await?,
        IMPORT => summary = survey::import(call, argument(&params)?).await?,
        SCALE => summary = scale::run(call, argument(&params)?).await?,
        ROOFLINE => summary = roofline::run(call, argument(&params)?).await?,
        PREDICT => summary = speedup::predict(call, argument(&params)?).await?,
        VERIFY => summary = speedup::verify(call, argument(&params)?).await?,
        TUNE => summary = speedup::tune(call, argument(&params)?).await?,
        CHECK => summary = check::run(call, argument(&params)?).await?,
        ASK => summary = ask::run(call, argument(&params)?).await?,
        PARALLELIZE => parallelize::run(session, argument(&params)?).await?,
        EXPLAIN => explain::run(session, argument(&params)?).await?,
        SHOW_FOLLOW_UP => {
            session.client.show_message(MessageType::INFO, argument::<String>(&params)?).await;
        }
        other => return Err(Error::invalid_params(format!("looplens has no command {other}"))),
    }
    Ok(summary.map(Value::String))
}

fn argument<T: DeserializeOwned>(params: &ExecuteCommandParams) -> Result<T> {
    T::deserialize(params.arguments.first().unwrap_or(&Value::Object(Default::default()))).map_err(
        |cause| {
            Error::invalid_params(format!("the argument of {} is wrong: {cause}", params.command))
        },
    )
}

/// A cursor. One from a lens has the version of the text that the lens was made for.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cursor {
    text_document: OptionalVersionedTextDocumentIdentifier,
    position: Position,
}

impl Cursor {
    /// Answers about the nearest loop, which `answer` is given by its index.
    async fn with_loop<T: Send + 'static>(
        self,
        session: &Arc<Session>,
        answer: impl FnOnce(&OpenFile, usize) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with_offset(session, |file, offset| answer(file, nearest_loop(file, offset)?)).await
    }

    async fn with_offset<T: Send + 'static>(
        self,
        session: &Arc<Session>,
        answer: impl FnOnce(&OpenFile, usize) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { text_document: named, position } = self;
        let answered =
            session.with_lines(&named.uri, Range::new(position, position), move |file| {
                if named.version.is_some_and(|version| version != file.document.version) {
                    return Err(failure(
                        "The file has changed since this lens was drawn. Try again",
                    ));
                }
                answer(file, file.text.offset(position))
            });
        answered.await?.ok_or_else(|| failure("This is not an open file that looplens can analyse"))
    }
}

fn nearest_loop(file: &OpenFile, offset: usize) -> Result<usize> {
    let nearest = loops::at_cursor(file.analysis, offset).first().copied();
    nearest.ok_or_else(|| failure("There is no loop here. Put the cursor in one"))
}
