//! The edits that turn OpenMP on in a Meson project, the best first.
//!
//! ```text
//! - executable('app', 'a.c', dependencies: m)
//! + executable('app', 'a.c', dependencies: [m, dependency('openmp')])
//! ```
//!
//! 1. Nothing changes if the outline shows OpenMP on for the file and at its links.
//! 2. An option about OpenMP gets the other default, if the outline then shows that, with the
//!    same sources and the same other flags.
//! 3. Each target that lists the file gets the dependency, as `app` does.
//! 4. The whole project gets the flag, right after `project`. This is the first edit for a file
//!    whose targets the text does not show.
//!
//! Meson has no flags for single files. So OpenMP can be kept to some only if their targets have
//! no others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{Edit, Language, SourceFile, Span, is_translation_unit, without_dots};

use super::BUILD_FILE;
use super::outline::{Outline, Target};
use super::syntax::{Token, call_of, parse};
use super::value::{ANY, COMPILES, LINKS, Value};
use crate::change::{BuildChange, OpenMpRequest, lines_after};
use crate::systems::configuring::{
    Edited, build_files_around, changed_macros, may_change_results, record_shows_off,
};

const LANGUAGES: [&str; 2] = ["c", "cpp"];

/// A project's own build file.
struct Top {
    source: Arc<SourceFile>,
    call: Span,
    /// It names C++ among its languages, or may add that later.
    has_cpp: bool,
}

struct Planner<'a> {
    request: &'a OpenMpRequest<'a>,
    /// The file's project, and then those that have it as a subproject.
    tops: Vec<Top>,
    languages: Vec<&'static str>,
    /// Those others link all that they make with OpenMP.
    do_others_link: bool,
}

pub fn edits(request: &OpenMpRequest) -> Vec<BuildChange> {
    let around = build_files_around(request, BUILD_FILE, "meson").into_iter();
    let mut edits =
        around.map(|files| in_project(request, files.into_iter().filter_map(Top::of).collect()));
    edits.find(|edits| !edits.is_empty()).unwrap_or_default()
}

/// `tops` has the nearest first.
fn in_project(request: &OpenMpRequest, mut tops: Vec<Top>) -> Vec<BuildChange> {
    let (files, units) = (request.file.files, request.units);
    let is_subproject = |top: &Top| {
        top.source.path().ancestors().nth(2).is_some_and(|it| it.ends_with("subprojects"))
    };
    tops.truncate(tops.iter().take_while(|top| is_subproject(top)).count() + 1);
    let Some(top) = tops.first().map(|top| top.source.path().to_owned()) else { return Vec::new() };
    let before = Outline::read(&top, files);
    let is_built = |unit: &PathBuf| {
        before.targets.iter().any(|target| target.may_compile(unit))
            || request.record.is_some_and(|record| record.compiles_of(unit).next().is_some())
    };
    if !(units.is_empty() || before.is_partial || units.iter().any(is_built)) {
        return Vec::new();
    }
    let has_cpp = tops[0].has_cpp;
    let is_used = |language: &&str| match units {
        [] => *language == "c" || has_cpp,
        _ => units.iter().any(|unit| language_of(unit) == *language),
    };
    let links_all = |top: &Top| Outline::read(top.source.path(), files).links_all(top.has_cpp);
    let (languages, do_others_link) =
        (LANGUAGES.into_iter().filter(is_used).collect(), tops[1..].iter().all(links_all));
    let planner = Planner { request, tops, languages, do_others_link };

    let seems_on = planner.is_on(&before);
    if seems_on && !record_shows_off(request) {
        return vec![BuildChange::default()];
    }
    let after = |change: &BuildChange| Outline::read(&top, &Edited(files, &change.files));
    let can_switch = !seems_on && !request.is_for_units_only && !request.hides_macro;
    let flips =
        before.switches.iter().filter(|_| can_switch).take(4).filter_map(|it| it.flip.clone());
    let mut changes = Vec::from_iter(flips.filter_map(|change| {
        let after = after(&change);
        let macros = changed_macros(&before.macros(), &after.macros());
        let is_same = after.sources() == before.sources() && after.options() == before.options();
        (is_same && planner.is_on(&after)).then_some(BuildChange { macros, ..change })
    }));
    changes.extend(planner.for_targets(&before, seems_on));
    changes.extend((!request.is_for_units_only).then(|| planner.for_all()));
    changes
}

