//! The habits of the files that may be part of a program, and that were not lowered with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_ir::{ErrnoSource, Habits, Linkage, Node, Statement, Unit, ValueType, Variable};
use looplens_source::{ContentHash, Language, is_translation_unit};
use rustc_hash::FxHashSet;

use super::name_index::NameIndex;
use super::source_tree::{Neighbours, SourceTree};
use crate::lowered::paths_of;

pub fn habits(tree: &SourceTree, neighbours: &Neighbours, units: &[Arc<Unit>]) -> Vec<Arc<Habits>> {
    if neighbours.is_past_limit {
        return vec![Arc::default()];
    }
    let lowered = FxHashSet::from_iter(units.iter().flat_map(|unit| paths_of(unit)));
    let left_out = neighbours.files.iter().filter(|(path, _)| !lowered.contains(path));
    let files = of_program(left_out.map(|(path, names)| (&**path, &**names)).collect(), units);
    let files = Vec::from_iter(files.into_iter().map(|(path, _)| path));
    if files.is_empty() {
        return Vec::new();
    }
    let (texts, listing) = (tree.build_texts(), tree.listing());
    let has_build = !texts.for_file(tree.file).is_empty();
    let may_be_linked = |path: &Path| !has_build || texts.could_link(tree.file, path);
    let is_header =
        |path: &&PathBuf| Language::of(path) == Some(Language::Cpp) && !is_translation_unit(path);
    let headers = Vec::from_iter(listing.files.iter().filter(is_header).map(|it| &**it));
    let is_included = |header: &Path| {
        let through = includers(tree, &headers, header);
        files.iter().any(|file| includes_any(tree, file, &through) && may_be_linked(file))
    };
    let with_habits = |path: &Path| tree.name_index(path).map(|index| index.habits.clone());
    let of_files = files.iter().filter_map(|path| {
        with_habits(path).filter(|habits| !has_any(habits) || may_be_linked(path))
    });
    let of_headers = headers
        .iter()
        .filter(|it| !lowered.contains(**it))
        .filter_map(|path| with_habits(path).filter(|habits| has_any(habits) && is_included(path)));
    of_files.chain(of_headers).collect()
}

type Indexed<'n> = (&'n Path, &'n NameIndex);

/// The files that may run in one process with the units.
fn of_program<'n>(files: Vec<Indexed<'n>>, units: &[Arc<Unit>]) -> Vec<Indexed<'n>> {
    let (mains, mut files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(_, names)| names.defines("main"));
    if !units.iter().flat_map(|unit| exported(unit)).any(|name| name == "main") {
        // A `main` may call the first unit itself, or through a third file.
        let words = Vec::from_iter(exported(&units[0]).map(|it| ContentHash::of(it.as_bytes())));
        let may_call = |(_, names): &Indexed| words.iter().any(|it| names.may_mean(it, true));
        let has_go_between = files.iter().any(may_call);
        files.extend(mains.into_iter().filter(|it| has_go_between || may_call(it)));
    } else if !leads_out(units, &files) {
        // Only code that runs before `main`, or after it, needs no call.
        files.retain(|(path, names)| {
            names.mentions("constructor")
                || names.mentions("destructor")
                || Language::of(path) == Some(Language::Cpp)
        });
    }
    files
}

fn exported(unit: &Unit) -> impl Iterator<Item = &str> {
    let defined = unit.functions.iter().filter(|it| it.body.is_some());
    defined.filter(|it| it.linkage != Linkage::Internal).map(|it| last_word(&it.name))
}

fn last_word(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

/// The units use a function that one of the files defines, or a table that may lead to one.
fn leads_out(units: &[Arc<Unit>], files: &[Indexed]) -> bool {
    let (mut functions, mut tables) = (FxHashSet::default(), FxHashSet::default());
    for unit in units {
        functions.extend(unit.unseen_names.iter().map(|it| &**it));
        let mut used = Vec::from_iter(unit.functions.iter().filter(|it| it.has_unknown_callers));
        for body in unit.functions.iter().filter_map(|it| it.body.as_ref()) {
            Node::walk_block(body, &mut |node| {
                if let Node::Statement(Statement::Call(call)) = node {
                    used.push(unit.function(call.callee));
                }
            });
        }
        functions.extend(used.iter().filter(|it| it.body.is_none()).map(|it| last_word(&it.name)));
        let may_lead = |it: &&Variable| matches!(it.ty, ValueType::Pointer(_) | ValueType::Whole);
        let imported = unit.variables.iter().filter(|it| it.is_imported).filter(may_lead);
        tables.extend(imported.map(|it| last_word(&it.name)));
    }
    files.iter().any(|(_, names)| {
        functions.iter().any(|it| names.defines(it)) || tables.iter().any(|it| names.mentions(it))
    })
}

/// One of the habits may change a fix in the unit.
pub fn may_bear_on(unit: &Unit, outside: &[Arc<Habits>]) -> bool {
    let uses_state = unit.functions.iter().any(|it| !it.thread_state.is_empty());
    outside.iter().any(|habits| !habits.signs.is_empty() || uses_state && has_any(habits))
}

/// It does more than call other code.
fn has_any(habits: &Habits) -> bool {
    !habits.signs.is_empty() || habits.errno_flows.iter().any(|it| it.reads > ErrnoSource::Own)
}

/// The header, and the headers that include it at any depth.
fn includers<'p>(tree: &SourceTree, headers: &[&'p Path], header: &'p Path) -> Vec<&'p Path> {
    let (mut found, mut done) = (vec![header], 0);
    while done < found.len() {
        let is_new = |it: &&Path| !found.contains(it) && includes_any(tree, it, &found[done..]);
        let more = Vec::from_iter(headers.iter().copied().filter(is_new));
        done = found.len();
        found.extend(more);
    }
    found
}

fn includes_any(tree: &SourceTree, file: &Path, headers: &[&Path]) -> bool {
    let mut names = headers.iter().filter_map(|it| it.file_name()?.to_str());
    tree.name_index(file).is_some_and(|index| names.any(|name| index.includes(name)))
}
