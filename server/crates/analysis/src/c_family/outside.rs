//! The habits of the files that may be part of a program, and that were not lowered with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_ir::{ErrnoSource, Habits, Linkage, Unit};
use looplens_source::{ContentHash, Language, is_translation_unit};
use rustc_hash::FxHashSet;

use super::name_index::NameIndex;
use super::source_tree::{Neighbours, SourceTree};
use crate::lowered::paths_of;

pub fn habits(tree: &SourceTree, neighbours: &Neighbours, units: &[Arc<Unit>]) -> Vec<Arc<Habits>> {
    let lowered = FxHashSet::from_iter(units.iter().flat_map(|unit| paths_of(unit)));
    let mut files = files_of_program(neighbours, units);
    files.retain(|path| !lowered.contains(*path));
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

/// A file with a `main` of its own is in another program, unless the units have none and it may call
/// them, itself or through a third file.
fn files_of_program<'n>(neighbours: &'n Neighbours, units: &[Arc<Unit>]) -> Vec<&'n Path> {
    let defined = |unit: &Arc<Unit>| {
        let exported = unit.functions.iter().filter(|it| it.linkage != Linkage::Internal);
        let names = exported.filter(|it| it.body.is_some()).map(|it| it.name.rsplit("::").next());
        Vec::from_iter(names.flatten().map(|name| ContentHash::of(name.as_bytes())))
    };
    let has_main = units.iter().flat_map(defined).any(|it| it == ContentHash::of(b"main"));
    let exported = defined(&units[0]);
    let may_call = |names: &NameIndex| exported.iter().any(|it| names.may_mean(it, true));
    let (mains, mut files): (Vec<_>, Vec<_>) =
        neighbours.files.iter().partition(|(_, names)| names.defines("main"));
    if !has_main {
        let has_go_between = files.iter().any(|(_, names)| may_call(names));
        files.extend(mains.into_iter().filter(|(_, names)| has_go_between || may_call(names)));
    }
    files.into_iter().map(|(path, _)| &**path).collect()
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
