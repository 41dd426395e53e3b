//! A copy of source trees, for builds and programs that write beside their sources.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use looplens_source::{ContentHash, Language};
use walkdir::{DirEntry, WalkDir};

use crate::build::files_error;
use crate::symbols::Binary;
use crate::{BuildError, Cancel, ProcessError};

/// Larger files are data, and are linked to once the spare bytes are spent.
const LARGEST_COPY: u64 = 16 << 20;
/// A working folder may be a home folder.
const NEARBY_ENTRIES: usize = 2000;
const NEARBY_BYTES: u64 = 512 << 20;
/// How many folders up a path that starts with `..` still finds something.
const LINKED_PARENTS: usize = 3;
const SKIPPED_FOLDERS: &[&str] = &[".git", ".hg", ".svn", ".looplens", "node_modules"];
/// Cargo's and CMake's build folders, whose files name the original tree.
const BUILD_FOLDER_SIGNS: &[&str] = &["CACHEDIR.TAG", "CMakeFiles/cmake.check_cache"];

pub fn is_copied(entry: &DirEntry) -> bool {
    let is_build_folder = || {
        BUILD_FOLDER_SIGNS.iter().any(|sign| entry.path().join(sign).exists())
            && !entry.path().join("CMakeLists.txt").exists()
    };
    let is_skipped = SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name);
    entry.depth() == 0 || !(is_skipped || entry.file_type().is_dir() && is_build_folder())
}

pub fn is_compiled(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "o" || it == "d") || Binary::open(file).is_program()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All of it, but what the user's own build has compiled.
    Project,
    /// What lies nearest the top. The rest is linked to.
    Nearby,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    Folder,
    Source,
    Data,
    Link,
}

/// Each file keeps its whole path below the mirror's root, so that `../common` means the same.
pub struct Mirror {
    pub root: PathBuf,
    entries: BTreeMap<PathBuf, Treatment>,
    tops: Vec<PathBuf>,
    spare_bytes: u64,
}

impl Mirror {
    pub fn new(root: PathBuf) -> Self {
        Self { root, entries: BTreeMap::new(), tops: Vec::new(), spare_bytes: 0 }
    }

    /// Plans to copy a file or a folder. Projects must come first.
    pub fn include(&mut self, top: &Path, reach: Reach) {
        self.tops.push(top.to_owned());
        if reach == Reach::Nearby {
            return self.include_nearby(top);
        }
        for entry in WalkDir::new(top).into_iter().filter_entry(is_copied).flatten() {
            let is_folder = entry.file_type().is_dir();
            let treatment = if is_folder { Treatment::Folder } else { Treatment::Source };
            self.entries.insert(entry.into_path(), treatment);
        }
    }

    fn include_nearby(&mut self, top: &Path) {
        self.spare_bytes = NEARBY_BYTES;
        let (mut waiting, mut seen) = (VecDeque::from([(top.to_owned(), top.is_dir())]), 0);
        while let Some((path, is_folder)) = waiting.pop_front() {
            let treatment = match is_folder {
                _ if self.entries.get(&path).is_some_and(|it| *it != Treatment::Link) => continue,
                _ if seen > NEARBY_ENTRIES => Treatment::Link,
                true => Treatment::Folder,
                false => Treatment::Data,
            };
            if treatment == Treatment::Folder {
                let inner = WalkDir::new(&path).max_depth(1).sort_by_file_name().into_iter();
                for entry in inner.flatten().skip(1).filter(|it| it.file_name() != ".looplens") {
                    match is_copied(&entry) {
                        true => {
                            waiting.push_back((entry.path().into(), entry.file_type().is_dir()))
                        }
                        false => drop(self.entries.insert(entry.into_path(), Treatment::Link)),
                    }
                }
            }
            seen += 1;
            self.entries.insert(path, treatment);
        }
    }

    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// The user's path for one in the copy. Any other path is left as it is.
    pub fn original_of(&self, copy: &Path) -> PathBuf {
        copy.strip_prefix(&self.root).map_or(copy.to_owned(), |rest| Path::new("/").join(rest))
    }

    pub fn holds(&self, original: &Path) -> bool {
        self.tops.iter().any(|top| original.starts_with(top))
    }

    /// Changes when any of the files does.
    pub fn fingerprint(&self) -> ContentHash {
        let files = self.entries.iter().filter(|(_, it)| **it != Treatment::Folder);
        let stamps =
            files.map(|(f, _)| (f, f.metadata().map(|m| (m.len(), m.modified().ok())).ok()));
        ContentHash::of(format!("{:?}", stamps.collect::<Vec<_>>()).as_bytes())
    }

