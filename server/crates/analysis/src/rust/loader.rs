//! Finds the crate that a file belongs to, and hands the front end its parsed files from a cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use looplens_frontend::rust::{Crate, FileLoader, ModuleTree, ParsedFile};
use looplens_project::rust_package;
use looplens_source::Language;

use crate::ANALYSIS_STACK_BYTES;
use crate::files::{FileCache, Inputs, Weight};

pub(crate) type ParsedFiles = FileCache<ParsedFile>;

impl Weight for ParsedFile {
    fn bytes(&self) -> usize {
        self.memory()
    }
}

pub(super) struct CachedLoader<'a> {
    pub inputs: &'a Inputs<'a>,
    pub parsed: &'a ParsedFiles,
}

impl CachedLoader<'_> {
    /// With the libraries beside it. What cannot be read leaves a note for the user.
    pub fn crate_of(&self, file: &Path, notes: &mut Vec<String>) -> Option<Crate> {
        let package = rust_package(self.inputs, file, notes);
        let mut trees = package.roots.iter().filter_map(|root| self.tree(root));
        let tree = trees.find(|tree| tree.contains(file))?;
        if let Some((line, fault)) = self.load(file)?.first_error() {
            let name = self.inputs.files.display_path(file);
            notes.push(format!(
                "{name}:{line} {fault}. The loops that reach it are unknown until it is mended"
            ));
        }
        for (path, line) in tree.invalid_files() {
            let name = self.inputs.files.display_path(path);
            notes.push(format!(
                "{name}:{line} is not UTF-8, which rustc needs. Save it as UTF-8 to have it analysed"
            ));
        }
        let is_library = package.own_library.as_ref().is_some_and(|it| it.1 == tree.root_path());
        let programs = if is_library { self.programs(&tree, &package.roots) } else { Vec::new() };
        let own = package.own_library.filter(|(_, root)| root != tree.root_path());
        let libraries = own.into_iter().chain(package.dependencies);
        let dependencies = libraries.filter_map(|(name, root)| Some((name, self.tree(&root)?)));
        let (edition, rayon_name) = (package.edition, package.rayon_name);
        Some(Crate {
            dependencies: dependencies.collect(),
            programs,
            tree,
            edition,
            rayon_name,
            denies_unused: package.denies_unused,
        })
    }

    /// The other crates in a library's folder, among them those that Cargo finds in `bin`.
    fn programs(&self, library: &ModuleTree, roots: &[PathBuf]) -> Vec<ModuleTree> {
        let folder = library.root_path().with_file_name("");
        let found = std::fs::read_dir(folder.join("bin")).into_iter().flatten().flatten();
        let found = found.flat_map(|entry| [entry.path().join("main.rs"), entry.path()]);
        let roots = BTreeSet::from_iter(roots.iter().cloned().chain(found));
        let is_program = |root: &&PathBuf| {
            root.starts_with(&folder)
                && Language::of(root) == Some(Language::Rust)
                && !library.contains(root)
        };
        roots.iter().filter(is_program).filter_map(|root| self.tree(root)).collect()
    }

    pub fn tree(&self, root: &Path) -> Option<ModuleTree> {
        Some(ModuleTree::load(self.load(root)?, self))
    }
}

impl FileLoader for CachedLoader<'_> {
    fn load(&self, path: &Path) -> Option<Arc<ParsedFile>> {
        let parse = |inputs: &Inputs| Ok(ParsedFile::new(&*inputs.read(path)?));
        self.parsed.get_or_compute(self.inputs, path, parse).ok()
    }

    /// Parses the new ones into the cache, on several threads.
    fn expect(&self, mut paths: Vec<PathBuf>) {
        paths.retain(|path| self.parsed.entry(path).is_none() && path.is_file());
        if paths.len() < 2 {
            return;
        }
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let (helpers, next) = (cores.min(paths.len()) - 1, AtomicUsize::new(0));
        let work = || {
            while let Some(path) = paths.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.load(path);
            }
        };
        thread::scope(|scope| {
            for _ in 0..helpers {
                // One that cannot start leaves its share to the others.
                let builder = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
                drop(builder.spawn_scoped(scope, work));
            }
            work();
        });
    }
}
