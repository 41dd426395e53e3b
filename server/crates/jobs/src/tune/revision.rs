//! The program's text after some fixes. Each is made afresh for the text that the others left, as
//! if the user had taken them one by one, so the analysis vouches for them together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use looplens_analysis::{
    AnalyzedLoop, FileAnalysis, LoopRef, PlacedFix, Workspace, edited, edits_between,
};
use looplens_depend::Safety;
use looplens_profile::{Alignment, File};
use looplens_rewrite::{Fix, FixKind};
use looplens_source::{FileEdit, Language, SourceFile};

use crate::asking::prove_edit;
use crate::run::{OnProgress, RunError};
use crate::scratch::ScratchArea;

/// A kind of fix for a loop of the saved text.
#[derive(Clone, PartialEq)]
pub struct FixChoice {
    pub found: LoopRef,
    pub kind: FixKind,
    pub riskiest: Safety,
}

#[derive(Clone, Default)]
pub struct Revision {
    steps: Vec<(FixChoice, Fix)>,
    /// Each changed file as it is saved, and as it would be.
    texts: BTreeMap<PathBuf, (Arc<SourceFile>, Vec<u8>)>,
}

impl Revision {
    /// Starts from these texts in place of the saved ones.
    pub fn of(sources: Vec<Arc<SourceFile>>) -> Self {
        let texts =
            sources.into_iter().map(|it| (it.path().to_owned(), (it.clone(), it.bytes().to_vec())));
        Self { texts: texts.collect(), ..Self::default() }
    }
    pub fn steps(&self) -> impl Iterator<Item = &FixChoice> {
        self.steps.iter().map(|(step, _)| step)
    }

    /// The fixes of these steps, which must be this revision's.
    pub fn placed<'a>(&self, steps: impl IntoIterator<Item = &'a FixChoice>) -> Vec<PlacedFix> {
        let fix_of = |step| &self.steps[self.steps().take_while(|own| *own != step).count()].1;
        steps.into_iter().map(|step| PlacedFix::new(&step.found, fix_of(step))).collect()
    }

    /// With one more transformation, and those of its threads that still apply after that.
    pub fn before_threads(&self, workspace: &Workspace, step: &FixChoice) -> Result<Self, String> {
        let (threads, others): (Vec<_>, Vec<_>) =
            self.steps.iter().partition(|(_, fix)| fix.is_threading());
        let first = others.iter().map(|(own, _)| own).chain([step]);
        let transformed = first
            .into_iter()
            .try_fold(Self::default(), |revision, step| revision.then(workspace, step))?;
        Ok(threads.iter().fold(transformed, |revision, (step, _)| {
            revision.then(workspace, step).unwrap_or(revision)
        }))
    }

    /// With one more fix, or why it no longer applies.
    pub fn then(&self, workspace: &Workspace, step: &FixChoice) -> Result<Self, String> {
        let fix = self.with_texts_open(workspace, || fix_for_today(workspace, step))?;
        let mut next = self.clone();
        for file in &fix.files {
            let text = edited(file).map_err(|cause| cause.to_string())?;
            let saved = || (file.source.clone(), Vec::new());
            next.texts.entry(file.source.path().to_owned()).or_insert_with(saved).1 = text;
        }
        next.steps.push((step.clone(), fix));
        Ok(next)
    }

    /// Has the build prove the edit that the step would make to it, on top of this revision's.
    pub fn prove(
        &self,
        scratch: &ScratchArea,
        step: &FixChoice,
        progress: OnProgress,
    ) -> Result<(), RunError> {
        let (workspace, file) = (scratch.job.workspace, step.found.source().path());
        let build_files = self.texts.iter().filter(|(path, _)| Language::of(path).is_none());
        let unsaved = build_files.map(|(path, (_, text))| (path.clone(), text.clone())).collect();
        self.with_texts_open(workspace, || match fix_for_today(workspace, step) {
            Ok(fix) if fix.files.len() > 1 => {
                prove_edit(scratch.job, &scratch.project, file, &unsaved, progress)
            }
            _ => Ok(()),
        })
    }

    fn with_texts_open<T>(&self, workspace: &Workspace, work: impl FnOnce() -> T) -> T {
        for (path, (_, text)) in &self.texts {
            workspace.open(path, text.clone());
        }
        let result = work();
        self.texts.keys().for_each(|path| workspace.close(path));
        result
    }

    /// There must be at least one step.
    pub fn as_fix(&self) -> Fix {
        let files = self.texts.values().map(|(saved, text)| FileEdit {
            edits: edits_between(saved.bytes(), text),
            source: saved.clone(),
        });
        let safety = self.steps.iter().map(|(_, fix)| fix.safety).max().unwrap_or(Safety::Safe);
        let risk = match safety {
            Safety::Safe => "",
            Safety::Rounding => " (rounding may change)",
            Safety::Unsafe => " (some are unsafe on other inputs)",
        };
        let follow_ups =
            BTreeSet::from_iter(self.steps.iter().filter_map(|(_, fix)| fix.follow_up.as_deref()));
        Fix {
            title: match &self.steps[..] {
                [(_, only)] => only.title.clone(),
                steps => format!("Apply {} fixes{risk}", steps.len()),
            },
            safety,
            files: files.collect(),
            follow_up: Some(Vec::from_iter(follow_ups).join(" ")).filter(|steps| !steps.is_empty()),
            flags_to_add: self.steps.iter().flat_map(|(_, fix)| fix.flags_to_add.clone()).collect(),
            ..self.steps[0].1.clone()
        }
    }
}

fn fix_for_today(
    workspace: &Workspace,
    FixChoice { found, kind, riskiest }: &FixChoice,
) -> Result<Fix, String> {
    let analysis = workspace.analyze(found.source().path()).map_err(|cause| cause.to_string())?;
    let today = counterpart(found, &analysis).ok_or("another fix has replaced it")?;
    let same =
        today.fixes.iter().find(|fix| fix.kind == *kind).or(today.transformation(*kind).ok());
    let same = same.filter(|fix| fix.safety <= *riskiest);
    let why =
        || format!("with the fixes before it, {}", today.no_fix.as_ref().unwrap_or(&today.summary));
    Ok(workspace.tidy(same.ok_or_else(why)?))
}

/// The loop that stands where a saved one stood: the first after the last unchanged line above it.
fn counterpart<'a>(found: &LoopRef, today: &'a FileAnalysis) -> Option<&'a AnalyzedLoop> {
    let (saved, line) = (File::of(PathBuf::new(), found.source()), found.line());
    let alignment = Alignment::new(&saved, &today.source);
    let end = found.source().position(found.get().span.end).line;
    let (above, after) =
        (1..line).rev().find_map(|old| Some((old, alignment.line(old)?))).unwrap_or((0, 0));
    let before = (end + 1..=found.source().line_count()).find_map(|old| alignment.line(old));

    let line_of =
        |analysis: &FileAnalysis, it: &AnalyzedLoop| analysis.source.position(it.span.start).line;
    let earlier = found.analysis.loops[..found.index]
        .iter()
        .filter(|it| line_of(&found.analysis, it) > above);
    let mut there = today
        .loops
        .iter()
        .filter(|it| (after + 1..before.unwrap_or(u32::MAX)).contains(&line_of(today, it)));
    there.nth(earlier.count())
}