impl Top {
    fn of(source: Arc<SourceFile>) -> Option<Self> {
        let statements = parse(source.bytes());
        let call = Span::new(
            statements.first()?[0].span.start,
            call_of(&statements[0], "project")?.span.end,
        );
        Some(Self { call, has_cpp: source.bytes().windows(5).any(|it| it == b"'cpp'"), source })
    }
}

impl Planner<'_> {
    /// `None` if the text does not show which they are.
    fn compilers<'a>(&self, outline: &'a Outline) -> Option<Vec<&'a Target>> {
        let units = self.request.units;
        let is_placed = |unit: &PathBuf| outline.targets.iter().any(|target| target.names(unit));
        let compilers =
            outline.targets.iter().filter(|it| units.iter().any(|unit| it.may_compile(unit)));
        (!units.is_empty() && units.iter().all(is_placed)).then(|| compilers.collect())
    }

    fn is_on(&self, outline: &Outline) -> bool {
        let is_on_for_all = self
            .languages
            .iter()
            .all(|it| outline.project_arguments(it, "args").holds.contains(COMPILES))
            && outline.links_all(self.tops[0].has_cpp)
            && self.do_others_link;
        let all = (!outline.is_partial).then(|| Vec::from_iter(&outline.targets));
        let targets = self.compilers(outline).or(all).unwrap_or_default();
        is_on_for_all
            || !targets.is_empty() && targets.iter().all(|it| self.has_openmp(it, outline))
    }

    fn has_openmp(&self, target: &Target, outline: &Outline) -> bool {
        let has = |keyword: &str, word: &str| {
            target.keywords.get(keyword).is_some_and(|it| it.holds.contains(word))
        };
        let is_compiled = |language: &&str| {
            has("dependencies", COMPILES)
                || has(&format!("{language}_args"), COMPILES)
                || outline.project_arguments(language, "args").holds.contains(COMPILES)
        };
        let has_own_link =
            has("dependencies", LINKS) || has("link_args", COMPILES) && !target.may_be_archive;
        let is_linked = has_own_link && !outline.extracts_objects
            || outline.links_all(self.tops[0].has_cpp)
                && (self.do_others_link || !target.may_be_archive);
        self.languages.iter().all(is_compiled) && is_linked
    }

    /// With `distrusts_text`, those that seem to have it already are edited too.
    fn for_targets(&self, outline: &Outline, distrusts_text: bool) -> Option<BuildChange> {
        let mut change = BuildChange::default();
        let mut targets = self.compilers(outline).filter(|_| !outline.extracts_objects)?;
        targets.retain(|target| distrusts_text || !self.has_openmp(target, outline));
        for target in targets {
            let is_other = |name: &String| {
                let is_compiled = name.contains(ANY) || is_translation_unit(name.as_ref());
                is_compiled && !self.request.units.contains(&target.path_of(name))
            };
            let is_too_wide = self.request.is_for_units_only && target.sources.iter().any(is_other);
            // A dictionary may have the keywords that are to be added.
            (!is_too_wide && !target.keywords.contains_key("kwargs")).then_some(())?;
            let statements = parse(target.source.bytes());
            let call = statements.iter().find_map(|it| token_at(it, target.brackets))?;
            let mut additions = vec![("dependencies".to_owned(), "dependency('openmp')")];
            let hidden = self.languages.iter().filter(|_| self.request.hides_macro);
            additions.extend(hidden.map(|language| (format!("{language}_args"), "'-U_OPENMP'")));
            // Where both end at one place, an argument must be closed before another is begun.
            additions.sort_by_key(|(keyword, _)| call.argument(keyword).is_none());
            for (keyword, item) in additions {
                add_item(&target.source, call, &keyword, item)?
                    .into_iter()
                    .for_each(|edit| change.edit(&target.source, edit));
            }
        }
        (!change.files.is_empty()).then_some(change)
    }

    fn for_all(&self) -> BuildChange {
        let list = |names: &[&str]| match names {
            [only] => format!("'{only}'"),
            _ => format!("['{}']", names.join("', '")),
        };
        let mut change = BuildChange::default();
        for (number, Top { source, call, has_cpp }) in self.tops.iter().enumerate() {
            let hidden = if self.request.hides_macro { " '-U_OPENMP'," } else { "" };
            let (compiled, linkers) =
                (list(&self.languages), list(&LANGUAGES[..1 + usize::from(*has_cpp)]));
            let lines = [
                format!("add_project_arguments('-fopenmp',{hidden} language: {compiled})"),
                format!("add_project_link_arguments('-fopenmp', language: {linkers})"),
            ];
            change.edit(source, lines_after(source, *call, &lines[number.min(1)..]));
        }
        change
    }
}

