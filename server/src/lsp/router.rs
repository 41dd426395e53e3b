//! Sends each message to its handler. A notification changes the session before it first waits,
//! since messages keep their order only up to that point.

use std::sync::{Arc, OnceLock};

use looplens_jobs::survey::Survey;
use looplens_report::profile::Disclosure;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionParams, CodeActionResponse, CodeLens, CodeLensParams,
    DidChangeConfigurationParams, DidChangeTextDocumentParams, DidChangeWatchedFilesParams,
    DidChangeWorkspaceFoldersParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    DidSaveTextDocumentParams, ExecuteCommandParams, Hover, HoverParams, InitializeParams,
    InitializeResult, InitializedParams, InlayHint, InlayHintParams, Range, ServerInfo, Uri,
    WorkDoneProgressCancelParams,
};
use tower_lsp_server::{Client, LanguageServer, LspService, LspServiceBuilder};

use super::error::{failure, off_thread};
use super::jobs::CancelOnDrop;
use super::protocol::{self, HeatParams, Hotspots, LineHeat, ReportParams, Scope, Targets};
use super::requests::code_action::ActionKey;
use super::session::{InitializationOptions, OpenFile, RunningJob, Session, surveys};
use super::{asking, commands, convert, diagnostics, requests};

pub struct Router {
    client: Client,
    job: Arc<RunningJob>,
    session: OnceLock<Arc<Session>>,
}

pub fn builder(job: Arc<RunningJob>) -> LspServiceBuilder<Router> {
    LspService::build(|client| Router { client, job, session: OnceLock::new() })
        .custom_method("window/workDoneProgress/cancel", Router::cancel_progress)
        .custom_method(protocol::TARGETS, Router::targets)
        .custom_method(protocol::HOTSPOTS, Router::hotspots)
        .custom_method(protocol::HEAT, Router::heat)
        .custom_method(protocol::REPORT, Router::report)
}

impl Router {
    pub fn session(&self) -> &Arc<Session> {
        self.session.get().expect("the library lets nothing through before `initialize`")
    }

    fn set_text(&self, uri: Uri, version: i32, text: String) {
        if let Some(document) = self.session().open(uri, version, text) {
            diagnostics::schedule(self.session(), document);
        }
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.job.cancel(&params.token);
    }

    async fn targets(&self, scope: Scope) -> Result<Targets> {
        let (session, guard) = (self.session().clone(), CancelOnDrop::default());
        self.job.give_way().await;
        let (path, cancel) = (session.scope(scope.uri.as_ref()), guard.0.clone());
        off_thread(move || requests::targets::targets(&session, &path, &cancel)).await
    }

    async fn hotspots(&self, scope: Scope) -> Result<Option<Hotspots>> {
        self.with_survey(scope, |session, survey| Ok(requests::hotspots::hotspots(session, survey)))
            .await
    }

    async fn report(&self, params: ReportParams) -> Result<Option<String>> {
        let disclosure = Disclosure::asked(params.include_arguments);
        self.with_survey(params.scope, move |session, survey| {
            looplens_report::page::render(survey, &session.reporter, disclosure).map_err(failure)
        })
        .await
    }

    async fn heat(&self, params: HeatParams) -> Result<Vec<LineHeat>> {
        let uri = params.text_document.uri;
        let lines = self.session().with_verdicts(&uri, |file| Ok(requests::heat::lines(file)));
        Ok(lines.await?.unwrap_or_default())
    }

    async fn with_survey<T: Send + 'static>(
        &self,
        scope: Scope,
        answer: impl FnOnce(&Session, &Survey) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let session = self.session().clone();
        off_thread(move || {
            let survey = session.current_survey(&session.scope(scope.uri.as_ref()));
            survey.map(|survey| answer(&session, &survey)).transpose()
        })
        .await
    }
}

