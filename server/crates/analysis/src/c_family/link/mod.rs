//! Finds the other files of the program that a file belongs to, as a linker would: by definitions.

mod replaced;

use std::cell::LazyCell;
use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use looplens_ir::{Function, Linkage, Name, Storage, Unit, Variable};
use looplens_project::BuildPart;
use looplens_source::{ContentHash, Language};
use rustc_hash::FxHashSet;

pub use self::replaced::{replaced_in_ways, ways_in_program};
use super::build::{Way, Ways};
use super::lowering::Translation;
use super::name_index::NameIndex;
use super::outside;
use super::source_tree::{Neighbours, SourceTree};
use crate::files::Inputs;
use crate::lowered::LoweredFile;

const MAX_LOWERED_FILES: usize = 32;
/// So many files are lowered to see whether a name in them, such as `size`, is just one of their own.
const MAX_SUSPECTS: usize = 4;
/// So many programs are linked one by one, where they differ in what a file's calls mean.
const MAX_PARTS: usize = 8;

struct Linker<'a> {
    tree: &'a SourceTree<'a>,
    neighbours: &'a Neighbours,
    /// The programs that are being linked. There are none if the build has not told.
    parts: &'a [BuildPart],
    first: &'a Translation,
    has_main: bool,
    /// The functions that were left out because several files or targets define them, with two of those.
    rivals: Vec<(String, [&'a Path; 2])>,
    lowered: FxHashSet<&'a Path>,
    linked: FxHashSet<&'a Path>,
    others: Vec<Arc<Translation>>,
    defined: FxHashSet<Name>,
    /// The key and the identifier of each function called, the first unit's callees first.
    wanted: VecDeque<(Name, String)>,
}

/// The file with the rest of its program, and notes for the user. There is one for all the programs
/// that have the file, unless they define what it calls differently.
pub fn link(tree: &SourceTree, way: &Way) -> Vec<(LoweredFile, Vec<String>)> {
    let (neighbours, parts) =
        (&tree.neighbours(), Vec::from_iter(BTreeSet::from_iter(way.parts.clone())));
    let (all, notes) = link_for(tree, neighbours, &way.translation, &parts);
    if notes.is_empty() || !(2..=MAX_PARTS).contains(&parts.len()) {
        return vec![(all, notes)];
    }
    parts.chunks(1).map(|part| link_for(tree, neighbours, &way.translation, part)).collect()
}

/// Links the files that define what this one calls, then the project's one `main` with all that it
/// calls.
fn link_for(
    tree: &SourceTree,
    neighbours: &Neighbours,
    translation: &Translation,
    parts: &[BuildPart],
) -> (LoweredFile, Vec<String>) {
    let unit = &translation.unit;
    let mut linker = Linker::new(tree, neighbours, translation, parts);
    linker.take_in(translation);
    linker.resolve_calls();

    let mut mains = neighbours.files.iter().filter(|(_, names)| names.defines("main"));
    if let (false, Some((path, _)), None) = (has_main(unit), mains.next(), mains.next())
        && let Some(ways) = linker.lower(path)
        && let [main] = linker.in_parts(&ways)[..]
    {
        linker.link(path, main.translation.clone());
        linker.resolve_calls();
    }

    let is_partial = !neighbours.is_complete
        || linker.leaves_out_user_of(unit)
        || linker.leaves_out_undeclared_callee(unit)
        || linker.leaves_out_rival_of_weak()
        || linker.leaves_out_early_code();
    let others = linker.others.iter().map(|other| other.unit.clone());
    let units = Vec::from_iter([unit.clone()].into_iter().chain(others));
    let outside = outside::habits(tree, neighbours, &units);
    let note = linker.rivals.first().map(|(name, files)| {
        let [one, other] = files.map(|path| tree.inputs.files.display_path(path));
        match parts {
            _ if one == other => format!(
                "The targets that compile {one} differ in its code, so {name}() is unknown."
            ),
            [] => format!(
                "Both {one} and {other} define {name}(), so it is unknown. Add --build, or run a \
                 survey, to learn which the build takes."
            ),
            _ => format!("Both {one} and {other} define {name}(), so it is unknown."),
        }
    });
    (
        LoweredFile { units, file: 0, is_partial, outside, flags: translation.flags.clone() },
        Vec::from_iter(note),
    )
}

impl<'a> Linker<'a> {
    fn new(
        tree: &'a SourceTree,
        neighbours: &'a Neighbours,
        first: &'a Translation,
        parts: &'a [BuildPart],
    ) -> Self {
        let (rivals, lowered, linked, others, defined, wanted) = Default::default();
        let has_main = has_main(&first.unit);
        Self {
            tree,
            neighbours,
            parts,
            first,
            has_main,
            rivals,
            lowered,
            linked,
            others,
            defined,
            wanted,
        }
    }

    fn take_in(&mut self, translation: &Translation) {
        let unit = &translation.unit;
        for (key, function) in definitions(unit) {
            match function.is_weak {
                true => self.wanted.push_back((key.clone(), identifier(&function.name).to_owned())),
                false => _ = self.defined.insert(key.clone()),
            }
        }
        for callee in translation.called_elsewhere() {
            let callee = unit.function(*callee);
            if let Linkage::External(key) = &callee.linkage {
                self.wanted.push_back((key.clone(), identifier(&callee.name).to_owned()));
            }
        }
    }

    fn link(&mut self, path: &'a Path, translation: Arc<Translation>) {
        tracing::debug!(file = %self.tree.file.display(), with = %path.display(), "linking");
        let Some(translation) = self.in_program(path, translation) else { return };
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

    /// The one file of the program that defines a function. Until the build has told what it links,
    /// that must be the only one that it could take, copies aside. Without a build, a file in the
    /// caller's own folder wins, as it does when looplens compiles them.
    fn definer(&mut self, key: &Name, name: &str) -> Option<(&'a Path, Arc<Translation>)> {
        let texts = LazyCell::new(|| self.tree.build_texts());
        let has_build = !self.parts.is_empty() || !texts.for_file(self.tree.file).is_empty();
        let is_beside = |path: &Path| path.parent() == self.tree.file.parent();
        let mut found: Option<(&Path, Way)> = None;
        for (path, names) in &self.neighbours.files {
            if !has_build
                && found.as_ref().is_some_and(|(first, _)| is_beside(first))
                && !is_beside(path)
            {
                continue;
            }
            // A macro may add the underscore that Fortran's callers need.
            let may_define = names.defines(name) || names.defines(name.trim_end_matches('_'));
            if !may_define || self.linked.contains(&**path) {
                continue;
            }
            let is_other_program = names.defines("main") && (self.has_main || !has_build);
            if is_other_program
                || has_build && self.parts.is_empty() && !texts.could_link(self.tree.file, path)
            {
                continue;
            }
            let ways = self.lower(path)?;
            let defines =
                |it: &&Way| definitions(&it.translation.unit).any(|(defined, _)| defined == key);
            let in_parts = self.in_parts(&ways);
            if !in_parts.iter().any(defines) {
                continue;
            }
            for way in in_parts {
                match &found {
                    Some((_, first)) if first.is_like(way) => {}
                    Some((first, _)) => {
                        self.rivals.push((name.to_owned(), [first, path]));
                        return None;
                    }
                    None => found = Some((path, way.clone())),
                }
            }
        }
        // Another program's `main` would make this one look whole.
        found
            .map(|(path, way)| (path, way.translation))
            .filter(|(_, translation)| !has_main(&translation.unit))
    }

    /// The translations of a file that the programs may have. A file that a database leaves out
    /// may be compiled all the same, but a link tells all that is in it.
    fn in_parts<'w>(&self, ways: &'w Ways) -> Vec<&'w Way> {
        let is_taken = |way: &&Way| match &way.parts[..] {
            [] => self.parts.is_empty() || self.parts.iter().any(|own| own.link.is_none()),
            parts => {
                self.parts.is_empty()
                    || parts.iter().any(|it| self.parts.iter().any(|own| own.takes_in(*it)))
            }
        };
        ways.all.iter().filter(|way| way.is_built).filter(is_taken).collect()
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

    /// Whether a file that is not linked may define a function that the others define weakly.
    fn leaves_out_rival_of_weak(&self) -> bool {
        let units = self.others.iter().map(|other| &*other.unit).chain([&*self.first.unit]);
        let mut weak = units.flat_map(definitions).filter(|(_, it)| it.is_weak);
        weak.any(|(_, it)| self.left_out().any(|(_, names)| names.defines(identifier(&it.name))))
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
        let may_confirm = |ways: Arc<Ways>| {
            ways.all.iter().any(|it| !it.translation.notes.is_empty() || confirms(&it.translation))
        };
        suspects.len() > MAX_SUSPECTS
            || suspects.into_iter().any(|(path, _)| self.lower(path).is_none_or(may_confirm))
    }

    fn lower(&mut self, path: &'a Path) -> Option<Arc<Ways>> {
        if self.lowered.len() >= MAX_LOWERED_FILES && !self.lowered.contains(path) {
            return None;
        }
        self.lowered.insert(path);
        let compute = |inputs: &Inputs| {
            let _turn = self.tree.caches.lowering_other.lock();
            Ways::of_file(self.tree, inputs, path)
        };
        let cache = &self.tree.caches.ways;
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
