//! Finds the other files of the program that a file belongs to, as a linker would: by definitions.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use looplens_ir::{Function, Linkage, Name, Storage, Unit, Variable};
use looplens_source::{ContentHash, Language};
use rustc_hash::FxHashSet;

use super::lowering::Translation;
use super::name_index::NameIndex;
use super::source_tree::{Neighbours, SourceTree};
use crate::files::Inputs;
use crate::lowered::LoweredFile;

const MAX_LOWERED_FILES: usize = 32;
/// So many files are lowered to see whether a name in them, such as `size`, is just one of their own.
const MAX_SUSPECTS: usize = 4;

struct Linker<'a> {
    tree: &'a SourceTree<'a>,
    neighbours: &'a Neighbours,
    lowered: FxHashSet<&'a Path>,
    linked: FxHashSet<&'a Path>,
    others: Vec<Arc<Translation>>,
    defined: FxHashSet<Name>,
    /// The key and the identifier of each function called, the first unit's callees first.
    wanted: VecDeque<(Name, String)>,
}

/// Links the files that define what this one calls, then the project's one `main` with all that it
/// calls.
pub fn link(tree: &SourceTree, translation: &Translation) -> LoweredFile {
    let unit = &translation.unit;
    let neighbours = tree.neighbours();
    let (lowered, linked, others, defined, wanted) = Default::default();
    let mut linker =
        Linker { tree, neighbours: &neighbours, lowered, linked, others, defined, wanted };
    linker.take_in(translation);
    linker.resolve_calls();

    let mut mains = neighbours.files.iter().filter(|(_, names)| names.defines("main"));
    if let (false, Some((path, _)), None) = (has_main(unit), mains.next(), mains.next())
        && let Some(main) = linker.lower(path)
    {
        linker.link(path, main);
        linker.resolve_calls();
    }

    let is_partial = !neighbours.is_complete
        || linker.leaves_out_user_of(unit)
        || linker.leaves_out_undeclared_callee(unit)
        || linker.leaves_out_early_code();
    let others = linker.others.iter().map(|other| other.unit.clone());
    let units = [unit.clone()].into_iter().chain(others).collect();
    LoweredFile { units, file: 0, is_partial, flags: translation.flags.clone() }
}

impl<'a> Linker<'a> {
    fn take_in(&mut self, translation: &Translation) {
        let unit = &translation.unit;
        self.defined.extend(definitions(unit).map(|(key, _)| key.clone()));
        for callee in translation.called_elsewhere() {
            let callee = unit.function(*callee);
            if let Linkage::External(key) = &callee.linkage {
                self.wanted.push_back((key.clone(), identifier(&callee.name).to_owned()));
            }
        }
    }

    fn link(&mut self, path: &'a Path, translation: Arc<Translation>) {
        tracing::debug!(file = %self.tree.file.display(), with = %path.display(), "linking");
        self.linked.insert(path);
        self.take_in(&translation);
        self.others.push(translation);
    }

    fn resolve_calls(&mut self) {
        while let Some((key, name)) = self.wanted.pop_front() {
            if self.defined.insert(key.clone())
                && let Some((path, translation)) = self.definer(&key, &name)
            {
                self.link(path, translation);
            }
        }
    }

    /// The nearest file that defines a function. Of two as near, the build might use either.
    fn definer(&mut self, key: &Name, name: &str) -> Option<(&'a Path, Arc<Translation>)> {
        let mut found: Option<(&Path, Arc<Translation>)> = None;
        for (path, names) in &self.neighbours.files {
            let nearness = |path| self.tree.nearness(path);
            if found.as_ref().is_some_and(|(first, _)| nearness(first) > nearness(path)) {
                break;
            }
            if !names.defines(name) || names.defines("main") || self.linked.contains(&**path) {
                continue;
            }
            let translation = self.lower(path)?;
            let defines = definitions(&translation.unit).any(|(defined, _)| defined == key);
            if defines && found.replace((path, translation)).is_some() {
                return None;
            }
        }
        found
    }

    /// Whether a file that is not linked could reach what the unit defines, as a static object's
    /// constructor or a table of callbacks would.
    fn leaves_out_user_of(&mut self, unit: &Unit) -> bool {
        let (exported, mut words) = (exported_names(unit), FxHashSet::default());
        let hashed = exported.iter().map(|name| {
            let word = identifier(name);
            words.insert(word);
            (ContentHash::of(word.as_bytes()), word != *name)
        });
        let hashed = Vec::from_iter(hashed);
        self.leaves_out(
            |names| hashed.iter().any(|(word, is_member)| names.may_mean(word, *is_member)),
            |other| foreign_names(&other.unit).any(|name| words.contains(identifier(name))),
        )
    }

