//! Chooses the edit that turns OpenMP on for a file, and finds the pragmas that its build ignores.
//!
//! A build system offers edits, the best first. One is passed over if the build has shown that it
//! fails, or if it wakes code that could change the result:
//!
//! ```text
//! option(USE_OPENMP "..." ON)                    wakes a racy pragma in g.c
//! target_link_libraries(app OpenMP::OpenMP_C)    so does this
//! the flag for m.c alone, and for the link       is taken
//! ```

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use looplens_depend::{Risk, Risks, Safety};
use looplens_frontend::c_family::OpenMpPragma;
use looplens_project::{
    BuildChange, BuildRecord, CFile, CompileCommand, OpenMpRequest, Project, Recorded, openmp_edits,
};
use looplens_rewrite::Fix;

use super::answers::{Answers, chosen_system};
use super::includers::IncludeGraph;
use super::waking::{Awakening, may_have_pragma};
use super::ways::{OpenMp, Ways, openmp_of};
use crate::analyzed::{Diagnostic, FileAnalysis};
use crate::build_systems::with_build_change;
use crate::c_family::source_tree::SourceTree;
use crate::files::CONFIG_FILE;

const BY_HAND: &str = "Compile and link with -fopenmp: without it the pragma is ignored.";
const IGNORED: &str = "serial: the build ignores its pragma";
/// A pragma with one of these words is there to make its code faster.
const SPEEDS_UP: [&str; 6] = ["parallel", "for", "simd", "target", "teams", "taskloop"];
/// Whether the edit is for the file's units only, and whether it hides `_OPENMP`. The plainest is first.
const MANNERS: [(bool, bool); 4] = [(false, false), (true, false), (false, true), (true, true)];

pub struct OpenMpInBuild<'a> {
    pub tree: &'a SourceTree<'a>,
    pub ways: &'a Ways,
}

struct Choice {
    change: BuildChange,
    risks: Risks,
    /// A run of the build could prove the change, and none has.
    is_unproved: bool,
}

impl Choice {
    fn without_risk(change: BuildChange) -> Self {
        Self { change, risks: Risks::from_iter([]), is_unproved: false }
    }
}

