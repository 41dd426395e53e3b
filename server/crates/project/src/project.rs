//! A folder with the build system that owns it: what a job builds.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use looplens_host::{ConfineError, ForcedRebuild, View};
use looplens_source::Language;

use crate::asking;
use crate::build::{
    BuildCache, BuildTarget, Builder, BuiltProgram, IN_TREE_REBUILD, Result, choose,
};
use crate::system::{About, BuildSystem};
use crate::systems::{self, Commands, Sources, has_main};

pub struct Project {
    system: Box<dyn BuildSystem>,
    path: PathBuf,
}

impl Project {
    /// The project whose build file lies in this folder.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let has_file = |about: About| about.build_files.iter().any(|it| folder.join(it).is_file());
        let system = systems::all().find(|system| has_file(system.about()))?;
        Some(Self { system, path: folder.to_owned() })
    }

    /// The nearest project that compiles the file's language, or the top of the one that it is part of.
    pub fn owning(file: &Path) -> Option<Self> {
        let language = Language::of(file).unwrap_or(Language::C);
        let around = file.ancestors().skip(1).filter_map(Self::in_folder);
        around.filter(|it| it.about().languages.contains(&language)).reduce(|inner, outer| {
            let is_same_system = inner.about().name == outer.about().name;
            if is_same_system && inner.system.is_subfolder(&inner.path) { outer } else { inner }
        })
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
        builder.reusing(self.system.cache(), &self.path, |builder| {
            let target = choose(self.system.programs(&self.path, builder)?, name, &self.path)?;
            let program = self.system.build(&self.path, target, builder)?;
            if !builder.is_for_change() {
                self.record(builder)?;
            }
            Ok(program)
        })
    }

    /// Learns how the project's files are compiled, and stores that for the analysis. A changed
    /// build must differ from the user's only in its build files.
    pub fn ask(&self, builder: &mut Builder) -> Result<()> {
        builder.reusing(self.system.cache(), &self.path, |builder| {
            self.system.programs(&self.path, builder)?;
            self.record(builder)
        })
    }

    fn record(&self, builder: &mut Builder) -> Result<()> {
        let Some(description) = self.system.describe(&self.path, builder)? else { return Ok(()) };
        let also = builder.options().config_files.clone();
        asking::store((self.about().name, &self.path), description, &also, builder)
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

/// What the source files under a folder without a build file add up to.
pub enum LooseFiles {
    NoMain,
    /// Each file with a `main` belongs to this project further down.
    OneProject(Project),
    /// The one file with a `main`. If it is C or C++, the other such files follow.
    OneProgram(Vec<PathBuf>),
    /// The files with a `main`, or in their stead the projects that they belong to.
    Several(Vec<PathBuf>),
}

impl LooseFiles {
    /// `files` are those that are compiled, and not included.
    pub fn sort(folder: &Path, files: impl Iterator<Item = PathBuf>) -> Self {
        let (mut mains, others): (Vec<_>, Vec<_>) = files.partition(|file| has_main(file));
        let owner = |main: &PathBuf| {
            main.ancestors().skip(1).take_while(|it| *it != folder).find_map(Project::in_folder)
        };
        let mut targets: Vec<_> =
            mains.iter().map(|main| owner(main).map_or(main.clone(), |it| it.path)).collect();
        targets.dedup();
        if let ([_], Some(project)) = (&targets[..], mains.first().and_then(owner)) {
            return Self::OneProject(project);
        }
        let is_rust = |file: &Path| Language::of(file) == Some(Language::Rust);
        match &mains[..] {
            [] => return Self::NoMain,
            [main] if is_rust(main) => {}
            [_] => mains.extend(others.into_iter().filter(|file| !is_rust(file))),
            _ => return Self::Several(targets),
        }
        Self::OneProgram(mains)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    const MAIN: &str = "int main(void) {}";

    fn tree(files: &[(&str, &str)]) -> TempDir {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        top
    }

    fn inside(top: &TempDir, path: &Path) -> String {
        format!("/{}", path.strip_prefix(top).unwrap().display())
    }

    fn described(top: &TempDir, project: &Project) -> String {
        format!("{} {}", project.about().name, inside(top, project.path()))
    }

    fn owner(files: &[(&str, &str)], file: &str) -> String {
        let top = tree(files);
        Project::owning(&top.path().join(file)).map_or("none".into(), |it| described(&top, &it))
    }

    fn sorted(files: &[(&str, &str)]) -> String {
        let top = tree(files);
        let list = |paths: Vec<PathBuf>| Vec::from_iter(paths.iter().map(|it| inside(&top, it)));
        let sources = files.iter().map(|(name, _)| top.path().join(name));
        match LooseFiles::sort(top.path(), sources.filter(|it| Language::of(it).is_some())) {
            LooseFiles::NoMain => "nothing".into(),
            LooseFiles::OneProject(project) => described(&top, &project),
            LooseFiles::OneProgram(files) => list(files).join(" with "),
            LooseFiles::Several(targets) => list(targets).join(" or "),
        }
    }

    #[test]
    fn the_first_system_in_the_list_claims_a_folder() {
        let files = [("Cargo.toml", ""), ("CMakeLists.txt", ""), ("GNUmakefile", ""), ("a.c", "")];
        let claims = [0, 1, 2, 3].map(|skipped| {
            Project::in_folder(tree(&files[skipped..]).path()).map(|it| it.about().name)
        });
        assert_eq!(claims, [Some("Cargo"), Some("CMake"), Some("Make"), None]);
    }

    #[test]
    fn a_file_belongs_to_the_nearest_project_for_its_language() {
        let files = [("Makefile", ""), ("rust/Cargo.toml", ""), ("rust/c/Makefile", "")];
        assert_eq!(owner(&files, "rust/a.c"), "Make /");
        assert_eq!(owner(&files, "rust/c/a.c"), "Make /rust/c");
        assert_eq!(owner(&files, "rust/c/a.rs"), "Cargo /rust");
        assert_eq!(owner(&files, "a.rs"), "none");
    }

    #[test]
    fn a_cmake_subfolder_belongs_to_the_project_above_it() {
        let files = [
            ("CMakeLists.txt", "project(top)"),
            ("part/CMakeLists.txt", "add_library(part a.c)"),
            ("vendor/CMakeLists.txt", "PROJECT(vendor)"),
        ];
        assert_eq!(owner(&files, "part/a.c"), "CMake /");
        assert_eq!(owner(&files, "vendor/a.c"), "CMake /vendor");
    }

    #[test]
    fn loose_files_make_a_program_only_around_one_main() {
        assert_eq!(sorted(&[("a.c", "int domain(void);")]), "nothing");
        assert_eq!(sorted(&[("a.c", ""), ("b.c", MAIN), ("c.rs", "")]), "/b.c with /a.c");
        assert_eq!(sorted(&[("a.c", ""), ("b.rs", "fn main() {}")]), "/b.rs");
        assert_eq!(sorted(&[("x/Makefile", ""), ("x/a.c", MAIN), ("x/b.c", MAIN)]), "Make /x");
        assert_eq!(sorted(&[("a.c", MAIN), ("x/Makefile", ""), ("x/b.c", MAIN)]), "/a.c or /x");
    }
}
