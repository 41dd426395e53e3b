//! Adds `-fopenmp` to makefiles, such that it reaches the file's compilation and each link of it.
//!
//! With `^` where the flag goes for `a.c`:
//!
//! ```text
//! CFLAGS = -O2^
//! x: a.o
//!     $(CC)^ -o x a.o
//! b: b.c
//!     $(CC) -o b b.c
//! ```
//!
//! 1. A dry run shows the commands that lack the flag: the built-in one for `a.o`, and the link of `x`.
//! 2. For the first of them, `remedies` lists edits, the most natural first.
//! 3. The first edit is kept after which a new dry run shows that this command has the flag, and that no
//!    other has come to harm. Then the next command has its turn.
//!
//! The project's own `switches` are tried as a first edit. Last come edits that only a build can judge.

mod elsewhere;
mod remedies;
mod switches;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{Edit, SourceFile, without_dots};

pub use self::remedies::at_end;
use super::MAKEFILES;
use super::dry_run::{DryRun, ToolRun, Tree};
use super::syntax::is_generated;
use crate::change::{BuildChange, OpenMpRequest};
use crate::record::CompileStep;

pub const FLAG: &str = "-fopenmp";
pub const HIDE: &str = "-U_OPENMP";
/// The bytes that all the dry runs for one request may expand.
const MOST_WORK: usize = 200 << 20;

/// An edit, with the file that it is for.
type Remedy = (Arc<SourceFile>, Edit);

struct Planner<'a> {
    request: &'a OpenMpRequest<'a>,
    tree: &'a Tree<'a>,
    /// Where the user runs make.
    folder: &'a Path,
    /// The one goal that is made. Without it, all are.
    goal: Option<&'a str>,
    /// Without any edit.
    before: Vec<DryRun>,
}

/// A command that lacks the flag, by what stays the same when the makefile is edited.
#[derive(Clone, PartialEq)]
struct Lack {
    is_link: bool,
    makefile: PathBuf,
    target: String,
}

fn flags(request: &OpenMpRequest) -> String {
    if request.hides_macro { format!("{FLAG} {HIDE}") } else { FLAG.to_owned() }
}

/// `substitutions` are those of a `configure` that writes the makefiles.
pub fn edits(
    request: &OpenMpRequest,
    substitutions: Option<Vec<(&'static str, String)>>,
) -> Vec<BuildChange> {
    let file = request.file;
    let mut tree = Tree::new(file.files, [request.units, &[file.path.to_owned()]].concat());
    tree.substitutions = substitutions;
    let steps = recorded_steps(request);
    let mut folders = Vec::from_iter(file.folders().map(Path::to_owned));
    folders.reverse();
    folders.extend(steps.iter().map(|(_, step)| step.directory.clone()));
    let planners =
        folders.iter().filter(|it| makefile_in(&tree, it).is_some()).filter_map(|folder| {
            let before = DryRun::under_each_guess(&tree, folder)?;
            Some(Planner { request, tree: &tree, folder, goal: None, before })
        });
    let planner = planners.into_iter().find(Planner::builds_the_file);
    let mut changes = planner.as_ref().map(Planner::changes).unwrap_or_default();
    if is_refuted(request) {
        changes.retain(|change| !change.files.is_empty());
        changes.extend(blunt_changes(request, &tree, planner.as_ref()));
    }
    changes
}

fn recorded_steps<'a>(request: &OpenMpRequest<'a>) -> Vec<(usize, &'a CompileStep)> {
    let steps = request.record.into_iter().flat_map(|record| record.compiles.iter().enumerate());
    steps.filter(|(_, step)| is_unit(request, step)).collect()
}

/// The record shows that OpenMP is off, whatever the text seems to say.
pub fn is_refuted(request: &OpenMpRequest) -> bool {
    recorded_steps(request).into_iter().any(|(at, step)| {
        let mut links = request.record.into_iter().flat_map(|record| record.links_of(at));
        !is_on(request, step) || links.any(|link| !link.has_openmp())
    })
}

fn is_unit(request: &OpenMpRequest, step: &CompileStep) -> bool {
    request.units.is_empty() || request.units.contains(&step.file)
}

/// A remedy may have put it where it is taken for the name of a file.
fn has_flag(words: &[String]) -> bool {
    let is_on = |word: &str| {
        ["-fopenmp", "-qopenmp", "-fiopenmp"].contains(&word.split('=').next().unwrap_or(word))
    };
    let mut flags =
        words.windows(2).filter(|it| !["-o", "-MF", "-MT", "-include"].contains(&&*it[0]));
    flags.rfind(|it| is_on(&it[1]) || it[1] == "-fno-openmp").is_some_and(|it| is_on(&it[1]))
}

fn is_on(request: &OpenMpRequest, step: &CompileStep) -> bool {
    has_flag(&step.words) && (!request.hides_macro || step.words.iter().any(|it| it == HIDE))
}

