//! Keeps the latest survey in `.looplens/`, where the command line and the editor both find it.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_analysis::walk;
use looplens_profile::{Profile, Run, Times};

use super::error::SurveyError;
use crate::store::{self, FOLDER, create_folder, read, write_whole};

/// Keeps the search for a survey quick in a home folder.
const SEARCHED_ENTRIES: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Survey {
    pub profile: Profile,
}

impl Survey {
    /// The file is only ever replaced whole.
    pub fn path(root: &Path) -> PathBuf {
        root.join(FOLDER).join("survey.json")
    }

    /// The user's files that have samples.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.profile.times.files.iter().map(|file| &*file.path)
    }

    pub fn load(root: &Path) -> Result<Option<Self>, SurveyError> {
        let path = Self::path(root);
        let Some(bytes) = read(&path)? else { return Ok(None) };
        let mut profile =
            Profile::from_json(&bytes).map_err(|cause| SurveyError::Stored { path, cause })?;
        let root = root.canonicalize().unwrap_or(root.to_owned());
        change_paths(&mut profile, &|path| root.join(path));
        Ok(Some(Self { profile }))
    }

    /// The newest survey in or under a folder, or else the nearest above it.
    pub fn find(folder: &Path) -> Result<Option<Self>, SurveyError> {
        let written = |root: &Path| fs::metadata(Self::path(root)).and_then(|m| m.modified()).ok();
        let below = walk(folder).take(SEARCHED_ENTRIES).filter(|entry| entry.file_type().is_dir());
        let newest = below.filter_map(|root| Some((written(root.path())?, root.into_path()))).max();
        let above = || folder.ancestors().find(|root| written(root).is_some()).map(Path::to_owned);
        newest.map(|(_, root)| root).or_else(above).map_or(Ok(None), |root| Self::load(&root))
    }
}

/// A project's `.looplens/`, known to be writable and to hold nothing that must be left alone.
pub(crate) struct SurveyStore {
    root: PathBuf,
    latest: Option<Survey>,
}

impl SurveyStore {
    pub fn open(root: &Path) -> Result<Self, SurveyError> {
        create_folder(root)?;
        let latest = Survey::load(root)?;
        Ok(Self { root: root.to_owned(), latest })
    }

    /// A run that failed is not compared with, and does not displace the one that is.
    pub fn save(self, run: Run, times: Times) -> Result<Survey, SurveyError> {
        let earlier = self.latest.map(|survey| survey.profile).and_then(|latest| {
            if latest.run.failure.is_none() { Some(latest) } else { latest.previous.map(|p| *p) }
        });
        let previous = earlier.filter(|earlier| earlier.run.command == run.command);
        let profile = Profile::new(run, times, previous);
        let mut movable = profile.clone();
        change_paths(&mut movable, &|path| {
            path.strip_prefix(&self.root).unwrap_or(path).to_owned()
        });
        let path = Survey::path(&self.root);
        write_whole(&path, &movable).map_err(store::unwritable(&path))?;
        Ok(Survey { profile })
    }
}

fn change_paths(profile: &mut Profile, change: &dyn Fn(&Path) -> PathBuf) {
    for file in &mut profile.times.files {
        file.path = change(&file.path);
    }
    if let Some(previous) = &mut profile.previous {
        change_paths(previous, change);
    }
}
