//! Keeps the latest survey in `.looplens/`, where the command line and the editor both find it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use looplens_profile::{Profile, Run, Times};

use super::SurveyError;
use crate::Error;
use crate::sources::walk;

const FOLDER: &str = ".looplens";
/// Keeps the search for a survey quick in a home folder.
const SEARCHED_ENTRIES: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Survey {
    pub(crate) profile: Profile,
}

impl Survey {
    /// The file is only ever replaced whole.
    pub fn path(root: &Path) -> PathBuf {
        root.join(FOLDER).join("survey.json")
    }

    pub fn load(root: &Path) -> Result<Option<Self>, SurveyError> {
        let path = Self::path(root);
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Error::Unreadable { path, cause }.into()),
        };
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
pub(super) struct Store {
    root: PathBuf,
    latest: Option<Survey>,
}

impl Store {
    pub fn open(root: &Path) -> Result<Self, SurveyError> {
        let latest = Survey::load(root)?;
        create_folder(root)?;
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
        write_whole(&path, &movable).map_err(|cause| SurveyError::Unwritable { path, cause })?;
        Ok(Survey { profile })
    }
}

/// The folder for builds, kept out of version control like the rest.
pub(super) fn build_folder(root: &Path) -> Result<PathBuf, SurveyError> {
    Ok(create_folder(root)?.join("build"))
}

fn create_folder(root: &Path) -> Result<PathBuf, SurveyError> {
    let path = root.join(FOLDER);
    match fs::create_dir_all(&path).and_then(|()| fs::write(path.join(".gitignore"), "*\n")) {
        Ok(()) => Ok(path),
        Err(cause) => Err(SurveyError::Unwritable { path, cause }),
    }
}

fn write_whole(path: &Path, profile: &Profile) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(fs::Permissions::from_mode(0o666));
    let mut file = builder.tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec(profile)?)?;
    file.as_file().sync_data()?;
    Ok(file.persist(path).map(drop)?)
}

fn change_paths(profile: &mut Profile, change: &dyn Fn(&Path) -> PathBuf) {
    for file in &mut profile.times.files {
        file.path = change(&file.path);
    }
    if let Some(previous) = &mut profile.previous {
        change_paths(previous, change);
    }
}
