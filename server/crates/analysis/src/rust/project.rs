//! Finds the crate that a file belongs to, and the crates beside it, as Cargo would.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use looplens_frontend::rust::{Crate, Loader, ParsedFile, Tree};

use super::manifest::{Manifest, is_inherited};
use crate::ANALYSIS_STACK_BYTES;
use crate::workspace::inputs::Inputs;

/// For a file with no manifest.
const DEFAULT_EDITION: u32 = 2021;

pub(super) struct Project {
    pub code: Crate,
    pub package: Option<Manifest>,
    pub workspace: Option<Manifest>,
    /// The table of the manifest that the file's target takes its own dependencies from.
    pub table: &'static str,
    pub notes: Vec<String>,
}

impl Project {
    pub fn of(inputs: &Inputs, file: &Path) -> Option<Self> {
        let mut notes = Vec::new();
        let mut nearest = |from: &Path, section| {
            from.ancestors().find_map(|folder| match Manifest::read(inputs, folder)? {
                Ok(manifest) => manifest.get(&[section]).is_some().then_some(Some(manifest)),
                Err(why) => {
                    notes.push(format!("{why}. Until it is mended, its dependencies are not seen"));
                    Some(None)
                }
            })?
        };
        let package = nearest(file.parent()?, "package");
        let workspace = package.as_ref().and_then(|package| nearest(package.folder(), "workspace"));
        let trees =
            roots(package.as_ref(), file).into_iter().filter_map(|root| load(inputs, &root));
        let tree = trees.into_iter().find(|tree| tree.contains(file))?;
        if let Some((line, fault)) = parse(inputs, file)?.first_error() {
            let name = inputs.workspace.display_path(file);
            notes.push(format!(
                "{name}:{line} {fault}. The loops that reach it are unknown until it is mended"
            ));
        }
        let code = Crate { tree, dependencies: Vec::new(), edition: DEFAULT_EDITION };
        let mut project = Self { code, package, workspace, table: "dependencies", notes };
        project.read_package(inputs);
        Some(project)
    }

    fn read_package(&mut self, inputs: &Inputs) {
        let Some(package) = &self.package else { return };
        let inherited = |keys: &[&str]| self.workspace.as_ref()?.get(keys);
        let edition = package.get(&["package", "edition"]).and_then(|edition| {
            edition.as_str().or_else(|| inherited(&["workspace", "package", "edition"])?.as_str())
        });
        self.code.edition = edition.and_then(|edition| edition.parse().ok()).unwrap_or(2015);
        let root = self.code.tree.root_path();
        let is_under = |folder| root.starts_with(package.folder().join(folder));
        if is_under("build.rs") {
            self.table = "build-dependencies";
        } else if ["tests", "benches", "examples"].into_iter().any(is_under) {
            self.table = "dev-dependencies";
        }
        let own =
            package.library_name().zip(Some(package.library_root()).filter(|own| own != root));
        let entries = package.entries("dependencies").chain(package.entries("dev-dependencies"));
        // rayon's calls are modelled, so its text is never read.
        let beside = entries.filter(|(name, _)| *name != "rayon").filter_map(|(name, entry)| {
            let folder = match is_inherited(entry) {
                true => self.workspace.as_ref()?.path_of(inherited(&[
                    "workspace",
                    "dependencies",
                    name,
                ])?),
                false => package.path_of(entry),
            };
            Some((name.replace('-', "_"), Manifest::read(inputs, &folder?)?.ok()?.library_root()))
        });
        let loaded = own
            .into_iter()
            .chain(beside)
            .filter_map(|(name, root)| Some((name, load(inputs, &root)?)));
        self.code.dependencies = loaded.collect();
    }
}

/// The files that could be the root of the crate, the likeliest first. The last is the file itself.
fn roots(package: Option<&Manifest>, file: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    if let Some(package) = package {
        let declared =
            ["bin", "example", "test", "bench"].map(|kind| package.declared_roots(kind)).concat();
        roots.extend(declared.iter().find(|root| *root == file).cloned());
        roots.push(package.library_root());
        roots.push(package.folder().join("src/main.rs"));
        roots.extend(declared);
    }
    let folders = file
        .ancestors()
        .skip(1)
        .take_while(|folder| package.is_none_or(|it| *folder != it.folder()));
    roots
        .extend(folders.take(3).flat_map(|folder| [folder.join("main.rs"), folder.join("lib.rs")]));
    roots.push(file.to_owned());
    roots
}

fn parse(inputs: &Inputs, path: &Path) -> Option<Arc<ParsedFile>> {
    let parsed = inputs.workspace.rust_files.get_or_compute(inputs, &path.to_owned(), |inputs| {
        Ok(ParsedFile::new(&*inputs.read(path)?))
    });
    parsed.ok()
}

fn load(inputs: &Inputs, root: &Path) -> Option<Tree> {
    Some(Tree::load(parse(inputs, root)?, inputs))
}

impl Loader for Inputs<'_> {
    fn load(&self, path: &Path) -> Option<Arc<ParsedFile>> {
        parse(self, path)
    }

    /// Parses the new ones into the cache, on several threads.
    fn expect(&self, mut paths: Vec<PathBuf>) {
        paths.retain(|path| self.workspace.rust_files.entry(path).is_none() && path.is_file());
        if paths.len() < 2 {
            return;
        }
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let (helpers, next) = (cores.min(paths.len()) - 1, AtomicUsize::new(0));
        let work = || {
            while let Some(path) = paths.get(next.fetch_add(1, Ordering::Relaxed)) {
                parse(self, path);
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