/// The folder's makefile, unless a tool has written it.
fn makefile_in(tree: &Tree, folder: &Path) -> Option<Arc<SourceFile>> {
    let source = MAKEFILES.iter().find_map(|name| tree.read(&folder.join(name)))?;
    is_handwritten(tree, &source).then_some(source)
}

fn is_handwritten(tree: &Tree, source: &SourceFile) -> bool {
    let is_configured = || {
        ["configure", "config.status"]
            .iter()
            .any(|it| tree.files.exists(&source.path().with_file_name(it)))
    };
    let has_template = tree.files.exists(&source.path().with_added_extension("in"));
    !(is_generated(source) || has_template && is_configured())
}

/// For when the text misleads: the flag comes last in each makefile that may matter, whatever
/// make's command line says. It joins the usual variables, or else the compilers' names.
fn blunt_changes(
    request: &OpenMpRequest,
    tree: &Tree,
    planner: Option<&Planner>,
) -> Vec<BuildChange> {
    let steps = recorded_steps(request);
    let all = request.record.into_iter().flat_map(|record| &record.compiles);
    let links =
        steps.iter().flat_map(|(at, _)| request.record.into_iter().flat_map(|it| it.links_of(*at)));
    let linked = BTreeSet::from_iter(links.flat_map(|link| link.compiles.iter().copied()));
    let near = all.enumerate().filter(|(at, step)| linked.contains(at) || is_unit(request, step));
    let folders = near.map(|(_, step)| step.directory.as_path()).chain(planner.map(|it| it.folder));
    let found = BTreeSet::from_iter(folders).into_iter().filter_map(|it| makefile_in(tree, it));
    let makefiles = Vec::from_iter(found.filter(|it| it.path().starts_with(request.file.root)));
    let flags = flags(request);
    let compile = if request.file.is_cpp() { "CXXFLAGS" } else { "CFLAGS" };
    let change = |variables: [&str; 2]| {
        let (mut change, lines) =
            (BuildChange::default(), variables.map(|it| format!("override {it} += {flags}")));
        let is_new =
            |it: &&Arc<SourceFile>| !String::from_utf8_lossy(it.bytes()).contains(&lines[0]);
        makefiles.iter().filter(is_new).for_each(|it| change.edit(it, at_end(it, &lines)));
        (!change.files.is_empty() && !request.is_for_units_only).then_some(change)
    };
    [[compile, "LDFLAGS"], ["CC", "CXX"]].into_iter().filter_map(change).collect()
}

