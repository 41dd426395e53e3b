//! Carries an edit to the other ways of building the file: the goals that have flags of their own, as
//! with `release: CFLAGS = -O3`, and the makefiles of nearby folders that link its object.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_source::Edit;

use super::switches::names_openmp;
use super::{Planner, Remedy, has_flag, is_unit, makefile_in};
use crate::change::BuildChange;
use crate::systems::make::dry_run::DryRun;
use crate::systems::make::goals;
use crate::systems::make::syntax::{Assignment, lines_of, split_at};

/// Each costs several dry runs.
const MOST_OF_A_KIND: usize = 6;

fn holds_flags(name: &str) -> bool {
    (name.contains("FLAGS") || name.contains("OPT")) && !names_openmp(name)
}

impl Planner<'_> {
    pub(super) fn carried_elsewhere(&self, mut change: BuildChange) -> BuildChange {
        let mut advice = Vec::from_iter(change.follow_up.take());
        let mut goals = goals::setting(&self.before[0], |name, adds| !adds && holds_flags(name));
        goals.retain(|it| !names_openmp(it));
        for goal in goals.into_iter().take(MOST_OF_A_KIND) {
            let Some(other) = self.other(self.folder, Some(goal)) else { continue };
            match other.cured(change.clone()).filter(|(_, left)| left.is_empty()) {
                Some((cured, _)) => change = cured,
                None => advice.push(format!("Add -fopenmp to the flags of `make {goal}`.")),
            }
        }
        for (folder, makefile) in self.neighbours() {
            match self.other(&folder, None).and_then(|it| it.with_links_cured(&change)) {
                Some(cured) => change = cured,
                None => advice.push(format!(
                    "If {} links this code, add -fopenmp to that link.",
                    self.tree.files.display_path(&makefile)
                )),
            }
        }
        BuildChange { follow_up: (!advice.is_empty()).then(|| advice.join(" ")), ..change }
    }

    fn other<'o>(&'o self, folder: &'o Path, goal: Option<&'o str>) -> Option<Planner<'o>> {
        let before = vec![DryRun::under_guess(self.tree, (folder, goal), &[], 0)?];
        let other = Planner { request: self.request, tree: self.tree, folder, goal, before };
        other.builds_the_file().then_some(other)
    }

    /// `None` if that would compile more with OpenMP, since it might wake another program's pragmas.
    fn with_links_cured(&self, change: &BuildChange) -> Option<BuildChange> {
        let run = self.try_out(change, 0)?;
        // It compiles the source for itself, and needs nothing.
        if self.compilations(&run).all(|(command, _)| command.steps.link.is_some()) {
            return Some(change.clone());
        }
        let others = |run: &DryRun| {
            let steps = run.recorder.record.compiles.iter();
            steps.filter(|it| has_flag(&it.words) && !is_unit(self.request, it)).count()
        };
        let (cured, left) = self.cured(change.clone())?;
        (left.is_empty() && others(&self.try_out(&cured, 0)?) <= others(&run)).then_some(cured)
    }

    /// The folders beside and below this one, each with its makefile, that this make does not enter
    /// and that name by a path what it has built from the file.
    fn neighbours(&self) -> Vec<(PathBuf, PathBuf)> {
        let run = &self.before[0];
        let name = |path: &Path| Some(path.file_name()?.to_str()?.to_owned());
        let mut built = BTreeSet::new();
        for (command, at) in self.compilations(run).filter(|(it, _)| it.steps.link.is_none()) {
            built.extend(name(command.target.as_ref()).map(|it| format!("/{it}")));
            built.insert("/*.o".to_owned());
            if run.recorder.archived.contains(&at) {
                built.extend(name(&command.folder).map(|it| format!("../{it}")));
                built.extend(["-L.. ", "-L../ ", "../lib"].map(String::from));
            }
        }
        let tops =
            self.folder.ancestors().take(2).filter(|it| it.starts_with(self.request.file.root));
        let folders =
            tops.flat_map(|top| self.tree.names_in(top).into_iter().map(|it| top.join(it)));
        let is_new = |it: &PathBuf| {
            it.is_dir() && run.makefiles.iter().all(|own| own.invocation.folder != *it)
        };
        let found = folders.filter(is_new).filter_map(|folder| {
            let source = makefile_in(self.tree, &folder)?;
            let text = String::from_utf8_lossy(source.bytes());
            let is_reached = folder.starts_with(self.folder) && text.contains("..")
                || name(self.folder).is_some_and(|it| text.contains(&format!("../{it}")));
            (is_reached && built.iter().any(|it| text.contains(it)))
                .then(|| (folder, source.path().to_owned()))
        });
        found.take(MOST_OF_A_KIND).collect()
    }

    /// Additions to the flags that a target sets for itself, or gives in quotation marks to another make.
    pub(super) fn in_goals_flags(&self, flags: &str) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        for source in self.before[0].makefiles[0].sources.iter().filter(|_| self.goal.is_some()) {
            for line in lines_of(source) {
                let (code, text) = (line.code(), source.slice(line.span));
                let own = split_at(code, b':')
                    .filter(|(it, _)| it.split_whitespace().any(|it| Some(it) == self.goal));
                let own = own.and_then(|(_, rest)| Assignment::parse(rest));
                let mut ends = Vec::new();
                if own.is_some_and(|it| holds_flags(&it.name)) {
                    let code = text.split(|it| *it == b'#').next().unwrap_or(text);
                    ends.push(code.trim_ascii_end().len());
                } else if code.contains("MAKE") {
                    ends.extend(ends_of_quoted_flags(text));
                }
                let edit = |end| Edit::insert(line.span.start + end, format!(" {flags}"));
                remedies.extend(ends.into_iter().map(|end| (source.clone(), edit(end))));
            }
        }
        remedies
    }
}

/// The offset of the closing mark in each `FLAGS="..."`.
fn ends_of_quoted_flags(line: &[u8]) -> impl Iterator<Item = usize> {
    line.windows(7).enumerate().filter_map(|(at, window)| {
        let [mark @ (b'"' | b'\'')] = window.strip_prefix(b"FLAGS=")? else { return None };
        Some(at + 7 + line[at + 7..].iter().position(|it| it == mark)?)
    })
}
