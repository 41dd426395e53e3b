//! Reads a crate's source as modules, each with its words and the paths in the crate that it names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use walkdir::WalkDir;

/// From the crate's root: `["lsp", "requests"]`.
pub type ItemPath = Vec<String>;

pub struct Modules {
    root: PathBuf,
    /// Without comments, strings and tests.
    words: BTreeMap<ItemPath, Vec<String>>,
}

impl Modules {
    pub fn read(root: &Path) -> Self {
        let mut words = BTreeMap::new();
        for entry in WalkDir::new(root).into_iter().map(Result::unwrap) {
            let relative = entry.path().strip_prefix(root).unwrap().with_extension("");
            let mut module: ItemPath = relative.iter().map(|it| it.display().to_string()).collect();
            module.pop_if(|last| ["mod", "lib", "main"].contains(&&**last));
            if entry.path().extension() == Some("rs".as_ref()) && !module.contains(&"tests".into())
            {
                let text = fs::read_to_string(entry.path()).unwrap();
                flatten(text.parse().unwrap(), words.entry(module).or_default());
            }
        }
        assert!(!words.is_empty(), "{} has no source", root.display());
        Self { root: root.to_owned(), words }
    }

    pub fn is_folder(&self, module: &[String]) -> bool {
        self.root.join(module.join("/")).is_dir()
    }

    pub fn with_words(&self, wanted: &str) -> Vec<String> {
        let wanted = Vec::from_iter(wanted.split(' '));
        let has_them = |words: &[String]| words.windows(wanted.len()).any(|it| it == wanted);
        self.words.iter().filter(|(_, it)| has_them(it)).map(|(it, _)| it.join("::")).collect()
    }

    /// Each module, with each module that defines something that it names.
    pub fn imports(&self) -> impl Iterator<Item = (&ItemPath, ItemPath)> {
        let of_module =
            move |module| self.paths(module).into_iter().map(move |it| (module, self.home(&it)));
        self.words.keys().flat_map(of_module)
    }

    /// The paths that start at the crate, at a parent or at a child, with `use` trees spread out.
    fn paths(&self, module: &ItemPath) -> Vec<ItemPath> {
        let (mut rest, mut paths) = (&self.words[module][..], Vec::new());
        while let [first, second, ..] = rest {
            let is_child = self.words.contains_key(&[&module[..], &rest[..1]].concat());
            if second == "::" && (is_child || ["crate", "super", "self"].contains(&&**first)) {
                rest = spread(rest, module.clone(), &mut paths);
            } else {
                rest = &rest[if first == "::" { 2 } else { 1 }..];
            }
        }
        paths
    }

    /// The module that defines an item. A parent that only passes it on hides nothing.
    fn home(&self, item: &[String]) -> ItemPath {
        let depth =
            (0..=item.len()).rfind(|depth| self.words.contains_key(&item[..*depth])).unwrap();
        let (module, name) = (item[..depth].to_vec(), item.get(depth));
        let is_from_child = |path: &ItemPath| {
            path.len() > depth + 1
                && path.starts_with(&module)
                && path.last() == name
                && self.words.contains_key(&path[..=depth])
        };
        let passed_on = self.paths(&module).into_iter().find(is_from_child);
        passed_on.map_or(module, |path| self.home(&path))
    }
}

/// Adds the paths of the tree that `words` opens with, and gives the words after it.
fn spread<'a>(words: &'a [String], mut path: ItemPath, paths: &mut Vec<ItemPath>) -> &'a [String] {
    let mut rest = &words[1..];
    match &*words[0] {
        "{" => {
            while rest[0] != "}" {
                rest = spread(rest, path.clone(), paths);
                rest = &rest[rest.iter().position(|it| it == "," || it == "}").unwrap()..];
                rest = &rest[usize::from(rest[0] == ",")..];
            }
            return &rest[1..];
        }
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.to_owned()),
    }
    if rest.first().is_some_and(|next| next == "::") {
        return spread(&rest[1..], path, paths);
    }
    paths.push(path);
    rest
}

fn flatten(tokens: TokenStream, words: &mut Vec<String>) {
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Group(_) if words.ends_with(&["mod".into(), "tests".into()]) => {}
            TokenTree::Group(group) => {
                let braces = group.delimiter() == Delimiter::Brace;
                words.push(if braces { "{" } else { "(" }.into());
                flatten(group.stream(), words);
                words.push(if braces { "}" } else { ")" }.into());
            }
            TokenTree::Punct(mark) if mark.as_char() == ':' && mark.spacing() == Spacing::Joint => {
                words.push(format!(":{}", tokens.next().unwrap()));
            }
            TokenTree::Literal(_) => {}
            word => words.push(word.to_string()),
        }
    }
}
