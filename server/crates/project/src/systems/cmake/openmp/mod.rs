//! The edits that turn OpenMP on in a CMake project, the best first.
//!
//! For `a.c`, with `+` before the lines that are added:
//!
//! ```text
//!   set(SOURCES a.c main.c)
//!   add_executable(x ${SOURCES})
//! + find_package(OpenMP REQUIRED)
//! + target_link_libraries(x OpenMP::OpenMP_C)
//!   target_link_libraries(x m)
//! ```
//!
//! 1. Nothing changes if the outline shows OpenMP on for the file and at its links.
//! 2. An option about OpenMP gets the other default, if the outline then shows that, with the
//!    same sources and the same other flags.
//! 3. Each target that lists the file is linked, as `x` is. The new line has no `PRIVATE`, because
//!    the target's other line has no keyword either.
//! 4. All targets are linked, right after `project`. This is the first edit for a file whose
//!    targets the text does not show, or that has many.
//! 5. The targets that the build has named get the flags themselves, and then all do.

mod lines;
mod plans;
mod state;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use looplens_source::Edit;

use self::plans::Planner;
use super::outline::{
    Outline, Reading, Site, Target, UNKNOWN, constant, has_static_flag, is_sure, items, plain,
};
use super::syntax::parse;
use super::{LISTS, setups};
use crate::change::{BuildChange, OpenMpRequest};
use crate::systems::configuring::{Edited, build_files_around, changed_macros, record_shows_off};

const MOST_SWITCHES: usize = 4;
/// For more, one line for all targets is the smaller edit.
const MOST_SINGLE_TARGETS: usize = 2;

pub fn edits(request: &OpenMpRequest) -> Vec<BuildChange> {
    let mut projects = Vec::new();
    for lists in build_files_around(request, LISTS, "cmake") {
        // A project inside another is a part of that, if that lists the file.
        for (number, list) in lists.iter().rev().enumerate() {
            let is_top = number == 0 || parse(list.bytes()).iter().any(|it| it.name == "project");
            let folder = list.path().with_file_name("").components().as_path().to_owned();
            projects.extend((is_top && !projects.contains(&folder)).then_some(folder));
        }
    }
    let mut nearest = None;
    for project in &projects {
        let given = setups::given_values(project, request.file.files);
        let (file, units) = (request.file, request.units);
        let (files, root, compiler) = (file.files, file.root, "GNU");
        let reading =
            Reading { files, project, root, units, given: &given, compiler, is_open: true };
        let open = Outline::read(reading);
        if units.iter().any(|unit| open.compilers_of(unit).next().is_some()) {
            return in_project(request, reading, &open);
        }
        if may_build(request, &open) && (nearest.is_none() || file.path.starts_with(project)) {
            nearest = Some(in_project(request, reading, &open));
        }
    }
    nearest.unwrap_or_default()
}

/// For a file that no target is seen to list.
fn may_build(request: &OpenMpRequest, open: &Outline) -> bool {
    let passes_sources_on = |it: &Target| items(it.property("INTERFACE_SOURCES")).next().is_some();
    request.units.is_empty()
        || built_targets(request).next().is_some()
        || open.is_partial
        || open.targets.iter().any(passes_sources_on)
}

/// The names of those that the record has for the units.
fn built_targets<'a>(request: &'a OpenMpRequest) -> impl Iterator<Item = &'a str> {
    let steps = request
        .record
        .into_iter()
        .flat_map(|it| request.units.iter().flat_map(|unit| it.compiles_of(unit)));
    steps.filter_map(|(_, step)| Some(&*step.target.as_ref()?.name))
}