impl OpenMpInBuild<'_> {
    /// Marks the pragmas that the build ignores, without their quick-fix.
    pub fn mark_ignored(&self, analysis: &mut FileAnalysis) {
        for pragma in self.ignored_pragmas() {
            let span = pragma.site.span;
            let message = "The build compiles this file without OpenMP, so this pragma is ignored.";
            analysis.diagnostics.push(Diagnostic {
                span,
                code: "omp-ignored",
                message: message.into(),
                fix: None,
            });
        }
        for found in analysis.loops.iter_mut().filter(|it| it.is_parallel && self.is_off()) {
            (found.is_ignored, found.summary) = (true, IGNORED.into());
        }
    }

    /// Gives each fix that has a pragma its change to the build.
    pub fn complete(&self, analysis: &mut FileAnalysis) {
        let for_fixes = LazyCell::new(|| self.choose(&MANNERS));
        let mut is_needed = false;
        for found in &mut analysis.loops {
            let fixes = found.fixes.iter_mut().chain(&mut found.transformations);
            for fix in fixes.filter(|fix| fix.needs_openmp()) {
                *fix =
                    with_build_change(fix.clone(), &for_fixes.change).with_risks(&for_fixes.risks);
                is_needed = true;
            }
            let transformations = &found.transformations;
            let is_default = |kind| {
                transformations.iter().any(|it| it.kind == kind && it.safety < Safety::Unsafe)
            };
            found.promising.retain(|(kind, _)| is_default(*kind));
        }
        // The user's own pragmas are to count, those under `#ifdef _OPENMP` too.
        let for_pragmas = LazyCell::new(|| self.choose(&MANNERS[..2]));
        let mut chosen = Vec::from_iter(is_needed.then(|| &*for_fixes));
        for diagnostic in analysis.diagnostics.iter_mut().filter(|it| it.code == "omp-ignored") {
            let Choice { change, risks, .. } = &*for_pragmas;
            chosen.push(&for_pragmas);
            if change.files.is_empty() {
                let step = change.follow_up.as_deref();
                diagnostic.message += &format!(
                    " {}",
                    step.unwrap_or("The build files turn it on, so configure the build afresh.")
                );
            } else {
                let fix = Fix::of_build("Turn OpenMP on in the build", change.files.clone(), risks);
                diagnostic.fix = Some(Fix { follow_up: change.follow_up.clone(), ..fix });
            }
        }
        analysis.unproved_edit =
            chosen.iter().find(|it| it.is_unproved).map(|it| it.change.files.clone());
    }

    /// The user's own database, where there is one, tells how they build.
    fn is_off(&self) -> bool {
        let commands = &self.ways.build.commands;
        let has_users = commands.iter().any(|it| it.is_users);
        let mut telling = commands.iter().filter(|it| it.is_users == has_users);
        telling.all(|it| openmp_of(self.tree, &it.compilation) == OpenMp::Off)
    }

    fn ignored_pragmas(&self) -> impl Iterator<Item = &OpenMpPragma> {
        let commands = &self.ways.build.commands;
        let has_simd = commands.iter().any(|it| it.compilation.flags.enables_openmp_simd);
        let is_ignored = move |OpenMpPragma { site, words }: &&OpenMpPragma| {
            let is_heeded = has_simd && words.first().is_some_and(|it| it == "simd");
            site.verbatim
                && !is_heeded
                && words.first().is_some_and(|it| SPEEDS_UP.contains(&&**it))
        };
        self.ways.first().openmp_pragmas.iter().filter(is_ignored).filter(|_| self.is_off())
    }

    /// For the file and at its links. A project that compiles its pragmas both with and without
    /// OpenMP means to have a serial program too.
    fn is_on(&self) -> bool {
        let build = &self.ways.build;
        let mut words = self.ways.first().openmp_pragmas.iter().flat_map(|it| it.words.first());
        let has_pragmas = words.any(|word| word == "parallel");
        let is_on = |command: &CompileCommand| command.compilation.flags.enables_openmp;
        let mut ours = build.commands.iter().filter(|it| !it.is_users).peekable();
        let is_linked = |Recorded { record, .. }: &Recorded| record.has_openmp_for(self.tree.file);
        let is_on_for_some =
            if ours.peek().is_some() { ours.any(is_on) } else { build.commands.iter().any(is_on) };
        build.is_told_of_openmp
            || has_pragmas && is_on_for_some
            || build.recorded.as_ref().is_some_and(is_linked)
    }

    fn choose(&self, manners: &[(bool, bool)]) -> Choice {
        if self.is_on() {
            return Choice::without_risk(BuildChange::default());
        }
        let (tree, build) = (self.tree, &self.ways.build);
        let graph = IncludeGraph::of(tree);
        let (units, recorded) = self.units(&graph);
        if recorded.is_some_and(|it| has_openmp(&it.record, &units)) {
            return Choice::without_risk(BuildChange::default());
        }
        let builds = Project::around(tree.file, chosen_system(tree));
        let owner = builds.first();
        let asked = recorded.map(|it| (&*it.system, &*it.project));
        let (system, folder) = asked.or(owner.map(|it| (it.about().name, it.path()))).unzip();
        let (system, beside) =
            (system.or(chosen_system(tree)), folder.filter(|it| !tree.file.starts_with(it)));
        let (file, record) =
            (&CFile { beside, ..tree.c_file(build.language) }, recorded.map(|it| &*it.record));
        let (mut best, mut refusal) = (None::<Choice>, None);
        for &(is_for_units_only, hides_macro) in
            manners.iter().filter(|it| !it.0 || !units.is_empty())
        {
            let request =
                OpenMpRequest { file, units: &units, record, is_for_units_only, hides_macro };
            for mut change in openmp_edits(&request, system) {
                if change.files.is_empty() {
                    // The text says that it is on, which only the build can refute.
                    match record {
                        Some(_) => continue,
                        None => return Choice::without_risk(change),
                    }
                }
                let after = match recorded.map(|it| self.outcome(it, &change, &units)).transpose() {
                    Ok(after) => after.flatten(),
                    Err(why) => {
                        refusal.get_or_insert(why);
                        continue;
                    }
                };
                if let Some((before, after)) = recorded.zip(after.as_ref()) {
                    let Some(macros) = before.macros_changed_in(after) else { continue };
                    change.macros = macros.into_iter().collect();
                }
                name_other_builds(&mut change, &builds, system, folder);
                let after = after.as_ref();
                let only = is_for_units_only.then_some(&units[..]);
                let only = only.filter(|_| {
                    after.is_none_or(|it| {
                        is_only_for(record, &it.record, &units) && change.macros.is_empty()
                    })
                });
                let awakening = Awakening { change: &change, only, hides_macro, after };
                let risks = Risks::from_iter(awakening.risks(tree, &graph, |_| true));
                let choice =
                    Choice { is_unproved: record.is_some() && after.is_none(), change, risks };
                if choice.risks.iter().next().is_none() {
                    return choice;
                }
                best = best.into_iter().chain([choice]).min_by_key(|it| it.risks.safety());
            }
            // The other manners only help against waking, and each edit costs a build.
            if best.is_none() && refusal.is_some() {
                break;
            }
        }
        best.unwrap_or_else(|| self.by_hand(&graph, refusal))
    }

    /// Those that must get OpenMP, and the record if it compiles them.
    fn units(&self, graph: &IncludeGraph) -> (Vec<PathBuf>, Option<&Recorded>) {
        let (file, recorded) = (self.tree.file, self.ways.build.recorded.as_ref());
        let is_compiled =
            |unit: &Path| recorded.is_some_and(|it| it.record.compiles_of(unit).next().is_some());
        let mut units = graph.units_of(file);
        if !units.iter().any(|unit| is_compiled(unit)) {
            return (units, None);
        }
        units.retain(|unit| is_compiled(unit));
        (units, recorded)
    }

    /// The record of the build with the change, if there is one yet, or as a clause why the change fails.
    fn outcome(
        &self,
        before: &Recorded,
        change: &BuildChange,
        units: &[PathBuf],
    ) -> Result<Option<Recorded>, String> {
        let answers = Answers::of(self.tree, &change.files);
        let is_own =
            |project: &Path, system: &str| project == before.project && system == before.system;
        let failure = answers.failures.into_iter().find(|(it, _)| is_own(&it.project, &it.system));
        match (answers.records.into_iter().find(|it| is_own(&it.project, &it.system)), failure) {
            (Some(after), _) if has_openmp(&after.record, units) => Ok(Some(after)),
            (Some(_), _) => {
                Err("none of its edits to the build files reached this file and its link".into())
            }
            (None, Some((_, why))) => {
                Err(format!("with its edit, {}", why.lines().next().unwrap_or_default()))
            }
            (None, None) => Ok(None),
        }
    }

    /// Without a build file, a program that has pragmas is taken to be compiled with OpenMP already.
    fn by_hand(&self, graph: &IncludeGraph, refusal: Option<String>) -> Choice {
        let tree = self.tree;
        let tried = refusal.map(|why| format!(" looplens could not do that for you: {why}."));
        let change = BuildChange {
            follow_up: Some(format!("{BY_HAND}{}", tried.unwrap_or_default())),
            flags_to_add: vec!["-fopenmp".into()],
            ..BuildChange::default()
        };
        let has_main = |unit: &Path| tree.name_index(unit).is_some_and(|it| it.defines("main"));
        let openmp = openmp_of(tree, &self.ways.build.commands[0].compilation);
        let has_build = openmp != OpenMp::ByHand;
        let is_reached = |unit: &Path| {
            unit == tree.file
                || !has_main(unit) && (has_build || unit.parent() == tree.file.parent())
        };
        let has_pragmas =
            || graph.units_with(|_, names| may_have_pragma(names)).iter().any(|it| is_reached(it));
        let risks: Vec<Risk> = match openmp {
            OpenMp::On => Vec::new(),
            OpenMp::ByHand | OpenMp::Unsure if has_pragmas() => Vec::new(),
            _ => Awakening { change: &change, only: None, hides_macro: false, after: None }
                .risks(tree, graph, is_reached),
        };
        Choice { risks: Risks::from_iter(risks), ..Choice::without_risk(change) }
    }
}

