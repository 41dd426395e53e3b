//! Tells the front end which macros and headers may be other than the compiler here has seen.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_frontend::c_family::{Include, IncludeOutcome, Surroundings};
use looplens_host::Flags;
use looplens_ir::Unsettled;
use looplens_project::PossibleFlags;
use looplens_source::{SourceFile, is_translation_unit, without_dots};

use super::listing::Listing;
use super::name_index::NameIndex;
use super::source_tree::SourceTree;

/// What was done about the headers to which no flag led.
#[derive(Default)]
pub struct HeaderGuesses {
    /// The names of those that the project has, each with the folder that was added for it.
    pub found: Vec<(String, PathBuf)>,
    /// The names of those that were read as empty.
    pub emptied: Vec<String>,
    /// The names of those for which looplens has a text of its own.
    pub replaced: Vec<&'static str>,
}

pub struct Project<'a> {
    tree: &'a SourceTree<'a>,
    flags: &'a Flags,
    /// It is empty if the build has told the flags.
    possible: PossibleFlags<'a>,
    guesses: &'a HeaderGuesses,
    listing: OnceCell<Arc<Listing>>,
    other_files: OnceCell<Vec<Arc<NameIndex>>>,
}

impl<'a> Project<'a> {
    /// `None` if nothing can be in doubt.
    pub fn new(
        tree: &'a SourceTree<'a>,
        flags: &'a Flags,
        possible: PossibleFlags<'a>,
        guesses: &'a HeaderGuesses,
    ) -> Option<Self> {
        let is_settled = possible.is_empty()
            && flags.unread.is_empty()
            && flags.unknown_platform.is_none()
            && guesses.found.is_empty()
            && guesses.emptied.is_empty()
            && is_translation_unit(tree.file);
        let (listing, other_files) = Default::default();
        (!is_settled).then_some(Self { tree, flags, possible, guesses, listing, other_files })
    }

    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| self.tree.listing())
    }

    fn path_of(&self, header: &Path) -> PathBuf {
        without_dots(&self.tree.file.with_file_name(header))
    }

    fn read_all<'p>(&self, paths: impl Iterator<Item = &'p PathBuf>) -> Vec<Arc<SourceFile>> {
        paths.filter_map(|path| self.tree.inputs.read(path).ok()).collect()
    }

    /// The file that the flags in hand would lead to.
    fn first_found(&self, include: &Include) -> Option<PathBuf> {
        let beside = include.includer.parent().filter(|_| include.is_quoted);
        let folders = beside.into_iter().chain(self.flags.include_folders());
        let mut paths = folders.map(|folder| without_dots(&folder.join(include.name)));
        paths.find(|path| self.tree.inputs.watch(path))
    }

    fn is_guessed(&self, include: &Include, path: &Path) -> bool {
        let leads_there = |folder: &Path| without_dots(&folder.join(include.name)) == path;
        let is_beside = include.is_quoted && include.includer.parent().is_some_and(leads_there);
        !is_beside && self.guesses.found.iter().any(|(_, folder)| leads_there(folder))
    }

    /// A header that is not in the project is some library's, unless the build makes it.
    fn may_be_generated(&self, name: &str) -> bool {
        let name = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
        is_configuration(&name) || self.possible.names(&name)
    }
}

/// By its name, the header is one that configuring a project writes.
pub fn is_configuration(name: &str) -> bool {
    name.to_lowercase().contains("conf")
}

impl Surroundings for Project<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SourceFile>> {
        let path = self.path_of(path);
        let is_replaced = self.guesses.replaced.iter().any(|name| path.ends_with(name));
        (!is_replaced).then(|| self.tree.inputs.read(&path).ok())?
    }

    fn definitions(&self) -> Vec<(String, Option<String>)> {
        self.possible.definitions().into_iter().cloned().collect()
    }

    fn might_set(&self, name: &str, is_systems: bool) -> Option<Unsettled> {
        let by_build = match is_systems {
            true => {
                self.possible.might_imply(name)
                    || self.flags.unknown_platform.is_some() && name != "_OPENMP"
            }
            false => self.possible.might_set(name),
        };
        let by_includer = || {
            let others = self.other_files.get_or_init(|| self.tree.other_files());
            others.iter().any(|names| names.defines_macro(name))
        };
        if by_build || !self.flags.unread.is_empty() {
            Some(Unsettled::Macro(name.into()))
        } else {
            (!is_systems && !is_translation_unit(self.tree.file) && by_includer())
                .then(|| Unsettled::MacroOfIncluder(name.into()))
        }
    }

    fn values_of(&self, name: &str) -> Vec<String> {
        let has_standard = || self.flags.words().iter().any(|word| word.starts_with("-std="));
        let values = self.possible.values_of(name).into_iter().filter(|_| !has_standard());
        values.map(str::to_owned).collect()
    }

    fn rivals(&self, include: &Include) -> Option<Vec<Arc<SourceFile>>> {
        let name = include.name;
        let namesakes = || self.listing().headers_called(name);
        let templates = || self.listing().templates_of(name);
        let generated = || (!self.possible.is_empty()).then(templates).into_iter().flatten();
        Some(match include.outcome {
            _ if self.guesses.replaced.contains(&name) => Vec::new(),
            IncludeOutcome::System | IncludeOutcome::Skipped
                if self.possible.has_all_macros_of(name)
                    && namesakes().chain(templates()).next().is_none() =>
            {
                Vec::new()
            }
            IncludeOutcome::System if self.guesses.emptied.iter().any(|it| it == name) => {
                Some(self.read_all(namesakes().chain(templates()))).filter(|it| !it.is_empty())?
            }
            IncludeOutcome::System if self.possible.is_empty() => Vec::new(),
            IncludeOutcome::System => {
                let depth = Path::new(name).components().count();
                let may_shadow = |path: &&PathBuf| {
                    path.ancestors().nth(depth).is_some_and(|it| self.possible.might_search(it))
                        && self.first_found(include).is_none()
                };
                self.read_all(namesakes().filter(may_shadow).chain(generated()))
            }
            IncludeOutcome::Read(path) => {
                let path = self.path_of(path);
                let mut rivals = match self.is_guessed(include, &path) {
                    true => self.read_all(namesakes().chain(templates())),
                    false => self.read_all(generated()),
                };
                rivals
                    .retain(|rival| self.read(&path).is_none_or(|own| own.hash() != rival.hash()));
                rivals
            }
            IncludeOutcome::Skipped => {
                let found =
                    self.first_found(include).filter(|path| !self.is_guessed(include, path));
                let rivals = match &found {
                    Some(path) => self.read_all([path].into_iter().chain(generated())),
                    None => self.read_all(namesakes().chain(templates())),
                };
                let is_unknown = !name.contains('.') && include.is_quoted
                    || self.may_be_generated(name)
                        && (include.is_quoted || name.starts_with("config"));
                Some(rivals).filter(|it| !it.is_empty() || !is_unknown)?
            }
        })
    }
}
