//! Finds the files of a crate by following its `mod` declarations.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::macro_items::MacroItems;
use super::syntax::{Node, ParsedFile};

/// The parsed files of one crate.
#[derive(Debug)]
pub struct Tree {
    root: Arc<ParsedFile>,
    files: FxHashMap<PathBuf, Arc<ParsedFile>>,
    macro_items: OnceLock<MacroItems>,
}

pub trait Loader {
    /// The file at a path, if there is one.
    fn load(&self, path: &Path) -> Option<Arc<ParsedFile>>;

    /// These are about to be loaded, one after another.
    fn expect(&self, paths: Vec<PathBuf>);
}

impl Tree {
    /// A crate of one file.
    pub(super) fn of(root: Arc<ParsedFile>) -> Self {
        let files = FxHashMap::from_iter([(root.path().to_owned(), root.clone())]);
        Self { root, files, macro_items: OnceLock::new() }
    }

    pub fn load(root: Arc<ParsedFile>, loader: &dyn Loader) -> Self {
        let mut tree = Self::of(root.clone());
        tree.follow(&root.root, root.path(), root.path().parent().unwrap_or(Path::new("")), loader);
        tree
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    pub fn root_path(&self) -> &Path {
        self.root.path()
    }

    pub(super) fn root(&self) -> &ParsedFile {
        &self.root
    }

    pub(super) fn file(&self, path: &Path) -> Option<&ParsedFile> {
        self.files.get(path).map(|file| &**file)
    }

    /// What an item defines, if it is a call of one of the crate's macros.
    pub(super) fn expansion(&self, item: &Node) -> Option<&Node> {
        let roots = || Vec::from_iter(self.files.values().map(|file| &file.root));
        self.macro_items.get_or_init(|| MacroItems::of(&roots())).of_call(item)
    }

    /// How often the crate's code has the identifier.
    pub(super) fn occurrences(&self, name: &str) -> usize {
        let mut count = 0;
        for file in self.files.values().filter(|file| file.root.text().contains(name)) {
            file.root.walk(&mut |node| {
                count += usize::from(node.kind == "identifier" && node.text() == name)
            });
        }
        count
    }

    fn follow(&mut self, list: &Node, file: &Path, folder: &Path, loader: &dyn Loader) {
        let mut modules = list.attributed();
        modules.retain(|(node, _)| node.kind == "mod_item");
        let apart = modules.iter().filter(|(node, _)| node.field("body").is_none());
        let paths =
            apart.flat_map(|(node, attributes)| declared_paths(node, attributes, file, folder));
        loader.expect(paths.map(|(path, _)| path).collect());
        for (node, attributes) in modules {
            if let Some(body) = node.field("body") {
                self.follow(body, file, &folder.join(node.field_text("name")), loader);
                continue;
            }
            let paths = declared_paths(node, &attributes, file, folder);
            let mut unseen = paths.into_iter().take_while(|(path, _)| !self.contains(path));
            if let Some((child, path, inner)) =
                unseen.find_map(|(path, inner)| Some((loader.load(&path)?, path, inner)))
            {
                self.files.insert(path.clone(), child.clone());
                self.follow(&child.root, &path, &inner, loader);
            }
        }
    }
}

/// The files that `mod name;` can mean, each with the folder of its own child modules.
pub(super) fn declared_paths(
    declaration: &Node,
    attributes: &[&Node],
    file: &Path,
    folder: &Path,
) -> Vec<(PathBuf, PathBuf)> {
    let is_path = |attribute: &&&Node| attribute.first().is_some_and(|name| name.text() == "path");
    if let Some(attribute) = attributes.iter().find(is_path) {
        let relative = attribute.field_text("value").trim_matches('"');
        let path = without_dots(&file.with_file_name(relative));
        let inner = path.with_file_name("");
        return vec![(path, inner)];
    }
    let inner = folder.join(declaration.field_text("name").trim_start_matches("r#"));
    vec![(inner.with_extension("rs"), inner.clone()), (inner.join("mod.rs"), inner)]
}

/// Resolves `..` in the text of a path, so that one file has one name.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        if !(component == Component::ParentDir && result.file_name().is_some() && result.pop()) {
            result.push(component);
        }
    }
    result
}