/// `open` is the outline that `reading` gives.
fn in_project(request: &OpenMpRequest, reading: Reading, open: &Outline) -> Vec<BuildChange> {
    let (units, usual) = (request.units, &Outline::read(Reading { is_open: false, ..reading }));
    let languages = match units {
        [] => Vec::from_iter(["C", "CXX"].into_iter().filter(|it| usual.may_use(it))),
        _ => Vec::from_iter(BTreeSet::from_iter(units.iter().map(|it| open.language_of(it)))),
    };
    // A file that the defaults leave out is judged under any options.
    let lists =
        |outline: &Outline| units.iter().any(|it| outline.compilers_of(it).next().is_some());
    let is_open = lists(open) && !lists(usual);
    let before = if is_open { open } else { usual };
    let after = |change: &BuildChange, compiler| {
        Outline::read(Reading {
            files: &Edited(reading.files, &change.files),
            compiler,
            is_open,
            ..reading
        })
    };
    let holds_for_clang =
        |change: &BuildChange| after(change, "Clang").has_openmp(units, &languages);
    let seems_on = before.has_openmp(units, &languages);
    if seems_on && !record_shows_off(request) && holds_for_clang(&BuildChange::default()) {
        return vec![BuildChange::default()];
    }

    let is_static = may_link_statically(request, reading, open);
    let can_switch = !seems_on && !request.is_for_units_only && !request.hides_macro;
    let switches = before.switches.iter().filter(|_| can_switch).take(MOST_SWITCHES);
    let mut changes = Vec::from_iter(switches.map(|(site, at)| flip(site, *at)).filter(|change| {
        let after = after(change, "GNU");
        after.has_openmp(units, &languages)
            && sources(&after) == sources(before)
            && after.options() == before.options()
            && !(is_static && links_openmp_target(&after))
            && holds_for_clang(change)
    }));
    let planner = Planner { request, usual, open, distrusts_text: seems_on, is_static };
    let is_known = |name: &str| {
        open.targets.iter().any(|it| it.name == name || it.name.contains([UNKNOWN, '*']))
    };
    let mut plans = [
        planner.by_text().filter(|_| built_targets(request).all(is_known)),
        planner.for_all(&languages, false),
        request.record.and_then(|record| planner.by_record(record)),
        planner.for_all(&languages, true),
    ];
    if plans[0].as_ref().is_some_and(|needs| needs.len() > MOST_SINGLE_TARGETS) {
        plans.swap(0, 1);
    }
    for change in plans.iter().flatten().map(|needs| lines::change(needs)) {
        changes.extend((!changes.iter().any(|it| it.files == change.files)).then_some(change));
    }
    // Even `find_package` can wake an `if(OpenMP_FOUND)` that defines some.
    let macros = before.macros();
    for change in changes.iter_mut().filter(|_| before.mentions_openmp) {
        change.macros = changed_macros(&macros, &after(change, "GNU").macros());
    }
    changes
}

/// By the text, a preset, a build folder of the user's or the record.
fn may_link_statically(request: &OpenMpRequest, reading: Reading, open: &Outline) -> bool {
    let links = request.record.iter().flat_map(|record| &record.links).flat_map(|it| &it.words);
    let given = reading.given.iter().filter(|it| it.name.contains("FLAGS")).map(|it| &it.value);
    open.may_link_statically || links.chain(given).any(|flags| has_static_flag(flags))
}

fn links_openmp_target(outline: &Outline) -> bool {
    outline.targets.iter().any(|it| it.property("LINK_LIBRARIES").contains("OpenMP::"))
}

/// Gives an option the opposite default, in the words that it has.
fn flip(site: &Site, argument: usize) -> BuildChange {
    let (command, mut change) = (site.command(), BuildChange::default());
    let old = command.word(argument);
    let pairs = [["OFF", "ON"], ["FALSE", "TRUE"], ["NO", "YES"], ["N", "Y"], ["0", "1"]];
    let pair = pairs.iter().find(|pair| pair.contains(&&*old.to_uppercase())).unwrap_or(&pairs[0]);
    let mut new = pair[usize::from(constant(old) != Some(true))].to_owned();
    if old.ends_with(char::is_lowercase) {
        new[usize::from(old.starts_with(char::is_uppercase))..].make_ascii_lowercase();
    }
    let edit = match command.arguments.get(argument) {
        Some(old) if old.is_quoted => Edit::replace(old.span, format!("\"{new}\"")),
        Some(old) => Edit::replace(old.span, &*new),
        None => {
            Edit::insert(command.arguments.last().map_or(0, |it| it.span.end), format!(" {new}"))
        }
    };
    change.edit(&site.file.source, edit);
    let is_cached = command.name != "set" || command.word(2) == "CACHE";
    change.follow_up = is_cached.then(|| {
        let name = command.word(0);
        format!("A build folder that exists already keeps its value of {name}. Configure it with -D{name}={new}.")
    });
    change
}

/// A switch that brings in other sources makes another program.
fn sources(outline: &Outline) -> BTreeSet<String> {
    let all = outline.targets.iter().flat_map(|target| items(target.property("SOURCES")));
    all.map(plain).filter(|source| is_sure(source) && !source.contains('*')).collect()
}
