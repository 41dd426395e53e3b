//! Finds the project's own way to turn OpenMP on: a variable to set, or a line to take out of a comment.
//!
//! For `OPENMP ?= 0` it tries `OPENMP ?= 1`. That is a switch if a dry run then shows the flag on the
//! file, and nothing else that is new but macros and libraries of threads.

use std::collections::BTreeSet;
use std::sync::Arc;

use looplens_source::{Edit, SourceFile, Span};

use super::{FLAG, Planner, Remedy, is_on};
use crate::change::BuildChange;
use crate::systems::make::dry_run::{DryRun, Makefile, Site};
use crate::systems::make::syntax::{Assignment, lines_of};

const OPPOSITES: [(&str, &str); 9] = [
    ("0", "1"),
    ("no", "yes"),
    ("off", "on"),
    ("false", "true"),
    ("n", "y"),
    ("NO", "YES"),
    ("OFF", "ON"),
    ("FALSE", "TRUE"),
    ("False", "True"),
];
const MAY_COME_OR_GO: &str = "-fopenmp -lgomp -lomp -pthread -lpthread -Wno-unknown-pragmas";
const MOST_TRIES: usize = 12;

pub fn names_openmp(name: &str) -> bool {
    let name = name.to_uppercase();
    name.contains("OPENMP")
        || name.split(['_', '-']).any(|it| it.starts_with("OMP") || it == "USEOMP")
}

fn may_be_switch(name: &str) -> bool {
    names_openmp(name)
        || ["PARALLEL", "THREAD", "MULTICORE"].iter().any(|it| name.to_uppercase().contains(it))
}

impl Planner<'_> {
    pub(super) fn switched_on(&self) -> Option<BuildChange> {
        let run = &self.before[0];
        let mut sources = run.makefiles.iter().flat_map(|it| &it.sources);
        sources.find(|it| String::from_utf8_lossy(it.bytes()).contains(FLAG))?;
        let mut seen = Vec::new();
        let remedies = run.makefiles.iter().flat_map(|makefile| {
            let all = [
                settings_turned(makefile),
                comments_opened(makefile),
                settings_added(makefile, run),
            ];
            all.concat().into_iter().filter(|(source, _)| self.may_edit(makefile, source))
        });
        let distinct = remedies.filter(|(source, edit)| {
            let key = (source.path().to_owned(), edit.clone());
            (!seen.contains(&key)).then(|| seen.push(key)).is_some()
        });
        distinct.take(MOST_TRIES).find_map(|(source, edit)| {
            let mut change = BuildChange::default();
            change.edit(&source, edit);
            let count = |run: &DryRun| {
                let steps = self.compilations(run).map(|(_, at)| &run.recorder.record.compiles[at]);
                steps.filter(|step| is_on(self.request, step)).count()
            };
            let mut macros = BTreeSet::new();
            for (guess, old) in self.before.iter().enumerate() {
                let new = self
                    .try_out(&change, guess)
                    .filter(|new| guess > 0 || count(new) > count(old))?;
                macros.extend(changed_macros(old, &new)?);
            }
            Some(BuildChange { macros: Vec::from_iter(macros), ..change })
        })
    }
}

/// The definitions that come or go, each with its value. `None` if more than these and OpenMP's own
/// flags have changed, or if a macro goes from one value to another.
fn changed_macros(before: &DryRun, after: &DryRun) -> Option<Vec<String>> {
    let mut macros = Vec::new();
    for (old, new) in
        before.commands.iter().zip(&after.commands).filter(|(old, new)| old.target == new.target)
    {
        let [old, new] = [old, new].map(|it| {
            let joined = it.words.join("\0").replace("\0-D\0", "\0-D");
            BTreeSet::from_iter(joined.split('\0').map(String::from))
        });
        let mut names = BTreeSet::new();
        for word in old.symmetric_difference(&new) {
            match word.strip_prefix("-D") {
                Some(definition) if names.insert(definition.split('=').next()) => {
                    macros.push(definition.to_owned())
                }
                Some(_) => return None,
                None => drop(MAY_COME_OR_GO.split(' ').find(|it| word.starts_with(it))?),
            }
        }
    }
    let [old, new] = [before, after].map(|run| {
        Vec::from_iter(run.commands.iter().filter(|it| it.goal.is_none()).map(|it| &it.target))
    });
    (old == new).then_some(macros)
}

