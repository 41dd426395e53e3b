//! Answers a request from the analysis of an open file, of the version that the request was about.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use looplens_analysis::{FileAnalysis, Need};
use looplens_report::{AnnotatedFile, LoopResults};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{Range, Uri};

use super::Session;
use super::documents::Document;
use crate::lsp::error::off_thread;
use crate::lsp::text::Text;

/// How long a lens waits for the rest of the program, before it shows what its own file
/// gives. A file that was just opened has no lenses that could flicker, and waits for nothing.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct OpenFile<'a> {
    pub session: &'a Session,
    pub document: &'a Document,
    pub annotated: &'a AnnotatedFile,
    /// That of `annotated`.
    pub analysis: &'a FileAnalysis,
    pub text: Text<'a>,
}

impl OpenFile<'_> {
    /// Of the loop at an index of the analysis.
    pub fn results(&self, index: usize) -> &LoopResults {
        &self.annotated.results.loops[index]
    }
}

/// The inner error says why the file cannot be analysed.
type Analyzed<T> = Result<std::result::Result<T, looplens_analysis::Error>>;

pub trait Answer<T>: FnOnce(&OpenFile) -> Result<T> + Send + 'static {}
impl<T, F: FnOnce(&OpenFile) -> Result<T> + Send + 'static> Answer<T> for F {}

impl Session {
    /// For what needs no edit. `None` if there is no such file or it cannot be analysed, which
    /// its diagnostic then says.
    pub async fn with_verdicts<T: Send + 'static>(
        self: &Arc<Self>,
        uri: &Uri,
        answer: impl Answer<T>,
    ) -> Result<Option<T>> {
        let Some(document) = self.document(uri) else { return Ok(None) };
        let mut whole = Box::pin(self.clone().analysis(document.clone(), Need::Verdicts));
        let analysis = tokio::select! {
            analysis = &mut whole => analysis?.ok(),
            interim = interim(&document), if self.editor.refreshes_lenses => {
                let session = self.clone();
                tokio::spawn(async move { whole.await.map(|_| session.refresh()) });
                interim
            }
        };
        let Some(analysis) = analysis else { return Ok(None) };
        self.answer(document, analysis, answer).await.map(Some)
    }

    /// The same, but waits for the rest of the program, which says what fixes there are.
    pub async fn with_fixes<T: Send + 'static>(
        self: &Arc<Self>,
        uri: &Uri,
        answer: impl Answer<T>,
    ) -> Result<Option<T>> {
        let Some(document) = self.document(uri) else { return Ok(None) };
        Ok(self.analyze(document, Need::Verdicts, answer).await?.ok())
    }

    /// The same, with all there is to know about the loops in a range.
    pub async fn with_lines<T: Send + 'static>(
        self: &Arc<Self>,
        uri: &Uri,
        Range { start, end }: Range,
        answer: impl Answer<T>,
    ) -> Result<Option<T>> {
        let Some(document) = self.document(uri) else { return Ok(None) };
        let need = Need::Lines(start.line.saturating_add(1)..=end.line.saturating_add(1));
        Ok(self.analyze(document, need, answer).await?.ok())
    }

    /// Fails with `ContentModified` if the file has been edited since `document` was taken.
    pub async fn analyze<T: Send + 'static>(
        self: &Arc<Self>,
        document: Document,
        need: Need,
        answer: impl Answer<T>,
    ) -> Analyzed<T> {
        match self.clone().analysis(document.clone(), need).await? {
            Ok(analysis) => self.answer(document, analysis, answer).await.map(Ok),
            Err(cause) => Ok(Err(cause)),
        }
    }

    fn document(&self, uri: &Uri) -> Option<Document> {
        self.documents.get(&self.path(uri)?)
    }

    async fn analysis(self: Arc<Self>, document: Document, need: Need) -> Analyzed<AnnotatedFile> {
        let turn = document.turn.clone().lock_owned().await;
        if !self.documents.is_current(&document) {
            return Err(Error::content_modified());
        }
        off_thread(move || {
            let is_own =
                |analysis: &FileAnalysis| analysis.source.bytes() == document.source.bytes();
            let show = |analysis| {
                let own = Some(analysis).filter(is_own).map(Arc::new);
                document.interim.send_replace(own.map(|it| self.reporter.annotate(it)));
            };
            let analysis = self.workspace().analyze_for(document.path(), &need, Some(&show));
            let annotated = analysis.map(|it| self.reporter.annotate(it));
            document.interim.send_replace(None);
            document.was_analyzed.store(true, Ordering::Relaxed);
            drop(turn);
            match annotated {
                Ok(file) if !is_own(&file.analysis) => Err(Error::content_modified()),
                annotated => Ok(annotated),
            }
        })
        .await
    }

    async fn answer<T: Send + 'static>(
        self: &Arc<Self>,
        document: Document,
        annotated: AnnotatedFile,
        answer: impl Answer<T>,
    ) -> Result<T> {
        let session = self.clone();
        off_thread(move || {
            let (annotated, analysis) = (&annotated, &*annotated.analysis);
            let text = Text::open(&analysis.source, session.editor.encoding);
            answer(&OpenFile { session: &session, document: &document, annotated, analysis, text })
        })
        .await
    }
}

async fn interim(document: &Document) -> Option<AnnotatedFile> {
    if document.was_analyzed.load(Ordering::Relaxed) {
        tokio::time::sleep(PATIENCE).await;
    }
    document.interim.subscribe().wait_for(Option::is_some).await.ok()?.clone()
}