impl Planner<'_> {
    /// Built-in rules prove nothing where a file that may have others is missing.
    fn builds_the_file(&self) -> bool {
        self.before.iter().any(|run| {
            let is_sure =
                |it: &ToolRun| !it.line.is_built_in || !run.makefiles[it.makefile].is_incomplete;
            self.compilations(run).any(|(command, _)| is_sure(command))
        })
    }

    fn changes(&self) -> Vec<BuildChange> {
        let is_done = self.before.iter().all(|run| self.lacks(run).is_empty());
        if is_done {
            return vec![self.with_advice(BuildChange::default(), &[])];
        }
        self.switched_on()
            .into_iter()
            .chain([BuildChange::default()])
            .filter_map(|it| self.cured(it))
            .map(|(change, left)| self.carried_elsewhere(self.with_advice(change, &left)))
            .collect()
    }

    /// Each command that compiles a unit, with the number of the step.
    fn compilations<'r>(&self, run: &'r DryRun) -> impl Iterator<Item = (&'r ToolRun, usize)> {
        let steps =
            run.commands.iter().flat_map(|it| it.steps.compiles.iter().map(move |at| (it, *at)));
        steps.filter(|(_, at)| is_unit(self.request, &run.recorder.record.compiles[*at]))
    }

    /// The compilations come first. Where a plain make compiles a unit, other goals may do without.
    fn lacks<'r>(&self, run: &'r DryRun) -> Vec<(Lack, &'r ToolRun)> {
        let record = &run.recorder.record;
        let plain = self.compilations(run).filter(|(command, _)| command.goal.is_none());
        let plain = BTreeSet::from_iter(plain.map(|(_, at)| &record.compiles[at].file));
        let (mut lacking, mut objects) = (Vec::new(), BTreeSet::new());
        let object = |at: usize| {
            let step = &record.compiles[at];
            (
                &step.file,
                step.target.as_ref().map(|it| without_dots(&step.directory.join(&it.name))),
            )
        };
        for (command, at) in self.compilations(run) {
            let step = &record.compiles[at];
            let is_elsewhere =
                plain.contains(&step.file) || self.request.units.is_empty() && !plain.is_empty();
            let is_wanted = command.goal.is_none() || !is_elsewhere;
            lacking.extend((is_wanted && !is_on(self.request, step)).then_some((false, command)));
            objects.extend(
                (command.steps.link.is_none() && (is_wanted || has_flag(&step.words)))
                    .then(|| object(at)),
            );
        }
        // Another goal or another makefile may find the object made already.
        let steps = self.compilations(run).map(|(_, at)| at);
        let steps = BTreeSet::from_iter(steps.filter(|at| objects.contains(&object(*at))));
        for command in &run.commands {
            let link = command.steps.link.map(|at| &record.links[at]);
            let holds_one = link.filter(|it| it.compiles.iter().any(|at| steps.contains(at)));
            lacking.extend(
                holds_one
                    .filter(|link| !has_flag(&link.words) && !link.has_openmp())
                    .map(|_| (true, command)),
            );
        }
        let named = |(is_link, command): (bool, &'r ToolRun)| {
            let makefile = run.makefiles[command.makefile].sources[0].path().to_owned();
            (Lack { is_link, makefile, target: command.target.clone() }, command)
        };
        lacking.into_iter().map(named).collect()
    }

    /// The dry run under one guess. `None` if the change does harm there: a command is lost, or the
    /// flag goes where it must not.
    fn try_out(&self, change: &BuildChange, guess: usize) -> Option<DryRun> {
        if self.tree.work.get() > MOST_WORK {
            return None;
        }
        let (old, new) = (
            &self.before[guess],
            DryRun::under_guess(self.tree, (self.folder, self.goal), &change.files, guess)?,
        );
        let harm = |run: &DryRun| {
            let is_harmed = |step: &&CompileStep| {
                let is_foreign = self.request.is_for_units_only && !is_unit(self.request, step);
                has_flag(&step.words) && (is_foreign || !is_on(self.request, step))
            };
            run.refusals + run.recorder.record.compiles.iter().filter(is_harmed).count()
        };
        let plain = |run: &DryRun| run.commands.iter().filter(|it| it.goal.is_none()).count();
        (harm(&new) <= harm(old) && plain(&new) == plain(old)).then_some(new)
    }

    /// Adds remedies until no command lacks the flag under any guess. A link that a plain make is not
    /// sure to run may be left to the user.
    fn cured(&self, mut change: BuildChange) -> Option<(BuildChange, Vec<Lack>)> {
        let mut left = Vec::new();
        for guess in 0..self.before.len() {
            let mut run = self.try_out(&change, guess)?;
            while let Some((lack, command)) =
                self.lacks(&run).into_iter().find(|it| !left.contains(&it.0))
            {
                tracing::debug!(
                    guess,
                    lack.target,
                    command = command.words.join(" "),
                    "lacks OpenMP"
                );
                let may_be_left = lack.is_link && (command.goal.is_some() || guess > 0);
                match self.cure(&change, (guess, &run), &lack, command) {
                    Some(cured) => (change, run) = cured,
                    None if may_be_left => left.push(lack),
                    None => return None,
                }
            }
        }
        Some((change, left))
    }

    fn cure(
        &self,
        change: &BuildChange,
        (guess, run): (usize, &DryRun),
        lack: &Lack,
        command: &ToolRun,
    ) -> Option<(BuildChange, DryRun)> {
        let count = |run: &DryRun| self.lacks(run).iter().filter(|(it, _)| it == lack).count();
        self.remedies(run, command, lack.is_link).into_iter().find_map(|(source, edit)| {
            let mut change = change.clone();
            change.edit(&source, edit);
            // What is added to a line must come before the lines that are added after it.
            let is_line = |edit: &Edit| matches!(edit.replacement.first(), Some(b'\n' | b'\r'));
            change.files.iter_mut().for_each(|file| file.edits.sort_by_key(is_line));
            let next = self.try_out(&change, guess).filter(|next| count(next) < count(run))?;
            let mut others = (0..self.before.len()).filter(|it| *it != guess && !lack.is_link);
            others.all(|it| self.try_out(&change, it).is_some()).then_some((change, next))
        })
    }

    fn with_advice(&self, change: BuildChange, left: &[Lack]) -> BuildChange {
        let (run, file) = (&self.before[0], self.request.file);
        let mut advice = Vec::new();
        let is_linked = |at| run.recorder.record.links_of(at).next().is_some();
        let mut steps = self.compilations(run).map(|(_, at)| at);
        if !change.files.is_empty()
            && steps.any(|at| run.recorder.archived.contains(&at) && !is_linked(at))
        {
            advice.push("Programs that use this library must link with -fopenmp.".to_owned());
        }
        if !left.is_empty() {
            let names = Vec::from_iter(left.iter().take(4).map(|it| it.target.as_str()));
            advice.push(format!("Add -fopenmp to the link of {}.", names.join(", ")));
        }
        let goes_stale = |(command, _): (&ToolRun, usize)| {
            let lists_headers =
                file.is_header() && command.words.iter().any(|it| it == "-MD" || it == "-MMD");
            let is_watched =
                command.needs.as_ref().is_none_or(|it| it.iter().any(|need| need == file.path));
            !is_watched
                && !lists_headers
                && file.files.exists(&command.folder.join(&command.target))
        };
        if self.compilations(run).any(goes_stale) {
            let name = file.files.display_path(file.path);
            advice
                .push(format!("Run `make -B` once: no rule says that what is built needs {name}."));
        }
        BuildChange { follow_up: (!advice.is_empty()).then(|| advice.join(" ")), ..change }
    }
}
