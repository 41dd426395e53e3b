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
//! 2. An option about OpenMP gets the other default, if the outline then shows that.
//! 3. Each target that lists the file is linked, as `x` is. The new line has no `PRIVATE`, because
//!    the target's other line has no keyword either.
//! 4. All targets are linked, right after `project`. This is the first edit for a file whose
//!    targets the text does not show.
//! 5. The targets that the build has named get the flags themselves, and then all do.

mod lines;
mod plans;
mod state;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use looplens_source::Edit;

use self::plans::Planner;
use super::outline::{Outline, Reading, Site, constant, is_sure, items, plain};
use super::syntax::parse;
use super::{LISTS, setups};
use crate::change::{BuildChange, OpenMpRequest};
use crate::systems::configuring::{Edited, changed_macros, record_shows_off};

pub fn edits(request: &OpenMpRequest) -> Vec<BuildChange> {
    let lists = request.file.build_files(&[LISTS]);
    let is_top = |number: usize| {
        number + 1 == lists.len()
            || parse(lists[number].bytes()).iter().any(|it| it.name == "project")
    };
    let tops = (0..lists.len()).rev().filter(|number| is_top(*number));
    let projects = Vec::from_iter(tops.filter_map(|number| lists[number].path().parent()));
    // A project inside another is a part of that, if that lists the file.
    let listing = projects.iter().find_map(|project| in_project(request, project, true));
    listing.or_else(|| in_project(request, projects.last()?, false)).unwrap_or_default()
}

/// `None` if the project does not build the file.
fn in_project(
    request: &OpenMpRequest,
    project: &Path,
    must_list: bool,
) -> Option<Vec<BuildChange>> {
    let (file, units) = (request.file, request.units);
    let given = &setups::given_values(project, file.files);
    let reading =
        Reading { files: file.files, project, root: file.root, units, given, is_open: false };
    let (usual, open) =
        (&Outline::read(reading), &Outline::read(Reading { is_open: true, ..reading }));
    let steps =
        request.record.iter().flat_map(|it| units.iter().flat_map(|unit| it.compiles_of(unit)));
    let built = Vec::from_iter(steps.filter_map(|(_, step)| step.target.as_ref()));
    let is_listed = units.iter().any(|unit| open.compilers_of(unit).next().is_some());
    let is_passed_on = open
        .targets
        .iter()
        .any(|it| !it.property("INTERFACE_SOURCES").trim_matches(';').is_empty());
    let may_build = !built.is_empty() || units.is_empty() || open.is_partial || is_passed_on;
    if !is_listed && (must_list || !may_build) {
        return None;
    }

    let languages = match units {
        [] => Vec::from_iter(["C", "CXX"].into_iter().filter(|it| usual.may_use(it))),
        _ => Vec::from_iter(BTreeSet::from_iter(units.iter().map(|it| open.language_of(it)))),
    };
    let is_usual = units.is_empty()
        || !is_listed
        || units.iter().any(|it| usual.compilers_of(it).next().is_some());
    let (before, reading) =
        if is_usual { (usual, reading) } else { (open, Reading { is_open: true, ..reading }) };
    let seems_on = before.has_openmp(units, &languages);
    if seems_on && !record_shows_off(request) {
        return Some(vec![BuildChange::default()]);
    }
    let after = |change: &BuildChange| {
        Outline::read(Reading { files: &Edited(file.files, &change.files), ..reading })
    };

    let can_switch = !seems_on && !request.is_for_units_only && !request.hides_macro;
    let switches =
        before.switches.iter().filter(|_| can_switch).take(4).map(|(site, at)| flip(site, *at));
    let mut changes = Vec::from_iter(switches.filter(|change| {
        let after = after(change);
        after.has_openmp(units, &languages) && sources(&after) == sources(before)
    }));
    let planner = Planner { request, usual, open, distrusts_text: seems_on };
    let is_known = |name: &str| open.targets.iter().any(|it| it.name == name || !is_sure(&it.name));
    let by_text = planner.by_text().filter(|_| built.iter().all(|target| is_known(&target.name)));
    let by_record = request.record.and_then(|record| planner.by_record(record));
    let plans =
        [by_text, planner.for_all(&languages, false), by_record, planner.for_all(&languages, true)];
    for change in plans.iter().flatten().map(|needs| lines::change(needs)) {
        changes.extend((!changes.iter().any(|it| it.files == change.files)).then_some(change));
    }
    // Even `find_package` can wake an `if(OpenMP_FOUND)` that defines some.
    for change in &mut changes {
        change.macros = changed_macros(&before.macros(), &after(change).macros());
    }
    Some(changes)
}

/// Gives an option the opposite default, in the words that it has.
fn flip(site: &Site, argument: usize) -> BuildChange {
    let (command, mut change) = (site.command(), BuildChange::default());
    let old = command.word(argument);
    let pairs = [["OFF", "ON"], ["FALSE", "TRUE"], ["NO", "YES"], ["N", "Y"], ["0", "1"]];
    let pair = pairs.iter().find(|pair| pair.contains(&&*old.to_uppercase())).unwrap_or(&pairs[0]);
    let mut new = pair[usize::from(constant(old) != Some(true))].to_owned();
    new.get_mut(1..).filter(|_| old.ends_with(char::is_lowercase)).map(str::make_ascii_lowercase);
    new.get_mut(..1).filter(|_| old.starts_with(char::is_lowercase)).map(str::make_ascii_lowercase);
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
