//! Finds the package that a file lies in, its workspace and its dependencies, as Cargo would.

use std::path::{Path, PathBuf};

use looplens_source::without_dots;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Normal,
    Development,
    Build,
}

pub struct Dependency<'a> {
    pub key: &'a str,
    pub table: Table,
    /// It stands under `[target.…]`.
    pub is_for_some_targets: bool,
    pub entry: &'a Item,
    /// The entry that gives its version or its path, which may be the workspace's.
    pub definition: (&'a Manifest, &'a Item),
}

impl Table {
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "dependencies",
            Self::Development => "dev-dependencies",
            Self::Build => "build-dependencies",
        }
    }
}

impl Dependency<'_> {
    pub fn package(&self) -> &str {
        self.definition.1.get("package").and_then(Item::as_str).unwrap_or(self.key)
    }
}

impl Package {
    /// A manifest that cannot be read ends the search, and leaves a note.
    pub fn around(files: &dyn FileReader, file: &Path, notes: &mut Vec<String>) -> Option<Self> {
        let mut nearest = |from: &Path, is_wanted: &dyn Fn(&Manifest) -> bool| {
            let mut manifests = from.ancestors().filter_map(|folder| Manifest::read(files, folder));
            let found = manifests.find(|read| read.iter().all(is_wanted))?;
            let note = |why| format!("{why}. Until it is mended, its dependencies are not seen");
            found.map_err(|why| notes.push(note(why))).ok()
        };
        let manifest = nearest(file.parent()?, &|it| it.get(&["package"]).is_some())?;
        let folder = manifest.folder();
        let named = manifest.get(&["package", "workspace"]).and_then(Item::as_str);
        let from = without_dots(&folder.join(named.unwrap_or("")));
        let workspace =
            nearest(&from, &|it| it.get(&["workspace"]).is_some() && !excludes(it, folder));
        Some(Self { workspace, manifest })
    }

    pub fn describe(&self, files: &dyn FileReader, file: &Path) -> RustPackage {
        let all = self.dependencies();
        let rayon = all.iter().find(|it| it.package() == "rayon").map_or("rayon", |it| it.key);
        RustPackage {
            roots: self.roots(file),
            edition: self.field("edition").and_then(|it| it.parse().ok()).unwrap_or(FIRST_EDITION),
            own_library: self.manifest.library_name().zip(Some(self.manifest.library_root())),
            dependencies: all.iter().filter_map(|it| library_of(it, files)).collect(),
            rayon_name: rayon.replace('-', "_"),
            denies_unused: self.denies_unused(),
        }
    }

    fn denies_unused(&self) -> bool {
        let shared = self
            .workspace
            .as_ref()
            .filter(|_| self.manifest.get(&["lints"]).is_some_and(is_inherited));
        let (manifest, keys) = match shared {
            Some(workspace) => (workspace, &["workspace", "lints", "rust"][..]),
            None => (&self.manifest, &["lints", "rust"][..]),
        };
        manifest.entries(keys).any(|(lint, entry)| {
            let level = entry.get("level").unwrap_or(entry).as_str();
            level == Some("deny") && (lint == "warnings" || lint.starts_with("unused"))
        })
    }

    pub fn in_workspace(&self, keys: &[&str]) -> Option<&Item> {
        self.workspace.as_ref()?.get(keys)
    }

    /// A field of `[package]`, inherited or not.
    pub fn field(&self, name: &str) -> Option<&str> {
        let inherited = || self.in_workspace(&["workspace", "package", name])?.as_str();
        self.manifest.get(&["package", name])?.as_str().or_else(inherited)
    }

    /// The manifests show that it belongs to its workspace. A member may also be one only because
    /// another depends on it.
    pub fn is_surely_a_member(&self) -> bool {
        let Some(workspace) = &self.workspace else { return false };
        let folder = self.manifest.folder();
        let names_it = |pattern: &str| {
            let pattern = without_dots(&workspace.folder().join(pattern));
            pattern.iter().count() == folder.iter().count()
                && pattern.iter().zip(folder).all(|(part, own)| part == "*" || part == own)
        };
        workspace.folder() == folder
            || workspace.strings(&["workspace", "members"]).any(names_it)
            || self.manifest.entries(&["package"]).any(|(_, value)| is_inherited(value))
    }

