//! What a project's targets come to, as far as the text of its build files tells. Nothing is started.
//!
//! The commands are run in order, into subfolders, includes, functions and loops. Where a condition
//! is not known, both arms are run, and what only one has done is marked as doubtful:
//!
//! ```text
//! set(SOURCES main.c)
//! if(PNG_FOUND)                            not known
//!   list(APPEND SOURCES png.c)             SOURCES is main.c, and perhaps png.c
//!   add_compile_options(-fopenmp)
//! endif()
//! add_executable(app ${SOURCES})           app may compile png.c, and is not sure to have OpenMP
//! ```

mod condition;
mod control;
mod scope;
mod targets;
mod text;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use looplens_source::SourceFile;

pub use self::condition::constant;
pub use self::value::{Fit, UNKNOWN, has_static_flag, is_sure, items, plain, words};
use super::cache::Variable;
use super::syntax::{Command, parse};
use crate::files::FileReader;

/// What is to be read, and for which files.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub files: &'a dyn FileReader,
    /// The top source folder.
    pub project: &'a Path,
    /// No file outside this folder is read.
    pub root: &'a Path,
    /// Only these are looked for by a glob.
    pub units: &'a [PathBuf],
    /// The values that presets and the user's build folders give.
    pub given: &'a [Variable],
    /// `GNU` or `Clang`, as CMake calls them.
    pub compiler: &'a str,
    /// Options, the compiler and the platform could be any. Otherwise they are the defaults and this machine.
    pub is_open: bool,
}

#[derive(Default)]
pub struct Outline {
    pub targets: Vec<Target>,
    pub languages: Vec<Enabled>,
    /// The commands that give an option about OpenMP its default, with that argument's number.
    pub switches: Vec<(Site, usize)>,
    /// What `configure_file` defines, as `NAME=value`.
    pub configured_macros: BTreeSet<String>,
    /// The units whose `LANGUAGE` is set to C++.
    pub compiled_as_cpp: BTreeSet<PathBuf>,
    /// The major and minor version of `cmake_minimum_required`.
    pub oldest_cmake: Option<(u32, u32)>,
    /// Its libraries, or those that it fetches, may be described to other projects.
    pub exports: bool,
    /// It has a `FindOpenMP.cmake` of its own, which may make no targets.
    pub has_own_finder: bool,
    /// A build file has that word in it, or `omp`.
    pub mentions_openmp: bool,
    /// A build file has a flag such as `-static`.
    pub may_link_statically: bool,
    /// The build files that would be read if they were there.
    pub absent_files: BTreeSet<PathBuf>,
    /// A build file could not be followed.
    pub is_partial: bool,
    /// A link was for a target that could not be told.
    pub has_stray_link: bool,
}

/// A language, with the command in a folder's own list that enables it.
pub struct Enabled {
    pub name: String,
    pub site: Site,
    /// No unknown condition is around that command.
    pub is_sure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetKind {
    Program,
    Shared,
    /// Also a library that `BUILD_SHARED_LIBS` may make shared.
    Static,
    Object,
    /// It compiles nothing: an interface library, an imported one or an alias.
    Interface,
    /// A command that is not known names a unit, and so may make a target of it.
    Unseen,
}

pub struct Target {
    pub name: String,
    pub kind: TargetKind,
    pub site: Site,
    /// The first argument at that site is its name and no more.
    pub is_named_at_site: bool,
    /// `find_package(OpenMP)` has run by then.
    pub has_found_openmp: bool,
    /// The current source folder there, and that of the project.
    pub folder: PathBuf,
    pub project_folder: PathBuf,
    /// For each `target_link_libraries`, whether it has a keyword such as `PRIVATE`.
    pub signatures: BTreeSet<bool>,
    /// A command that is not known has been given its name.
    pub is_used_unseen: bool,
    /// By CMake's names. A unit's own are under `NAME path`, and the folder's variables for flags
    /// are among them.
    properties: BTreeMap<String, String>,
    /// The branches of unknown conditions that it is defined in.
    doubts: Vec<usize>,
}

pub struct ListFile {
    pub source: Arc<SourceFile>,
    pub commands: Vec<Command>,
}

/// One command of a build file.
#[derive(Clone)]
pub struct Site {
    pub file: Rc<ListFile>,
    pub number: usize,
}

impl Outline {
    pub fn read(reading: Reading) -> Self {
        control::Run::through(reading)
    }

    /// Several branches may each define a target of one name.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Target> + use<'a> {
        let name = plain(name);
        self.targets.iter().filter(move |target| target.name == name)
    }
}

impl Target {
    pub fn property(&self, name: &str) -> &str {
        self.properties.get(name).map_or("", String::as_str)
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &String)> {
        self.properties.iter()
    }

    /// Whether it lists the file, under `SOURCES` or `INTERFACE_SOURCES`.
    pub fn fit(&self, property: &str, file: &Path) -> Fit {
        let fits = items(self.property(property)).map(|item| value::fit(item, &self.folder, file));
        fits.max().unwrap_or(Fit::No)
    }
}

impl ListFile {
    pub fn new(source: Arc<SourceFile>) -> Rc<Self> {
        Rc::new(Self { commands: parse(source.bytes()), source })
    }
}

impl Site {
    pub fn command(&self) -> &Command {
        &self.file.commands[self.number]
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number && self.file.source.path() == other.file.source.path()
    }
}