impl LanguageServer for Router {
    async fn initialize(&self, mut params: InitializeParams) -> Result<InitializeResult> {
        let options: InitializationOptions = match params.initialization_options.take() {
            Some(options) => serde_json::from_value(options).map_err(|cause| {
                Error::invalid_params(format!("initializationOptions is not valid: {cause}"))
            })?,
            None => InitializationOptions::default(),
        };
        let session = Session::new(self.client.clone(), self.job.clone(), &params, &options);
        let session = self.session.get_or_init(|| Arc::new(session));
        Ok(InitializeResult {
            capabilities: session.editor.server_capabilities(),
            server_info: Some(ServerInfo {
                name: "looplens".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
            ..Default::default()
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        tokio::spawn(surveys::watch(self.session().clone()));
        tokio::spawn(diagnostics::follow_jobs(self.session().clone()));
        tokio::spawn(asking::watch(self.session().clone()));
    }

    async fn shutdown(&self) -> Result<()> {
        self.job.stop().await;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let document = params.text_document;
        self.set_text(document.uri, document.version, document.text);
        self.session().questions.arisen.notify_one();
    }

    async fn did_change(&self, mut params: DidChangeTextDocumentParams) {
        if let Some(whole) = params.content_changes.pop() {
            let uri = params.text_document.uri;
            self.set_text(uri.clone(), params.text_document.version, whole.text);
            diagnostics::schedule_others(self.session(), &uri);
        }
    }

    /// Other files may include this one, or be built by it.
    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let session = self.session();
        let saved =
            session.path(&params.text_document.uri).and_then(|it| session.documents.get(&it));
        match saved.is_some_and(|document| document.is_source()) {
            true => session.questions.arisen.notify_one(),
            false => session.questions.build_file_changed(),
        }
        asking::show_answers(session);
    }

    /// Only build files are watched. Our own builds write some too.
    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        if params.changes.iter().any(|change| !change.uri.as_str().contains("/.looplens/")) {
            self.session().questions.build_file_changed();
            asking::show_answers(self.session());
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.session().close(&params.text_document.uri);
        self.client.publish_diagnostics(params.text_document.uri, Vec::new(), None).await;
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.session().configure(&params.settings["looplens"]);
        self.session().questions.arisen.notify_one();
        self.session().refresh();
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.session().change_folders(&params.event.added, &params.event.removed);
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let uri = params.text_document.uri;
        self.session().with_verdicts(&uri, |file| Ok(requests::code_lens::lenses(file))).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        let (uri, range) = (params.text_document.uri, params.range);
        self.session()
            .with_verdicts(&uri, move |file| Ok(requests::inlay_hint::hints(file, range)))
            .await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let place = params.text_document_position_params;
        let range = Range::new(place.position, place.position);
        let hover = self.session().with_lines(&place.text_document.uri, range, move |file| {
            Ok(requests::hover::hover(file, place.position))
        });
        Ok(hover.await?.flatten())
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let (session, uri, range) =
            (self.session(), params.text_document.uri.clone(), params.range);
        let answer = move |file: &OpenFile| requests::code_action::actions(file, params);
        match session.editor.resolves_actions {
            true => session.with_fixes(&uri, answer).await,
            false => session.with_lines(&uri, range, answer).await,
        }
    }

    async fn code_action_resolve(&self, action: CodeAction) -> Result<CodeAction> {
        let origin: ActionKey = serde_json::from_value(action.data.unwrap_or_default())
            .map_err(|_| Error::invalid_params("looplens did not offer this action"))?;
        let (session, uri, range) = (self.session(), origin.document.uri.clone(), origin.range);
        let resolve = async || {
            let (origin, title) = (origin.clone(), action.title.clone());
            let resolved = session.with_lines(&uri, range, move |file| {
                requests::code_action::resolve(file, &origin, &title)
            });
            resolved.await?.ok_or_else(|| failure(convert::OUTDATED_FIX))
        };
        let (resolved, fix) = resolve().await?;
        match asking::settle(session, &uri, &fix).await {
            true => Ok(resolve().await?.0),
            false => Ok(resolved),
        }
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self.session(), params).await
    }
}