/// The values that the makefile's conditions may hold the variable against.
fn values_for(makefile: &Makefile, name: &str) -> Vec<&'static str> {
    let texts =
        Vec::from_iter(makefile.sources.iter().map(|it| String::from_utf8_lossy(it.bytes())));
    let lines = texts.iter().flat_map(|it| it.lines()).filter(|line| line.contains(name));
    let words = BTreeSet::from_iter(lines.flat_map(|it| it.split(|c: char| !c.is_alphanumeric())));
    OPPOSITES.iter().map(|it| it.1).filter(|it| *it == "1" || words.contains(it)).collect()
}

fn settings_turned(makefile: &Makefile) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    for setting in &makefile.settings {
        let (Some(Assignment { name, value, .. }), Some(Site { source, span })) =
            (&setting.assignment, &setting.site)
        else {
            continue;
        };
        if !may_be_switch(name) || !source.slice(*span).ends_with(value.as_bytes()) {
            continue;
        }
        let values = match OPPOSITES.iter().find(|(off, on)| value == off || value == on) {
            Some((off, on)) if value == off => vec![on.to_string()],
            Some((off, _)) => vec![off.to_string(), String::new()],
            None if value.is_empty() => {
                values_for(makefile, name).iter().map(|it| format!(" {it}")).collect()
            }
            None => continue,
        };
        let old = Span::new(span.end - value.len(), span.end);
        remedies.extend(values.into_iter().map(|new| (source.clone(), Edit::replace(old, new))));
    }
    remedies
}

fn comments_opened(makefile: &Makefile) -> Vec<Remedy> {
    let in_file = |source: &Arc<SourceFile>| {
        let opened = lines_of(source).into_iter().filter_map(|line| {
            let rest =
                line.text.trim_start().strip_prefix('#')?.trim_start_matches(['#', ' ', '\t']);
            let assignment = Assignment::parse(rest)?;
            let start = line.span.start + line.text.len() - line.text.trim_start().len();
            let marks = Span::new(start, line.span.start + line.text.len() - rest.len());
            let is_wanted = may_be_switch(&assignment.name) || assignment.value.contains(FLAG);
            (is_wanted && source.bytes().get(start) == Some(&b'#'))
                .then(|| (source.clone(), Edit::replace(marks, "")))
        });
        Vec::from_iter(opened)
    };
    makefile.sources.iter().flat_map(in_file).collect()
}

/// For the variables that only make's command line was meant to set. It still can.
fn settings_added(makefile: &Makefile, run: &DryRun) -> Vec<Remedy> {
    let own = &makefile.sources[0];
    let first_line = makefile
        .settings
        .iter()
        .filter_map(|it| it.site.as_ref())
        .find(|it| it.source.path() == own.path());
    let in_recipes = run.used.iter().filter_map(|name| Some((name, first_line?)));
    let uses = makefile.first_uses.iter().chain(in_recipes);
    let is_unset = |name: &String| {
        makefile.settings.iter().flat_map(|it| &it.assignment).all(|it| it.name != *name)
    };
    let mut remedies = Vec::new();
    for (name, site) in uses.filter(|(name, _)| may_be_switch(name) && is_unset(name)) {
        let line = |value| format!("{name} ?= {value}{}", own.line_end(site.span.start));
        let edits = values_for(makefile, name)
            .into_iter()
            .map(|it| Edit::insert(site.span.start, line(it)));
        remedies.extend(edits.map(|edit| (own.clone(), edit)));
    }
    remedies
}
