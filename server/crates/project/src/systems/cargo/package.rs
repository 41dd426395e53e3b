//! Finds the package that a file lies in, and the libraries beside it, as Cargo would.

use std::path::{Path, PathBuf};

use toml_edit::Item;

use super::manifest::{Manifest, is_inherited};
use crate::files::FileReader;
use crate::package::{RustPackage, roots_near};

/// For a manifest that names none.
const FIRST_EDITION: u32 = 2015;

pub struct Package {
    pub manifest: Manifest,
    pub workspace: Option<Manifest>,
}

impl Package {
    /// A manifest that cannot be read ends the search, and leaves a note.
    pub fn around(files: &dyn FileReader, file: &Path, notes: &mut Vec<String>) -> Option<Self> {
        let mut nearest_with = |section, from: &Path| {
            let mut manifests = from.ancestors().filter_map(|folder| Manifest::read(files, folder));
            let found =
                manifests.find(|read| read.iter().all(|it| it.get(&[section]).is_some()))?;
            let note = |why| format!("{why}. Until it is mended, its dependencies are not seen");
            found.map_err(|why| notes.push(note(why))).ok()
        };
        let manifest = nearest_with("package", file.parent()?)?;
        Some(Self { workspace: nearest_with("workspace", manifest.folder()), manifest })
    }

    pub fn describe(&self, files: &dyn FileReader, file: &Path) -> RustPackage {
        RustPackage {
            roots: self.roots(file),
            edition: self.edition().unwrap_or(FIRST_EDITION),
            own_library: self.manifest.library_name().zip(Some(self.manifest.library_root())),
            dependencies: self.path_dependencies(files),
        }
    }

    pub fn in_workspace(&self, keys: &[&str]) -> Option<&Item> {
        self.workspace.as_ref()?.get(keys)
    }

    fn roots(&self, file: &Path) -> Vec<PathBuf> {
        let manifest = &self.manifest;
        let declared =
            ["bin", "example", "test", "bench"].map(|kind| manifest.declared_roots(kind)).concat();
        let mut roots = Vec::from_iter(declared.iter().find(|root| *root == file).cloned());
        roots.extend([manifest.library_root(), manifest.folder().join("src/main.rs")]);
        [roots, declared, roots_near(file, Some(manifest.folder()))].concat()
    }

    fn edition(&self) -> Option<u32> {
        let inherited = || self.in_workspace(&["workspace", "package", "edition"])?.as_str();
        self.manifest.get(&["package", "edition"])?.as_str().or_else(inherited)?.parse().ok()
    }

    fn path_dependencies(&self, files: &dyn FileReader) -> Vec<(String, PathBuf)> {
        let library = |(name, entry): (&str, &Item)| {
            let folder = if is_inherited(entry) {
                let shared = self.in_workspace(&["workspace", "dependencies", name])?;
                self.workspace.as_ref()?.path_of(shared)
            } else {
                self.manifest.path_of(entry)
            };
            Some((name.replace('-', "_"), Manifest::read(files, &folder?)?.ok()?.library_root()))
        };
        let entries =
            self.manifest.entries("dependencies").chain(self.manifest.entries("dev-dependencies"));
        // rayon's calls are modelled, so its text is never read.
        entries.filter(|(name, _)| *name != "rayon").filter_map(library).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::systems::rust_package;
    use crate::testing::Texts;

    fn package_of(texts: &[(&str, &str)], file: &str) -> (RustPackage, Vec<String>) {
        let mut notes = Vec::new();
        (rust_package(&Texts(texts), Path::new(file), &mut notes), notes)
    }

    #[test]
    fn a_member_inherits_its_edition_and_its_dependencies() {
        let top = "[workspace.package]\nedition = '2024'\n\
                   [workspace.dependencies]\nmy-grid = { path = 'grid' }\n";
        let member = "[package]\nname = 'my-sim'\nedition.workspace = true\n\
                      [dependencies]\nmy-grid.workspace = true\nlog = '1'\n";
        let texts = [
            ("/p/Cargo.toml", top),
            ("/p/sim/Cargo.toml", member),
            ("/p/grid/Cargo.toml", "[package]\n[lib]\npath = 'grid.rs'\n"),
        ];
        let (package, _) = package_of(&texts, "/p/sim/src/main.rs");
        assert_eq!(package.edition, 2024);
        assert_eq!(package.own_library, Some(("my_sim".into(), "/p/sim/src/lib.rs".into())));
        assert_eq!(package.dependencies, [("my_grid".into(), "/p/grid/grid.rs".into())]);
    }

    #[test]
    fn a_declared_target_is_its_own_likeliest_root() {
        let texts = [("/p/Cargo.toml", "[package]\n[[bin]]\npath = 'src/tool.rs'\n")];
        let likeliest = |file| package_of(&texts, file).0.roots.remove(0);
        assert_eq!(likeliest("/p/src/tool.rs"), *"/p/src/tool.rs");
        assert_eq!(likeliest("/p/src/grid.rs"), *"/p/src/lib.rs");
    }

    #[test]
    fn a_broken_manifest_leaves_the_file_alone_with_a_note() {
        let texts = [("/p/Cargo.toml", "[package]\n"), ("/p/a/Cargo.toml", "[package")];
        let (package, notes) = package_of(&texts, "/p/a/x.rs");
        assert_eq!(package.edition, 2021);
        assert!(notes[0].starts_with("/p/a/Cargo.toml is not valid TOML"), "{notes:?}");
    }
}
