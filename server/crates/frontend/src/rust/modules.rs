//! Finds the files of a crate by following its `mod` declarations.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::syntax::{Node, ParsedFile};

/// The parsed files of one crate.
#[derive(Debug)]
pub struct Tree {
    root: Arc<ParsedFile>,
    files: FxHashMap<PathBuf, Arc<ParsedFile>>,
}

/// Gives the file at a path, if there is one.
pub type Loader<'a> = dyn FnMut(&Path) -> Option<Arc<ParsedFile>> + 'a;

impl Tree {
    pub fn load(root: Arc<ParsedFile>, load: &mut Loader) -> Self {
        let mut tree = Self { root: root.clone(), files: FxHashMap::default() };
        tree.files.insert(root.path().to_owned(), root.clone());
        tree.follow(&root.root, root.path(), root.path().parent().unwrap_or(Path::new("")), load);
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

    fn follow(&mut self, list: &Node, file: &Path, folder: &Path, load: &mut Loader) {
        for (node, attributes) in list.attributed() {
            if node.kind != "mod_item" {
                continue;
            }
            if let Some(body) = node.field("body") {
                self.follow(body, file, &folder.join(node.field_text("name")), load);
                continue;
            }
            let paths = declared_paths(node, &attributes, file, folder);
            let mut unseen = paths.into_iter().take_while(|(path, _)| !self.contains(path));
            if let Some((child, path, inner)) =
                unseen.find_map(|(path, inner)| Some((load(&path)?, path, inner)))
            {
                self.files.insert(path.clone(), child.clone());
                self.follow(&child.root, &path, &inner, load);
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
