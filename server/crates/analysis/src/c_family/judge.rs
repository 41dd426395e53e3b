//! Judges a file in each way in which it is built, alone or in its program, and joins the verdicts.

use std::sync::Arc;

use looplens_depend::AnalysisLevel;
use looplens_ir::Habits;
use looplens_model::Device;
use looplens_rewrite::openmp;
use looplens_source::SourceFile;
use looplens_symbolic::program::Program;

use super::build::{OpenMpInBuild, Way, Ways, meet};
use super::source_tree::SourceTree;
use super::{link, messages, outside};
use crate::analyzed::FileAnalysis;
use crate::describe::{Describer, Transformer};
use crate::evidence::{Evidence, ReadEvidence};
use crate::incremental::{FileJudge, JudgedFunctions, Reuse};

const NOT_ASKED: &str = "The build could not tell its flags";

pub type Judged = (FileAnalysis, JudgedFunctions);

pub struct WaysJudge<'a> {
    pub tree: &'a SourceTree<'a>,
    pub source: &'a Arc<SourceFile>,
    pub ways: &'a Ways,
    pub evidence: ReadEvidence,
    pub device: Option<&'a Device>,
}

impl WaysJudge<'_> {
    /// Only the other files tell whether one with `main` is the whole program.
    pub fn needs_rest(&self) -> bool {
        let mut translations = self.ways.all.iter().map(|way| &way.translation);
        translations.any(|it| it.uses_mpi || link::has_main(&it.unit))
    }

    pub fn outside_habits(&self) -> Vec<Arc<Habits>> {
        let units = Vec::from_iter(self.ways.all.iter().map(|it| it.translation.unit.clone()));
        outside::habits(self.tree, &self.tree.neighbours(), &units)
    }

    pub fn alone(&self, reuse: Reuse, outside: &[Arc<Habits>]) -> Judged {
        let each = self.ways.all.iter().enumerate().map(|(number, way)| {
            let program = Program::alone(&way.translation.unit).partial();
            let program = program.with_outside(outside.iter().map(Arc::as_ref));
            self.judge(way, &program, reuse.of_way(number))
        });
        self.join(each.collect())
    }

    pub fn linked(&self, reuse: Reuse) -> Judged {
        let mut all = Vec::new();
        for way in &self.ways.all {
            for (linked, notes) in link::link(self.tree, way) {
                let (mut analysis, mut judged) =
                    self.judge(way, &linked.program(), reuse.of_way(all.len()));
                analysis.notes.extend(notes);
                judged.are_linked = true;
                all.push((analysis, judged));
            }
        }
        self.join(all)
    }

    /// Adds the change to the build, which an interim result does not wait for.
    pub fn finish(&self, (mut analysis, judged): Judged) -> Judged {
        self.openmp().complete(&mut analysis);
        (analysis, judged)
    }

    fn openmp(&self) -> OpenMpInBuild<'_> {
        OpenMpInBuild { tree: self.tree, ways: self.ways }
    }

    fn judge(&self, Way { translation, .. }: &Way, program: &Program, reuse: Reuse) -> Judged {
        let (inputs, source, unit) = (self.tree.inputs, self.source, &*translation.unit);
        let describer = &Describer {
            source,
            unit,
            file: 0,
            evidence: Evidence::of_file(self.evidence, inputs, source, unit, 0),
            parallelize: &|finding, tuning| openmp::parallelize(source, unit, finding, tuning),
            transformer: Transformer::new(inputs, source, unit, self.device),
        };
        let judged = FileJudge { describer, program, level: AnalysisLevel::All }.judge(reuse);
        let mut analysis = describer.complete(judged.described(), program);
        if translation.uses_mpi {
            messages::add(&mut analysis, unit, &looplens_mpi::analyze_messages(program, 0));
        }
        (FileAnalysis { notes: translation.notes.clone(), ..analysis }, judged)
    }

    fn join(&self, all: Vec<Judged>) -> Judged {
        let (analyses, mut judged): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let mut analysis = analyses.into_iter().reduce(meet).expect("a file has a way");
        self.openmp().mark_ignored(&mut analysis);
        let failure = self.ways.build.failure.iter();
        analysis.notes.extend(failure.map(|why| format!("{NOT_ASKED}: {why}")));
        let other_ways = judged.split_off(1);
        judged[0].other_ways = other_ways;
        (analysis, judged.remove(0))
    }
}
