//! A folder with the build system that owns it: what a job builds.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use looplens_host::{ConfineError, ForcedRebuild, ProcessError, View};
use looplens_source::Language;

use crate::asking;
use crate::build::{
    BuildCache, BuildError, BuildTarget, Builder, BuiltProgram, IN_TREE_REBUILD, Result, choose,
};
use crate::system::{About, BuildSystem};
use crate::systems::{Commands, Sources};

pub struct Project {
    system: Box<dyn BuildSystem>,
    path: PathBuf,
}

impl Project {
    pub(crate) fn new(system: Box<dyn BuildSystem>, folder: &Path) -> Self {
        Self { system, path: folder.to_owned() }
    }

    pub(crate) fn system(&self) -> &dyn BuildSystem {
        &*self.system
    }

    /// Files that are compiled into one program, which is named after the first.
    pub fn of_sources(files: Vec<PathBuf>) -> Self {
        Self { path: files[0].clone(), system: Box::new(Sources(files)) }
    }

    /// The user's own shell commands, which run in `folder`.
    pub fn of_commands(folder: &Path, build: String, run: String) -> Self {
        Self { path: folder.to_owned(), system: Box::new(Commands { build, run }) }
    }

    /// Its folder, or the first of the source files that it was made of.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn about(&self) -> About {
        self.system.about()
    }

    pub fn compiles(&self, language: Language) -> bool {
        self.about().languages.contains(&language)
    }

    /// It is of the build system with this name, if there is a name.
    pub fn is_of(&self, system: Option<&str>) -> bool {
        system.is_none_or(|name| name.eq_ignore_ascii_case(self.about().name))
    }

    /// The folders that hold its sources.
    pub fn source_trees(&self, builder: &mut Builder) -> Result<Vec<PathBuf>> {
        self.system.source_trees(&self.path, builder)
    }

    pub fn programs(&self, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let list = |builder: &mut Builder| self.system.programs(&self.path, builder);
        match self.about().lists_without_building {
            true => list(builder),
            false => builder.reusing(self.system.cache(), &self.path, list),
        }
    }

    /// Without a name, it must have one obvious program.
    pub fn build(&self, name: Option<&str>, builder: &mut Builder) -> Result<BuiltProgram> {
        // Without a build file there is one program, whatever the user calls it.
        let name = name.filter(|_| !self.about().build_files.is_empty());
        let (system, path) = (self.about().name, self.path.display());
        tracing::info!(system, %path, program = name, cflags = ?builder.options().cflags, "building");
        builder.want_program(name);
        builder.reusing(self.system.cache(), &self.path, |builder| {
            let target = choose(self.system.programs(&self.path, builder)?, name, &self.path)?;
            let program = self.system.build(&self.path, target, builder)?;
            match self.record(builder) {
                Err(cause @ BuildError::Process(ProcessError::Cancelled)) => return Err(cause),
                // The program is good without one.
                Err(cause) => tracing::warn!(%cause, "the build has left no record"),
                Ok(()) => {}
            }
            Ok(program)
        })
    }

    /// The LLVM text of its own crates, from a changed build.
    pub fn llvm_modules(&self, builder: &mut Builder) -> Result<Vec<Vec<u8>>> {
        self.system.llvm_modules(&self.path, builder)
    }

    /// Learns how the project's files are compiled, and stores that for the analysis. A changed
    /// build must differ from the user's only in its build files.
    pub fn ask(&self, builder: &mut Builder) -> Result<()> {
        tracing::info!(system = self.about().name, path = %self.path.display(), "asking the build");
        builder.reusing(self.system.cache(), &self.path, |builder| {
            self.system.programs(&self.path, builder)?;
            self.record(builder)
        })
    }

    /// Makes the failure the answer for the build files as that builder had them.
    pub fn store_failure(&self, failure: &BuildError, builder: &Builder) -> Result<()> {
        asking::store_failure((self.about(), &self.path), failure, builder)
    }

    fn record(&self, builder: &mut Builder) -> Result<()> {
        if builder.build_edits().is_none() {
            return Ok(());
        }
        let Some(description) = self.system.describe(&self.path, builder)? else { return Ok(()) };
        asking::store_record((self.about(), &self.path), description, builder)
    }

    /// Where changed builds keep the Rust dependencies that they compile. It is the folder that a
    /// survey has filled, if there is one. `root` is the folder that has `.looplens/`.
    pub fn dependency_cache(&self, root: &Path, builder: &Builder) -> Result<PathBuf> {
        let is_shared = self.system.cache() == BuildCache::SharedFolder;
        builder.dependency_cache(if is_shared { &self.path } else { root })
    }

    /// A view in which the next changed build compiles all that has changed. It is `last`, that of
    /// the changed build before, or one that `new_view` makes. `root` is the workspace's.
    pub fn view_for_change(
        &self,
        last: Option<View>,
        new_view: impl FnOnce() -> Result<View, ConfineError>,
        root: &Path,
    ) -> Result<View, ConfineError> {
        let cache = self.system.cache();
        let mut view = last.filter(|_| cache == BuildCache::OwnFolder).map_or_else(new_view, Ok)?;
        let new_sources = ForcedRebuild::NewSources(SystemTime::now());
        match cache {
            BuildCache::OwnFolder => {}
            BuildCache::SharedFolder => view.force_rebuild(new_sources),
            BuildCache::InTree { .. } => view.force_rebuild(IN_TREE_REBUILD),
            BuildCache::None => {
                view.force_rebuild(new_sources);
                view.copy_if_unconfined(&[root.to_owned()]);
            }
        }
        Ok(view)
    }
}
