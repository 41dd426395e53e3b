//! A workspace whose analyses come with their stored results.

use std::convert::Infallible;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Instant;

use looplens_analysis::{
    AnalyzedLoop, Error, FileAnalysis, FileCache, Inputs, Settings, Weight, Workspace,
};
use looplens_jobs::open_workspace;
use looplens_source::Span;

use crate::results::{FileResults, LoopResults};

const CACHE_BYTES: usize = 8 << 20;
const BYTES_PER_LOOP: usize = 1 << 10;

/// Can be shared between threads.
pub struct Reporter {
    pub workspace: Workspace,
    joins: FileCache<Join>,
}

/// A file's analysis, and what jobs have stored about its loops.
#[derive(Clone)]
pub struct AnnotatedFile {
    pub analysis: Arc<FileAnalysis>,
    pub results: Arc<FileResults>,
}

/// Results, and the analysis that they were laid over. That is freed when the workspace lets it go.
struct Join {
    analysis: Weak<FileAnalysis>,
    results: Arc<FileResults>,
}

impl Weight for Join {
    fn bytes(&self) -> usize {
        self.results.loops.len() * BYTES_PER_LOOP
    }
}

impl Reporter {
    pub fn new(root: &Path, settings: Settings) -> Self {
        Self { workspace: open_workspace(root, settings), joins: FileCache::default() }
    }

    pub fn file(&self, path: &Path) -> Result<AnnotatedFile, Error> {
        Ok(self.annotate(self.workspace.analyze(path)?))
    }

    /// The results are kept until the analysis, or a file that they were read from, changes.
    pub fn annotate(&self, analysis: Arc<FileAnalysis>) -> AnnotatedFile {
        let (inputs, started) = (Inputs::new(&self.workspace), Instant::now());
        let (path, own) = (analysis.source.path().to_owned(), Arc::downgrade(&analysis));
        let last = self.joins.entry(&path).filter(|last| last.value.analysis.ptr_eq(&own));
        if let Some(last) = last.filter(|last| last.holds(&inputs, |_| false)) {
            return AnnotatedFile { results: last.value.results.clone(), analysis };
        }
        let Ok(join) = self.joins.compute(&inputs, &path, |inputs| {
            let results = Arc::new(FileResults::of(inputs, &analysis));
            Ok::<_, Infallible>(Join { analysis: own, results })
        });
        self.joins.trim(CACHE_BYTES, started);
        AnnotatedFile { results: join.results.clone(), analysis }
    }
}

impl AnnotatedFile {
    /// In the order of the text.
    pub fn loops(&self) -> impl Iterator<Item = (&AnalyzedLoop, &LoopResults)> {
        self.analysis.loops.iter().zip(&self.results.loops)
    }

    pub fn loop_at(&self, span: Span) -> Option<(&AnalyzedLoop, &LoopResults)> {
        self.loops().find(|(found, _)| found.span == span)
    }
}
