//! The source tree around a C or C++ file: how far it reaches, the files in it, and its flags.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_ir::Name;
use looplens_project::{BuildTexts, CFile, has_c_build_file};
use looplens_source::{Language, is_translation_unit};

use super::Caches;
use super::listing::Listing;
use super::name_index::NameIndex;
use crate::error::Error;
use crate::files::{CONFIG_FILE, Config, Inputs};

const MAX_INDEXED_FILES: usize = 10_000;
const FLAG_VARIABLES: [&str; 3] = ["CFLAGS", "CXXFLAGS", "CPPFLAGS"];

/// A project's files as one of them sees the rest.
pub struct SourceTree<'a> {
    pub inputs: &'a Inputs<'a>,
    pub caches: &'a Caches,
    pub file: &'a Path,
    pub root: &'a Path,
    pub config: Config,
    /// The library's functions that the file is lowered without the models of.
    pub replaced: Vec<Name>,
}

/// The project's other translation units, the nearest first.
pub struct Neighbours {
    pub files: Vec<(PathBuf, Arc<NameIndex>)>,
    pub is_complete: bool,
    /// There are more than were listed or indexed.
    pub is_past_limit: bool,
}

impl<'a> SourceTree<'a> {
    pub fn of(inputs: &'a Inputs<'a>, caches: &'a Caches, file: &'a Path) -> Result<Self, Error> {
        let config = Config::find(inputs, file.parent().unwrap_or(file))?;
        let folders = || file.ancestors().skip(1);
        let is_top = |folder: &&Path| {
            config.folder.as_deref() == Some(folder) || folder.join(".git").exists()
        };
        let root = (folders().find(is_top))
            .or_else(|| folders().filter(|folder| has_c_build_file(folder)).last())
            .or_else(|| folders().find(|folder| *folder == inputs.files.root()))
            .or_else(|| folders().find(|folder| !folder.ends_with("src")))
            .unwrap_or(file);
        Ok(Self { inputs, caches, file, root, config, replaced: Vec::new() })
    }

    pub fn c_file(&self, language: Language) -> CFile<'a> {
        CFile { files: self.inputs, path: self.file, language, root: self.root, beside: None }
    }

    /// What the project's build files say, for as long as the build has not been asked.
    pub fn build_texts(&self) -> Arc<BuildTexts> {
        let compute = |inputs: &Inputs| {
            let tree = SourceTree::of(inputs, self.caches, self.file)?;
            let Config { build, build_args, .. } = &tree.config;
            let command = Vec::from_iter(build.iter().chain(build_args).cloned()).join(" ");
            let file = self.root.join(CONFIG_FILE);
            let command = (!command.is_empty()).then_some((&*file, &*command));
            let variables = FLAG_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
            let environment = Vec::from_iter(variables).join("\n");
            Ok(BuildTexts::read(inputs, &tree.listing().files, command, &environment))
        };
        self.caches.build_texts.get_or_compute(self.inputs, self.root, compute).unwrap_or_default()
    }

    pub fn nearness(&self, other: &Path) -> usize {
        looplens_project::nearness(self.file, other)
    }

    /// The folder from which `#include "name"` would reach a header of the project.
    /// There is none if the nearest such headers differ.
    pub fn find_header(&self, name: &str) -> Option<PathBuf> {
        let listing = self.listing();
        let matches = || listing.headers_called(name);
        let nearest = matches().map(|path| self.nearness(path)).max()?;
        let mut candidates = matches().filter(|path| self.nearness(path) == nearest);
        let content = |path| self.inputs.read(path).ok().map(|source| source.hash());
        let first = candidates.next()?;
        let folder = first.ancestors().nth(Path::new(name).components().count())?;
        candidates.all(|other| content(other) == content(first)).then(|| folder.to_owned())
    }

    /// Makes the result rest on every header, for when those that were read are not known.
    pub fn watch_headers(&self) {
        let is_header = |path: &&PathBuf| {
            Language::of(path) == Some(Language::Cpp) && !is_translation_unit(path)
        };
        for header in self.listing().files.iter().filter(is_header) {
            self.inputs.watch(header);
        }
    }

    /// Makes the result rest on the places where a new file could be included instead of a header.
    pub fn watch_rivals<'p>(
        &self,
        headers: &BTreeSet<PathBuf>,
        folders: impl Iterator<Item = &'p Path>,
    ) {
        let folders = Vec::from_iter(folders);
        for header in headers {
            for (found_in, folder) in folders.iter().enumerate() {
                let Ok(name) = header.strip_prefix(folder) else { continue };
                for earlier in folders[..found_in].iter().copied().chain(self.file.parent()) {
                    self.inputs.watch(&earlier.join(name));
                }
            }
        }
    }

    /// A `.h` file is C if one of its includers is, or else if all the code nearest to it is.
    pub fn language(&self) -> Language {
        if self.file.extension().is_none_or(|extension| extension != "h") {
            return Language::of(self.file).unwrap_or(Language::Cpp);
        }
        let neighbours = self.neighbours().files;
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        let closeness = |(path, names): &(PathBuf, Arc<NameIndex>)| {
            (names.includes(&name), self.nearness(path))
        };
        let best = neighbours.iter().map(closeness).max();
        let mut closest = neighbours.iter().filter(|it| Some(closeness(it)) == best);
        let is_c_file = |it: &(PathBuf, _)| Language::of(&it.0) == Some(Language::C);
        let is_c = match best {
            Some((true, _)) => neighbours.iter().any(|it| closeness(it).0 && is_c_file(it)),
            _ => best.is_some() && closest.all(is_c_file),
        };
        let reads_as_cpp = || self.name_index(self.file).is_some_and(|it| it.has_cpp_keywords());
        if is_c && !reads_as_cpp() { Language::C } else { Language::Cpp }
    }

    pub fn neighbours(&self) -> Neighbours {
        let listing = self.listing();
        let mut paths: Vec<_> =
            listing.files.iter().filter(|it| *it != self.file && is_translation_unit(it)).collect();
        paths.sort_by_cached_key(|path| Reverse(self.nearness(path)));
        let files: Vec<_> = (paths.iter().take(MAX_INDEXED_FILES))
            .filter_map(|path| Some(((*path).clone(), self.name_index(path)?)))
            .collect();
        let is_past_limit = !listing.is_complete || paths.len() > MAX_INDEXED_FILES;
        Neighbours {
            is_complete: !is_past_limit && files.len() == paths.len(),
            is_past_limit,
            files,
        }
    }

    /// The names in the project's other C and C++ files, headers included.
    pub fn other_files(&self) -> Vec<Arc<NameIndex>> {
        let listing = self.listing();
        let is_other = |path: &&PathBuf| {
            *path != self.file && Language::of(path).is_some_and(|it| it != Language::Rust)
        };
        let mut paths = Vec::from_iter(listing.files.iter().filter(is_other));
        paths.sort_by_cached_key(|path| Reverse(self.nearness(path)));
        paths.iter().take(MAX_INDEXED_FILES).filter_map(|path| self.name_index(path)).collect()
    }

    pub fn name_index(&self, path: &Path) -> Option<Arc<NameIndex>> {
        let compute = |inputs: &Inputs| Ok(NameIndex::of(inputs.read(path)?.bytes()));
        self.caches.name_indexes.get_or_compute(self.inputs, path, compute).ok()
    }

    pub fn listing(&self) -> Arc<Listing> {
        let compute = |inputs: &Inputs| Ok(Listing::of(inputs, self.root));
        self.caches.listings.get_or_compute(self.inputs, self.root, compute).unwrap_or_default()
    }
}