    /// Starts afresh.
    pub fn copy(&self, cancel: &Cancel) -> Result<(), BuildError> {
        if self.root.exists() {
            fs::remove_dir_all(&self.root).map_err(files_error(&self.root))?;
        }
        let mut spare = self.spare_bytes;
        for (original, treatment) in &self.entries {
            if cancel.is_cancelled() {
                return Err(ProcessError::Cancelled.into());
            }
            match self.copy_entry(original, *treatment, &mut spare) {
                // A working folder may hold other people's files, which the program cannot need.
                Err(cause) if *treatment == Treatment::Data && is_out_of_reach(&cause) => {}
                copied => copied.map_err(files_error(original))?,
            }
        }
        Ok(())
    }

    /// Links to what lies beside the copied trees. Whatever writes there writes to the original.
    pub fn link_neighbours(&self) {
        let parents = self.tops.iter().flat_map(|top| top.ancestors().skip(1).take(LINKED_PARENTS));
        parents.filter(|parent| !self.holds(parent)).for_each(|parent| self.link_entries(parent));
    }

    fn link_entries(&self, folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(NEARBY_ENTRIES) {
            // It fails where there is a copy already.
            let _ = symlink(entry.path(), self.path_of(&entry.path()));
        }
    }

    /// Gives a file other contents, never through a link.
    pub fn write(&self, original: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut folders: Vec<_> = original.ancestors().skip(1).collect();
        while let Some(folder) = folders.pop() {
            let copy = self.path_of(folder);
            let was_link = copy.is_symlink() && fs::remove_file(&copy).is_ok();
            fs::create_dir_all(copy)?;
            if was_link {
                self.link_entries(folder);
            }
        }
        let copy = self.path_of(original);
        if copy.symlink_metadata().is_ok() {
            fs::remove_file(&copy)?;
        }
        fs::write(copy, bytes)
    }

    /// The copy lies inside the project, where a makefile that uses `find` would compile it too.
    pub fn remove_sources(&self) -> Result<(), BuildError> {
        self.sources().try_for_each(|file| fs::remove_file(&file).map_err(files_error(&file)))
    }

    /// Makes a build that goes by dates compile every source again.
    pub fn touch_sources(&self) -> Result<(), BuildError> {
        let touch = |file: &Path| File::open(file)?.set_modified(SystemTime::now());
        let mut copies = self.sources().filter(|file| !file.is_symlink());
        copies.try_for_each(|file| touch(&file).map_err(files_error(&file)))
    }

    fn sources(&self) -> impl Iterator<Item = PathBuf> {
        let files = WalkDir::new(&self.root).into_iter().flatten();
        let sources = files.filter(|f| !f.file_type().is_dir() && Language::of(f.path()).is_some());
        sources.map(DirEntry::into_path)
    }

    fn copy_entry(&self, original: &Path, treatment: Treatment, spare: &mut u64) -> io::Result<()> {
        let copy = self.path_of(original);
        let extension = original.extension().unwrap_or_default();
        if treatment == Treatment::Folder {
            return fs::create_dir_all(copy);
        }

        if treatment == Treatment::Source && is_compiled(original) {
            return Ok(());
        }
        fs::create_dir_all(copy.parent().unwrap_or(&self.root))?;
        if treatment == Treatment::Link {
            return symlink(original, copy);
        }
        let metadata = original.symlink_metadata()?;
        // A library may have come with the project. If there is a rule for it, it is out of date.
        let name = original.file_name().unwrap_or_default().to_string_lossy();
        let is_library = extension == "a" || name.contains(".so");
        let is_needed =
            treatment == Treatment::Source && (metadata.len() <= LARGEST_COPY || is_library);
        if metadata.is_symlink() {
            let target = fs::read_link(original)?;
            let is_inside = self.entries.contains_key(&original.canonicalize().unwrap_or_default());
            symlink(if is_inside && target.is_relative() { &target } else { original }, copy)
        } else if metadata.is_file() && (is_needed || metadata.len() <= *spare) {
            *spare -= if is_needed { 0 } else { metadata.len() };
            fs::copy(original, &copy)?;
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400);
            File::open(copy)?.set_modified(if is_library {
                long_ago
            } else {
                metadata.modified()?
            })
        } else {
            symlink(original, copy)
        }
    }
}

fn is_out_of_reach(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound)
}
