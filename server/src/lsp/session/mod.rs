//! The state of one connection to an editor.

mod capabilities;
mod documents;
mod open_file;
mod questions;
mod running_job;
mod settings;
pub mod surveys;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_analysis::{Settings, Trust, Workspace};
use looplens_report::Reporter;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp_server::Client;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{InitializeParams, MessageType, Uri, WorkspaceFolder};

use self::capabilities::Editor;
pub use self::documents::Document;
use self::documents::Documents;
pub use self::open_file::OpenFile;
use self::questions::Questions;
pub use self::running_job::RunningJob;
use self::settings::EditorSettings;
pub use self::settings::InitializationOptions;
use self::surveys::Surveys;
use super::error::failure;

pub struct Session {
    pub client: Client,
    pub editor: Editor,
    pub reporter: Reporter,
    pub documents: Documents,
    pub surveys: Surveys,
    pub questions: Questions,
    pub job: Arc<RunningJob>,
    /// Held for an analysis that no request waits for, so that those run one at a time.
    pub background: tokio::sync::Mutex<()>,
    folders: Mutex<Vec<PathBuf>>,
    settings: Mutex<EditorSettings>,
}

impl Session {
    pub fn new(
        client: Client,
        job: Arc<RunningJob>,
        params: &InitializeParams,
        options: &InitializationOptions,
    ) -> Self {
        #[expect(deprecated, reason = "editors without workspace folders still send it")]
        let root = params.root_uri.iter();
        let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
        let mut folders: Vec<PathBuf> = folders.chain(root).filter_map(file_path).collect();
        let trust = if options.trusted == Some(false) { Trust::Untrusted } else { Trust::Trusted };
        let reporter = Reporter::new(
            folders.first().map_or(Path::new("."), PathBuf::as_path),
            Settings { trust, ..Default::default() },
        );
        folders = folders.iter().map(|folder| reporter.workspace.resolve(folder)).collect();
        let session = Self {
            client,
            editor: Editor::of(&params.capabilities),
            reporter,
            documents: Documents::default(),
            surveys: Surveys::default(),
            questions: Questions::default(),
            job,
            background: Default::default(),
            folders: Mutex::new(folders),
            settings: Mutex::default(),
        };
        session.configure(&options.settings);
        session
    }

    pub fn workspace(&self) -> &Workspace {
        &self.reporter.workspace
    }

    pub fn settings(&self) -> EditorSettings {
        *self.settings.lock()
    }

    pub fn configure(&self, settings: &Value) {
        match Option::<EditorSettings>::deserialize(settings) {
            Ok(Some(settings)) => *self.settings.lock() = settings,
            Ok(None) => {}
            Err(cause) => {
                self.warn(format!("A looplens setting is not valid: {cause}. Correct it"))
            }
        }
    }

    /// Guards whatever starts a program on the user's behalf.
    pub fn require_trust(&self) -> Result<()> {
        match self.workspace().settings().trust {
            Trust::Trusted => Ok(()),
            Trust::Untrusted => Err(failure(
                "This starts programs, and the workspace is not trusted. Trust it first",
            )),
        }
    }

    /// A view without the editor's buffers, since a program is built from the files on disk.
    pub fn saved_files(&self, root: &Path) -> Reporter {
        Reporter::new(root, self.workspace().settings())
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.lock().clone()
    }

    /// The outermost workspace folder that holds `path`.
    pub fn folder_of(&self, path: &Path) -> Option<PathBuf> {
        self.folders().into_iter().filter(|folder| path.starts_with(folder)).min()
    }

    /// The folder that keeps the survey of `path`: its workspace folder, or else its own.
    pub fn project_root(&self, path: &Path) -> PathBuf {
        let own = || path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path).to_owned();
        self.folder_of(path).unwrap_or_else(own)
    }

    /// The file or folder that a request is about. The default is the first workspace folder.
    pub fn scope(&self, uri: Option<&Uri>) -> PathBuf {
        uri.and_then(|uri| self.path(uri)).unwrap_or_else(|| self.workspace().root().to_owned())
    }

    pub fn change_folders(&self, added: &[WorkspaceFolder], removed: &[WorkspaceFolder]) {
        let paths = |folders: &[WorkspaceFolder]| -> Vec<PathBuf> {
            folders.iter().filter_map(|folder| self.path(&folder.uri)).collect()
        };
        let removed = paths(removed);
        let mut folders = self.folders.lock();
        folders.retain(|folder| !removed.contains(folder));
        folders.extend(paths(added));
    }

    /// The workspace's path for a URI, if it names a file.
    pub fn path(&self, uri: &Uri) -> Option<PathBuf> {
        Some(self.workspace().resolve(&file_path(uri)?))
    }

    pub fn open(&self, uri: Uri, version: i32, text: String) -> Option<Document> {
        let source = self.workspace().open(&file_path(&uri)?, text.into_bytes());
        Some(self.documents.set(uri, version, source))
    }

    pub fn close(&self, uri: &Uri) {
        for path in self.documents.remove(uri) {
            self.workspace().close(&path);
        }
    }

    pub fn warn(&self, message: String) {
        let client = self.client.clone();
        tokio::spawn(async move { client.show_message(MessageType::WARNING, message).await });
    }

    /// Has the editor ask again for its lenses and hints.
    pub fn refresh(&self) {
        let (client, editor) = (self.client.clone(), self.editor);
        // An editor that refuses will still ask at the next edit.
        tokio::spawn(async move {
            tokio::join!(
                async { editor.refreshes_lenses && client.code_lens_refresh().await.is_ok() },
                async { editor.refreshes_hints && client.inlay_hint_refresh().await.is_ok() },
            )
        });
    }
}

fn file_path(uri: &Uri) -> Option<PathBuf> {
    uri.scheme().as_str().eq_ignore_ascii_case("file").then_some(uri.to_file_path()?.into_owned())
}
