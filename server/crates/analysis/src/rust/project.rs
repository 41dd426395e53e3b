//! Finds the crate that a file belongs to, and the crates beside it, as Cargo would.

use looplens_frontend::rust::Loader;
use std::path::{Path, PathBuf};

use looplens_frontend::rust::Crate;

use super::loader::{CachedLoader, ParsedFiles};
use super::manifest::{Manifest, is_inherited};
use crate::files::Inputs;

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
    pub fn of(inputs: &Inputs, parsed: &ParsedFiles, file: &Path) -> Option<Self> {
        let (loader, mut notes) = (CachedLoader { inputs, parsed }, Vec::new());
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
        let trees = roots(package.as_ref(), file).into_iter().filter_map(|root| loader.tree(&root));
        let tree = trees.into_iter().find(|tree| tree.contains(file))?;
        if let Some((line, fault)) = loader.load(file)?.first_error() {
            let name = inputs.files.display_path(file);
            notes.push(format!(
                "{name}:{line} {fault}. The loops that reach it are unknown until it is mended"
            ));
        }
        let code = Crate { tree, dependencies: Vec::new(), edition: DEFAULT_EDITION };
        let mut project = Self { code, package, workspace, table: "dependencies", notes };
        project.read_package(&loader);
        Some(project)
    }

    fn read_package(&mut self, loader: &CachedLoader) {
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
            Some((
                name.replace('-', "_"),
                Manifest::read(loader.inputs, &folder?)?.ok()?.library_root(),
            ))
        });
        let loaded = own
            .into_iter()
            .chain(beside)
            .filter_map(|(name, root)| Some((name, loader.tree(&root)?)));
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