/// A user who builds with one of those would get a serial program.
fn name_other_builds(
    change: &mut BuildChange,
    builds: &[Project],
    system: Option<&str>,
    folder: Option<&Path>,
) {
    let beside = builds.iter().filter(|it| Some(it.path()) == folder).map(|it| it.about().name);
    let others = Vec::from_iter(beside.filter(|name| Some(*name) != system));
    if let (Some(edited), [first, ..]) = (system.filter(|it| *it != CONFIG_FILE), &others[..]) {
        let step = format!(
            "Only the {edited} build gets OpenMP. If you build with {}, choose that with \
             --build-system {}, or `build-system` in looplens.toml.",
            others.join(" or "),
            first.to_lowercase()
        );
        let steps = change.follow_up.take().into_iter().chain([step]);
        change.follow_up = Some(Vec::from_iter(steps).join(" "));
    }
}

fn has_openmp(record: &BuildRecord, units: &[PathBuf]) -> bool {
    units.iter().all(|unit| record.has_openmp_for(unit))
}

/// No other unit has gained OpenMP.
fn is_only_for(before: Option<&BuildRecord>, after: &BuildRecord, units: &[PathBuf]) -> bool {
    let had_it =
        |unit: &Path| before.is_some_and(|it| it.compiles_of(unit).all(|(_, it)| it.has_openmp()));
    after.compiles.iter().all(|it| units.contains(&it.file) || !it.has_openmp() || had_it(&it.file))
}
