//! The one way to build and run a changed program: confined, with all that it writes under
//! `.looplens/scratch`, which is gone when the job ends.

mod change;
mod copy;
mod counts;
mod marks;
mod outcome;
mod threads;

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use looplens_host::{Preload, Temporary, ViewSettings};
use looplens_probe::EmbeddedFile;
use looplens_project::{Builder, Project};

pub(crate) use self::change::Variation;
pub(crate) use self::copy::{RunOptions, ScratchCopy};
pub(crate) use self::counts::CountingBuild;
pub(crate) use self::marks::{Marks, before_statement};
pub(crate) use self::outcome::{RunOutcome, SHOWN_OUTPUT_BYTES};
pub use self::threads::Threads;
use crate::run::{Job, JobLock, OnProgress, Progress, Recipe, RunError};
use crate::store;

/// A job's hold on the scratch folder.
pub(crate) struct ScratchArea<'a> {
    pub job: &'a Job<'a>,
    folder: Temporary,
    pub project: Project,
    /// Which of its programs.
    program: Option<String>,
    view_settings: ViewSettings,
    /// The folders that hold the sources.
    trees: Vec<PathBuf>,
    dependency_cache: PathBuf,
    folders_made: AtomicUsize,
    /// A copy has been built without any change.
    builds_unchanged: AtomicBool,
    /// Given up last, when the folder has gone.
    _lock: JobLock,
}

impl<'a> ScratchArea<'a> {
    pub fn open(job: &'a Job, progress: OnProgress) -> Result<Self, RunError> {
        Self::with_lock(JobLock::wait(&job.root, job.cancel, progress)?, job, progress)
    }

    pub fn with_lock(lock: JobLock, job: &'a Job, progress: OnProgress) -> Result<Self, RunError> {
        let view_settings = job.view_settings()?;
        let folder = view_settings.own.join(store::SCRATCH);
        let folder = Temporary::folder_at(&folder).map_err(store::unwritable(&folder))?;

        let on_output = &mut |bytes: &[u8]| progress(Progress::Output(bytes));
        let mut builder =
            Builder::new(job.build_options(), view_settings.clone(), job.cancel, on_output);
        let Recipe::Project { project, name } = Recipe::of(job, &mut builder)? else {
            return Err(RunError::CannotRebuild(job.request.target.path.clone()));
        };
        Ok(Self {
            trees: project.source_trees(&mut builder)?,
            dependency_cache: project.dependency_cache(&job.root, &builder)?,
            folders_made: AtomicUsize::new(0),
            builds_unchanged: AtomicBool::new(false),
            _lock: lock,
            job,
            folder,
            project,
            program: name,
            view_settings,
        })
    }

    /// Writes a runtime or a header where a build can find it.
    pub fn place(&self, part: EmbeddedFile) -> Result<PathBuf, RunError> {
        let path = self.folder.path().join(part.name);
        fs::write(&path, part.bytes).map_err(store::unwritable(&path))?;
        Ok(path)
    }

    /// Places a library for `LD_PRELOAD`.
    pub fn preload(&self, part: EmbeddedFile) -> Result<Preload, RunError> {
        let folder = self.folder.path();
        Ok(Preload::place(folder, part).map_err(store::unwritable(folder))?)
    }

    /// An empty folder, for what a run writes.
    pub fn new_folder(&self) -> Result<PathBuf, RunError> {
        let number = self.folders_made.fetch_add(1, Ordering::Relaxed);
        let path = self.folder.path().join(format!("{number:04}"));
        fs::create_dir(&path).map_err(store::unwritable(&path))?;
        Ok(path)
    }
}