impl Outline {
    fn links_all(&self, has_cpp: bool) -> bool {
        let has =
            |language: &str| self.project_arguments(language, "link_args").holds.contains(COMPILES);
        let has_c = self
            .targets
            .iter()
            .flat_map(|it| &it.sources)
            .any(|it| it.ends_with(".c") || it.ends_with(ANY));
        (has("c") || has_cpp && !has_c) && (has("cpp") || !has_cpp)
    }

    /// A switch that brings in other sources makes another program.
    fn sources(&self) -> BTreeSet<&String> {
        self.targets
            .iter()
            .flat_map(|it| &it.sources)
            .filter(|it| is_translation_unit(it.as_ref()))
            .collect()
    }

    /// The flags and settings that bear on results, each after where its target's call starts.
    fn options(&self) -> BTreeSet<(Option<usize>, String)> {
        let mut values = Vec::new();
        for kind in ["args", "link_args"] {
            values.extend(LANGUAGES.map(|language| (None, self.project_arguments(language, kind))));
        }
        for target in &self.targets {
            let own = target.keywords.iter().filter(|(name, _)| {
                name.ends_with("args")
                    || ["dependencies", "override_options"].contains(&name.as_str())
            });
            values.extend(own.map(|(_, value)| (Some(target.brackets.start), value.clone())));
        }
        let words = values
            .into_iter()
            .flat_map(|(at, it)| it.may_hold.into_iter().map(move |word| (at, word)));
        words.filter(|(_, word)| may_change_results(word)).collect()
    }

    fn macros(&self) -> BTreeSet<(String, String)> {
        let of_project = LANGUAGES.map(|language| self.project_arguments(language, "args"));
        let values =
            self.targets.iter().flat_map(|target| target.keywords.values()).chain(&of_project);
        let definitions =
            values.flat_map(|it: &Value| &it.may_hold).filter_map(|it| it.strip_prefix("-D"));
        let named =
            definitions.map(|it| (it.split('=').next().unwrap_or(it).to_owned(), it.to_owned()));
        named.chain(self.configured_macros.clone()).collect()
    }
}

impl Target {
    fn path_of(&self, name: &str) -> PathBuf {
        without_dots(&self.source.path().with_file_name("").join(name))
    }

    fn names(&self, unit: &Path) -> bool {
        self.sources.iter().any(|name| self.path_of(name) == unit)
    }

    fn may_compile(&self, unit: &Path) -> bool {
        let mut ends = self.sources.iter().filter_map(|name| Some(name.rsplit_once(ANY)?.1));
        self.names(unit) || ends.any(|end| unit.to_string_lossy().ends_with(end))
    }
}

fn language_of(unit: &Path) -> &'static str {
    LANGUAGES[usize::from(Language::of(unit) != Some(Language::C))]
}

fn token_at(tokens: &[Token], span: Span) -> Option<&Token> {
    let token = tokens.iter().find(|token| token.span.encloses(span))?;
    if token.span == span { Some(token) } else { token_at(token.inside(), span) }
}

/// Adds an item to a call's argument, which is made if need be.
fn add_item(source: &SourceFile, call: &Token, keyword: &str, item: &str) -> Option<Vec<Edit>> {
    Some(match call.argument(keyword) {
        Some([list]) if list.opens_with(b'[') => vec![append(source, list, item)],
        Some(value) => vec![
            Edit::insert(value.first()?.span.start, "["),
            Edit::insert(value.last()?.span.end, format!(", {item}]")),
        ],
        None => {
            let colon =
                if source.slice(call.span).windows(2).any(|it| it == b" :") { " :" } else { ":" };
            vec![append(source, call, &format!("{keyword}{colon} {item}"))]
        }
    })
}

/// After the last of what is in the brackets: on a line of its own, if that has one.
fn append(source: &SourceFile, brackets: &Token, text: &str) -> Edit {
    let mut parts = brackets.inside().split(|token| token.word() == ",");
    let Some(last @ [first, ..]) = parts.rfind(|part| !part.is_empty()) else {
        return Edit::insert(brackets.span.start + 1, text);
    };
    let (start, end) = (first.span.start, last[last.len() - 1].span.end);
    let indentation = source.indentation(start);
    let is_own_line = source.position(start).column as usize == indentation.len() + 1;
    let gap = if is_own_line {
        [source.line_end(end).as_bytes(), indentation].concat()
    } else {
        b" ".to_vec()
    };
    Edit::insert(end, [b",", &gap[..], text.as_bytes()].concat())
}

#[cfg(test)]
mod tests;
