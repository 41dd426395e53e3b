//! Finds the files of a crate by following its `mod` declarations.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use looplens_source::without_dots;
use rustc_hash::FxHashMap;

use super::macros::expand_items;
use crate::rust::syntax::{Ast, ParsedFile, Syntax};

/// The parsed files of one crate.
#[derive(Debug)]
pub struct ModuleTree {
    root: Arc<ParsedFile>,
    files: FxHashMap<PathBuf, Arc<ParsedFile>>,
    macro_items: OnceLock<FxHashMap<usize, Arc<Ast>>>,
}

pub trait FileLoader {
    /// The file at a path, if there is one.
    fn load(&self, path: &Path) -> Option<Arc<ParsedFile>>;

    /// These are about to be loaded, one after another.
    fn expect(&self, paths: Vec<PathBuf>);
}

impl ModuleTree {
    /// A crate of one file.
    pub(crate) fn of(root: Arc<ParsedFile>) -> Self {
        let files = FxHashMap::from_iter([(root.path().to_owned(), root.clone())]);
        Self { root, files, macro_items: OnceLock::new() }
    }

    pub fn load(root: Arc<ParsedFile>, loader: &dyn FileLoader) -> Self {
        let mut tree = Self::of(root.clone());
        let folder = root.path().parent().unwrap_or(Path::new(""));
        tree.follow(root.root(), folder, folder, loader);
        tree
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    pub fn root_path(&self) -> &Path {
        self.root.path()
    }

    /// The files that were not read because they are not UTF-8, each with its first such line.
    pub fn invalid_files(&self) -> Vec<(&Path, u32)> {
        let each = self.files.values().filter_map(|it| Some((it.path(), it.invalid_line()?)));
        let mut files: Vec<_> = each.collect();
        files.sort_unstable();
        files
    }

    /// In the order of their paths.
    pub(crate) fn files(&self) -> Vec<&ParsedFile> {
        let mut files = Vec::from_iter(self.files.values().map(|file| &**file));
        files.sort_by_key(|file| file.path());
        files
    }

    pub(crate) fn root(&self) -> &ParsedFile {
        &self.root
    }

    pub(super) fn file(&self, path: &Path) -> Option<&ParsedFile> {
        self.files.get(path).map(|file| &**file)
    }

    /// What an item defines, if it is a call of one of the crate's macros.
    pub(super) fn expansion(&self, item: &Ast) -> Option<&Ast> {
        let all = self.macro_items.get_or_init(|| expand_items(&self.files()));
        all.get(&item.key()).map(|items| &**items)
    }

    /// How often the crate's code has the identifier.
    pub(super) fn occurrences(&self, name: &str) -> usize {
        let mut count = 0;
        for file in self.files.values().filter(|file| file.root().text().contains(name)) {
            file.root().walk(&mut |node| {
                count += usize::from(node.kind == Syntax::Identifier && node.text() == name)
            });
        }
        count
    }

    fn follow(&mut self, list: &Ast, beside: &Path, folder: &Path, loader: &dyn FileLoader) {
        let mut modules = list.attributed();
        modules.retain(|(node, _)| node.kind == Syntax::ModItem);
        let apart = modules.iter().filter(|(node, _)| node.field("body").is_none());
        let paths = apart.flat_map(|(node, attributes)| {
            declared_paths(node, attributes, beside, folder).concat()
        });
        loader.expect(paths.map(|(path, _)| path).collect());
        for (node, attributes) in modules {
            if let Some(body) = node.field("body") {
                let inner = inline_folder(node, &attributes, folder);
                self.follow(body, &inner, &inner, loader);
                continue;
            }
            for paths in declared_paths(node, &attributes, beside, folder) {
                let mut unseen = paths.into_iter().take_while(|(path, _)| !self.contains(path));
                if let Some((child, path, inner)) =
                    unseen.find_map(|(path, inner)| Some((loader.load(&path)?, path, inner)))
                {
                    self.files.insert(path.clone(), child.clone());
                    self.follow(child.root(), &path.with_file_name(""), &inner, loader);
                }
            }
        }
    }
}

/// The folder of the children of `mod name { .. }`.
pub fn inline_folder(declaration: &Ast, attributes: &[&Ast], folder: &Path) -> PathBuf {
    let path = attributes.iter().find(|it| it.first().is_some_and(|it| it.text() == "path"));
    let name = declaration.field_text("name").trim_start_matches("r#");
    without_dots(&folder.join(path.map_or(name, |it| it.field_text("value").trim_matches('"'))))
}

/// The files that `mod name;` can mean, each with the folder of its own child modules. There is a
/// list for each configuration, of which the first file that exists counts. A `#[path]` starts in
/// the folder `beside`.
pub fn declared_paths(
    declaration: &Ast,
    attributes: &[&Ast],
    beside: &Path,
    folder: &Path,
) -> Vec<Vec<(PathBuf, PathBuf)>> {
    let at = |relative: &str| {
        let path = without_dots(&beside.join(relative));
        let inner = path.with_file_name("");
        vec![(path, inner)]
    };
    let named =
        |name| attributes.iter().filter(move |it| it.first().is_some_and(|it| it.text() == name));
    let inner = folder.join(declaration.field_text("name").trim_start_matches("r#"));
    let usual = match named("path").next() {
        Some(attribute) => at(attribute.field_text("value").trim_matches('"')),
        None => vec![(inner.with_extension("rs"), inner.clone()), (inner.join("mod.rs"), inner)],
    };
    let parts = named("cfg_attr").flat_map(|it| it.text().split(',').skip(1));
    let paths = parts.filter_map(|part| part.trim().strip_prefix("path")?.split('"').nth(1));
    paths.map(at).chain([usual]).collect()
}