    pub fn dependencies(&self) -> Vec<Dependency<'_>> {
        let targets = self.manifest.entries(&["target"]).map(|(name, _)| vec!["target", name]);
        let mut all = Vec::new();
        for prefix in [Vec::new()].into_iter().chain(targets) {
            for table in [Table::Normal, Table::Development, Table::Build] {
                let entries = self.manifest.entries(&[&prefix[..], &[table.name()]].concat());
                all.extend(entries.map(|(key, entry)| {
                    let shared = self.shared(key).filter(|_| is_inherited(entry));
                    let definition = shared.unwrap_or((&self.manifest, entry));
                    Dependency {
                        key,
                        table,
                        is_for_some_targets: !prefix.is_empty(),
                        entry,
                        definition,
                    }
                }));
            }
        }
        all
    }

    /// The entry of this name that the workspace offers.
    pub fn shared(&self, key: &str) -> Option<(&Manifest, &Item)> {
        self.workspace.as_ref().zip(self.in_workspace(&["workspace", "dependencies", key]))
    }

    /// The first files of its crates, each with the table that the crate's dependencies are in.
    /// Those that Cargo finds in `tests` and such folders are left out.
    pub fn crates(&self) -> Vec<(PathBuf, Table)> {
        let manifest = &self.manifest;
        let usual = [manifest.library_root(), manifest.folder().join("src/main.rs")];
        let normal = usual.into_iter().chain(manifest.declared_roots("bin"));
        let development =
            ["example", "test", "bench"].map(|it| manifest.declared_roots(it)).concat();
        (normal.map(|root| (root, Table::Normal)))
            .chain(development.into_iter().map(|root| (root, Table::Development)))
            .chain(manifest.build_script().map(|root| (root, Table::Build)))
            .collect()
    }

    fn roots(&self, file: &Path) -> Vec<PathBuf> {
        let mut roots = Vec::from_iter(self.crates().into_iter().map(|(root, _)| root));
        roots.sort_by_key(|root| root != file);
        [roots, roots_near(file, Some(self.manifest.folder()))].concat()
    }
}

/// A member that is named by its whole path stays one, even in a folder that is excluded.
fn excludes(workspace: &Manifest, package: &Path) -> bool {
    let lists = |key| {
        let mut folders = workspace.strings(&["workspace", key]);
        folders.any(|it| package.starts_with(without_dots(&workspace.folder().join(it))))
    };
    workspace.folder() != package && lists("exclude") && !lists("members")
}

/// The name and the first file of a library whose source lies beside the package.
fn library_of(dependency: &Dependency, files: &dyn FileReader) -> Option<(String, PathBuf)> {
    // rayon's calls are modelled, so its text is never read.
    if dependency.package() == "rayon"
        || dependency.is_for_some_targets
        || dependency.table == Table::Build
    {
        return None;
    }
    let (manifest, entry) = dependency.definition;
    let library = Manifest::read(files, &manifest.path_of(entry)?)?.ok()?;
    let own_name = library.library_name().filter(|_| entry.get("package").is_none());
    Some((own_name.unwrap_or_else(|| dependency.key.replace('-', "_")), library.library_root()))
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
    fn denied_lints_are_read_from_the_package_or_its_workspace() {
        let top = "[workspace.lints.rust]\nunused = { level = 'deny', priority = -1 }\n";
        for (lints, denies) in [
            ("[lints]\nworkspace = true", true),
            ("[lints.rust]\nwarnings = 'deny'", true),
            ("[lints.rust]\nunused_mut = 'warn'\nunsafe_code = 'deny'", false),
        ] {
            let member = format!("[package]\n{lints}\n");
            let texts = [("/p/Cargo.toml", top), ("/p/a/Cargo.toml", &member)];
            assert_eq!(package_of(&texts, "/p/a/src/lib.rs").0.denies_unused, denies, "{lints}");
        }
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