    /// Whether a file that is not linked runs code before `main` that could reach the others.
    fn leaves_out_early_code(&mut self) -> bool {
        let others = self.others.clone();
        let words = others.iter().flat_map(|other| exported_names(&other.unit)).map(identifier);
        let hashed = Vec::from_iter(words.map(|word| ContentHash::of(word.as_bytes())));
        let is_user = |names: &NameIndex| hashed.iter().any(|word| names.may_mean(word, false));
        self.left_out().any(|(_, names)| names.mentions("constructor") && is_user(names))
            || self.tree.language() == Language::Cpp
                && self.leaves_out(is_user, Translation::runs_code_at_start)
    }

    /// Whether a file that is not linked defines a function that old C calls without a prototype.
    fn leaves_out_undeclared_callee(&mut self, unit: &Unit) -> bool {
        let units = self.others.iter().map(|other| &*other.unit).chain([unit]);
        let names = FxHashSet::from_iter(units.flat_map(|unit| unit.undeclared_names.clone()));
        self.leaves_out(
            |index| names.iter().any(|name| index.defines(name)),
            |other| definitions(&other.unit).any(|(key, _)| names.contains(key)),
        )
    }

    /// The files that are not linked, but for those of other programs.
    fn left_out(&self) -> impl Iterator<Item = (&'a Path, &'a NameIndex)> {
        let files = self.neighbours.files.iter().map(|(path, names)| (&**path, &**names));
        files.filter(|(path, names)| !self.linked.contains(path) && !names.defines("main"))
    }

    /// Lowers the files that are not linked and whose names are suspect, to see if one confirms it.
    fn leaves_out(
        &mut self,
        is_suspect: impl Fn(&NameIndex) -> bool,
        confirms: impl Fn(&Translation) -> bool,
    ) -> bool {
        let suspects = self.left_out().filter(|(_, names)| is_suspect(names));
        let suspects = Vec::from_iter(suspects.take(MAX_SUSPECTS + 1));
        let may_confirm = |other: Arc<Translation>| !other.notes.is_empty() || confirms(&other);
        suspects.len() > MAX_SUSPECTS
            || suspects.into_iter().any(|(path, _)| self.lower(path).is_none_or(may_confirm))
    }

    fn lower(&mut self, path: &'a Path) -> Option<Arc<Translation>> {
        if self.lowered.len() >= MAX_LOWERED_FILES && !self.lowered.contains(path) {
            return None;
        }
        self.lowered.insert(path);
        let compute = |inputs: &Inputs| {
            let _turn = self.tree.caches.lowering_other.lock();
            Translation::of(&SourceTree::of(inputs, self.tree.caches, path)?, &*inputs.read(path)?)
        };
        let cache = &self.tree.caches.translations;
        cache.get_or_compute(self.tree.inputs, path, compute).ok()
    }
}

pub fn has_main(unit: &Unit) -> bool {
    definitions(unit).any(|(_, function)| &*function.name == "main")
}

fn definitions(unit: &Unit) -> impl Iterator<Item = (&Name, &Function)> {
    unit.functions.iter().filter_map(|function| match (&function.linkage, &function.body) {
        (Linkage::External(key), Some(_)) => Some((key, function)),
        _ => None,
    })
}

/// The names by which another file could reach what the unit's own text defines.
fn exported_names(unit: &Unit) -> FxHashSet<&str> {
    let functions = definitions(unit).filter(|(_, it)| it.site.file == 0).map(|(_, it)| &it.name);
    let variables = unit.variables.iter().filter(|it| is_external(it));
    functions.chain(variables.map(|it| &it.name)).map(|name| &**name).collect()
}

/// All that the unit could mean something of another file by.
fn foreign_names(unit: &Unit) -> impl Iterator<Item = &Name> {
    let functions = unit.functions.iter().filter(|it| it.linkage != Linkage::Internal);
    let variables = unit.variables.iter().filter(|it| is_external(it));
    functions.map(|it| &it.name).chain(variables.map(|it| &it.name)).chain(&unit.unseen_names)
}

fn is_external(variable: &Variable) -> bool {
    matches!(variable.storage, Storage::Static(Linkage::External(_)))
}

/// The last word of a qualified name: `predict` for `Knn::predict`, `Grid` for `Grid::~Grid`.
fn identifier(name: &str) -> &str {
    let last = name.rsplit("::").next().unwrap_or(name).trim_start_matches('~');
    last.split(|c: char| !(c.is_alphanumeric() || c == '_')).next().unwrap_or(last)
}
