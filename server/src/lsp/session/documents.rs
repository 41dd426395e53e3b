//! The files that the editor has open, under the names and versions that it gave them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use looplens_analysis::is_kernel_file;
use looplens_report::AnnotatedFile;
use looplens_source::{Language, SourceFile};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::watch;
use tower_lsp_server::ls_types::Uri;

#[derive(Clone)]
pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub source: Arc<SourceFile>,
    /// Some version has been analysed with its whole program since the file was opened.
    pub was_analyzed: Arc<AtomicBool>,
    /// Held while the file is analysed, so that the requests after one keystroke share one analysis.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    /// The verdicts of this version alone, while the rest of its program is being read.
    pub interim: watch::Sender<Option<AnnotatedFile>>,
}

impl Document {
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// False for a build file, which is open only so that a fix edits its unsaved text.
    pub fn is_source(&self) -> bool {
        Language::of(self.path()).is_some() || is_kernel_file(self.path())
    }
}

/// Keyed by the workspace's path for each file, which has no links in it.
#[derive(Default)]
pub struct Documents(Mutex<FxHashMap<PathBuf, Document>>);

impl Documents {
    pub fn set(&self, uri: Uri, version: i32, source: Arc<SourceFile>) -> Document {
        let mut documents = self.0.lock();
        let old = documents.get(source.path());
        let (turn, was_analyzed) =
            old.map(|it| (it.turn.clone(), it.was_analyzed.clone())).unwrap_or_default();
        let interim = watch::Sender::default();
        let document = Document { uri, version, source, was_analyzed, turn, interim };
        documents.insert(document.path().to_owned(), document.clone());
        document
    }

    /// By name, since the file may be gone by now and its links with it.
    pub fn remove(&self, uri: &Uri) -> Vec<PathBuf> {
        self.0.lock().extract_if(|_, open| open.uri == *uri).map(|(path, _)| path).collect()
    }

    pub fn get(&self, path: &Path) -> Option<Document> {
        self.0.lock().get(path).cloned()
    }

    pub fn is_current(&self, document: &Document) -> bool {
        self.get(document.path()).is_some_and(|open| Arc::ptr_eq(&open.source, &document.source))
    }

    pub fn all(&self) -> Vec<Document> {
        self.0.lock().values().cloned().collect()
    }
}
