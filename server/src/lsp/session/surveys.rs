//! The stored surveys. Their files are the only record, so one made in a terminal shows up too.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use looplens_jobs::survey::Survey;
use looplens_report::AnnotatedFile;
use looplens_report::profile::FileTimes;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use walkdir::{DirEntry, WalkDir};

use super::Session;
use crate::lsp::error::off_thread;
use crate::lsp::protocol::SurveyChanged;

/// A few `stat` calls this often work in every editor, which file watchers do not.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const SEARCH_TICKS: u64 = 5;
const SEARCH_DEPTH: usize = 2;

/// When the last of a folder's results was written, and the length of them all.
type ResultsStamp = (SystemTime, u64);

#[derive(Clone)]
struct LoadedSurvey {
    stamp: ResultsStamp,
    /// `None` if the file cannot be read, which the user has been told once.
    survey: Option<Arc<Survey>>,
}

#[derive(Default)]
pub struct Surveys {
    /// By the folder that holds `.looplens`.
    loaded: Mutex<FxHashMap<PathBuf, LoadedSurvey>>,
    /// Told when any stored result has changed.
    pub changed: Notify,
}

impl Session {
    /// The file's times in the newest survey that sampled it.
    pub fn times(&self, file: &AnnotatedFile) -> Option<FileTimes> {
        self.newest_first(self.known_roots()).iter().find_map(|survey| FileTimes::of(survey, file))
    }

    /// The newest survey that sampled the file at `path`, or else the newest of all.
    pub fn current_survey(&self, path: &Path) -> Option<Arc<Survey>> {
        let surveys = self.newest_first(self.known_roots());
        let own = surveys.iter().find(|survey| survey.files().any(|file| file == path));
        own.or(surveys.first()).cloned()
    }

    /// The folders whose survey can concern `path`: all above it within its workspace folder.
    fn roots_above(&self, path: &Path) -> Vec<PathBuf> {
        let folder = self.folder_of(path).unwrap_or_default();
        path.ancestors().take_while(|root| root.starts_with(&folder)).map(Path::to_owned).collect()
    }

    fn known_roots(&self) -> Vec<PathBuf> {
        let mut roots = self.folders();
        roots.extend(self.surveys.loaded.lock().keys().cloned());
        roots.extend(self.documents.all().iter().flat_map(|open| self.roots_above(open.path())));
        roots.sort();
        roots.dedup();
        roots
    }

    fn newest_first(&self, mut roots: Vec<PathBuf>) -> Vec<Arc<Survey>> {
        let written =
            |root: &Path| fs::metadata(Survey::path(root)).and_then(|it| it.modified()).ok();
        roots.sort_by_cached_key(|root| Reverse(written(root)));
        roots.iter().filter_map(|root| self.load(root)?.survey).collect()
    }

    /// Reads the survey again if its file has changed, and then tells the editor.
    fn load(&self, root: &Path) -> Option<LoadedSurvey> {
        let mut known = self.surveys.loaded.lock();
        let stamp = stamp_of(root);
        if stamp != known.get(root).map(|stored| stored.stamp) {
            known.remove(root);
            if let Some(stamp) = stamp {
                let survey = Survey::load(root).inspect_err(|cause| self.warn(cause.to_string()));
                let survey = survey.ok().flatten().map(Arc::new);
                known.insert(root.to_owned(), LoadedSurvey { stamp, survey });
            }
            self.announce_survey();
        }
        known.get(root).cloned()
    }

    fn announce_survey(&self) {
        let client = self.client.clone();
        tokio::spawn(async move { client.send_notification::<SurveyChanged>(()).await });
        self.surveys.changed.notify_one();
        self.refresh();
    }

    /// Looks now at the survey in `root`, and from then on with the others.
    pub fn notice_survey(&self, root: &Path) {
        self.load(root);
    }
}

fn stamp_of(root: &Path) -> Option<ResultsStamp> {
    let files = fs::read_dir(Survey::path(root).parent()?).ok()?.flatten();
    let results = files.filter(|file| file.path().extension().is_some_and(|it| it == "json"));
    let stamps = results.filter_map(|file| file.metadata().ok());
    let stamps = stamps.filter_map(|file| Some((file.modified().ok()?, file.len())));
    stamps.reduce(|a, b| (a.0.max(b.0), a.1 + b.1))
}

/// Keeps up with the surveys for as long as the server runs.
pub async fn watch(session: Arc<Session>) {
    for tick in 0_u64.. {
        let session = session.clone();
        let look = off_thread(move || {
            if tick % SEARCH_TICKS == 0 {
                session.folders().iter().for_each(|folder| search(&session, folder));
            }
            Ok(session.newest_first(session.known_roots()))
        });
        // A panic has been logged, and the next look may go better.
        let _ = look.await;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Finds the surveys that were run from folders above no open file, such as a build folder.
fn search(session: &Session, folder: &Path) {
    let is_searched = |entry: &DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.file_type().is_dir() && !is_hidden && entry.file_name() != "node_modules"
    };
    let folders =
        WalkDir::new(folder).max_depth(SEARCH_DEPTH).into_iter().filter_entry(is_searched);
    folders.flatten().for_each(|entry| session.notice_survey(entry.path()));
}
