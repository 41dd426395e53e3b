//! What jobs have stored about the loops of one file, laid over today's text.

use std::collections::BTreeSet;

use looplens_analysis::{FileAnalysis, Inputs};
use looplens_jobs::check::{Observation, StoredChecks};
use looplens_jobs::predict::Prediction;
use looplens_jobs::roofline::LoopRoofline;
use looplens_jobs::scaling::LoopScaling;
use looplens_source::SourceFile;

use crate::sentences;

pub struct FileResults {
    /// One for each of the analysis's loops.
    pub loops: Vec<LoopResults>,
    pub dependence_marks: Vec<DependenceMark>,
}

#[derive(Clone, Debug, Default)]
pub struct LoopResults {
    /// What threads would gain.
    pub prediction: Option<Prediction>,
    /// What a traced run showed.
    pub observed: Option<Observation>,
    /// How its time grows.
    pub scaling: Option<LoopScaling>,
    pub roofline: Option<LoopRoofline>,
}

/// One end of a dependence that a run has shown, at the end of its line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DependenceMark {
    pub offset: usize,
    /// "iteration 3 writes a".
    pub label: String,
    pub explanation: String,
}

impl FileResults {
    pub(crate) fn of(inputs: &Inputs, analysis: &FileAnalysis) -> Self {
        let checks = StoredChecks::around(inputs, &analysis.source);
        let mut observations = checks.observations(&analysis.loop_spans());
        let mut predictions = Prediction::of_loops(inputs, analysis);
        let mut scalings = LoopScaling::of_loops(inputs, analysis);
        let mut rooflines = LoopRoofline::of_loops(inputs, analysis);
        let loops = analysis.loops.iter().enumerate().map(|(index, found)| LoopResults {
            prediction: predictions[index].take(),
            // The verdict may since have been mended, or the code.
            observed: (observations[index].take())
                .map(|observed| Observation { contradicts: found.is_refuted, ..observed }),
            scaling: scalings[index].take(),
            roofline: rooflines[index].take(),
        });
        Self { loops: loops.collect(), dependence_marks: marks(&checks, &analysis.source) }
    }
}

impl LoopResults {
    pub fn is_advised_against(&self) -> bool {
        self.prediction.as_ref().is_some_and(Prediction::advises_against)
    }
}

/// The loop of an end may be in another file.
fn marks(checks: &StoredChecks, source: &SourceFile) -> Vec<DependenceMark> {
    let mut marks = Vec::new();
    for (loop_file, observed) in checks.passing_through().filter(|(_, it)| !it.stale) {
        for dependence in &observed.dependences {
            let verbs = sentences::check::verbs(dependence.kind);
            for ((path, iteration), verb) in
                dependence.paths.iter().zip(dependence.iterations).zip(verbs)
            {
                let ends = [path.first(), path.last()].into_iter().flatten();
                let here = ends.filter(|step| step.file == source.path());
                marks.extend(here.filter_map(|step| source.line(step.line)).map(|line| {
                    DependenceMark {
                        offset: line.end,
                        label: format!("iteration {iteration} {verb} {}", dependence.variable),
                        explanation: sentences::check::of_dependence(dependence, &loop_file),
                    }
                }));
            }
        }
    }
    let mut seen = BTreeSet::new();
    marks.retain(|mark| seen.insert((mark.offset, mark.label.clone())));
    marks
}
