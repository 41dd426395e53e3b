//! Which fixes to try, in what order, and which to keep. A trial takes minutes, so the search is
//! greedy: each fix is tried on top of those kept so far, and is kept if it makes the program faster.
//!
//! Say the prediction recommends threads for three loops, and a fourth lies inside the first:
//!
//! ```text
//! A   1.6×   recommended        C   1.05×   recommended
//! B   1.3×   inside A           D   1.04×   recommended
//! ```
//!
//! 1. A gains enough to be timed alone. It is faster, and is kept.
//! 2. C and D would each hide in the noise, so they are tried together. The output is wrong, so the
//!    set is halved: C is kept, and D is rejected.
//! 3. B is skipped, since A has the threads of its nest.
//! 4. Each promising transformation of a hot loop is tried beneath the threads that were kept.
//! 5. A and C were each timed against the version before, so both are timed once more together,
//!    against the unchanged program. That figure is the result.

use looplens_analysis::LoopRef;
use looplens_depend::Safety;
use looplens_rewrite::{Fix, FixKind};

use super::Skipped;
use super::revision::{FixChoice, Revision};
use crate::predict::{Forecast, Prediction};
use crate::run::{OnProgress, Progress};
use crate::scratch::{ScratchArea, Threads};
use crate::survey::HotLoop;
use crate::verify::{Trial, TrialResult, TrialRunner, VerifyError};

/// No run could tell a smaller gain from noise.
const SMALLEST_PREDICTED: f64 = 1.01;
/// Smaller gains hide in the noise one by one, and are timed together.
const SMALLEST_ALONE: f64 = 1.15;
/// A loop with a smaller share of the time is not worth a word.
const MENTIONED_SHARE: f64 = 0.01;
/// Nothing predicts a transformation's gain, so only hot loops get a trial, and only a few.
const TRANSFORMED_PERCENT: f64 = 10.0;
const MOST_TRANSFORMATIONS: usize = 6;
const BUSY_MACHINE: &str = "A gain was predicted. A busy program can hide it by taking a core, so \
                            try again if one was running";
const ONE_CORE: &str = "Only one core can be used here, so threads cannot gain";

pub struct GreedySearch<'a> {
    scratch: &'a ScratchArea<'a>,
    forecast: &'a Forecast,
    riskiest: Safety,
    /// Made when there is a first fix to try.
    runner: Option<TrialRunner<'a>>,
    pub best: Revision,
    pub tried: Vec<(FixChoice, Trial)>,
    pub skipped: Vec<Skipped>,
}

impl<'a> GreedySearch<'a> {
    pub fn new(scratch: &'a ScratchArea<'a>, forecast: &'a Forecast, allows_unsafe: bool) -> Self {
        let riskiest = if allows_unsafe { Safety::Unsafe } else { Safety::Rounding };
        let (runner, best, tried, skipped) = Default::default();
        Self { scratch, forecast, riskiest, runner, best, tried, skipped }
    }

    /// Another level of a nest gets its turn only if the recommended one has failed.
    pub fn try_threads(&mut self, progress: OnProgress) -> Result<(), VerifyError> {
        let loops = &self.forecast.loops;
        let (first, later): (Vec<_>, Vec<_>) =
            (0..loops.len()).partition(|index| loops[*index].is_recommended());
        for wave in [first, later] {
            let mut slight = Vec::new();
            for index in wave {
                match self.threads_for(index, &slight) {
                    Ok(step) if self.gain_of(&step.found) >= SMALLEST_ALONE => {
                        self.try_together(std::slice::from_ref(&step), progress)?;
                        slight.extend(self.is_unclear(&step).then_some(step));
                    }
                    Ok(step) => slight.push(step),
                    Err(reason) => self.skip(&loops[index].found, reason),
                }
            }
            if !matches!(&slight[..], [only] if self.is_unclear(only)) {
                self.try_together(&slight, progress)?;
            }
        }
        Ok(())
    }

    /// A set that fails is halved, to find the fixes that are not to blame.
    fn try_together(
        &mut self,
        steps: &[FixChoice],
        progress: OnProgress,
    ) -> Result<(), VerifyError> {
        let (mut revision, mut made) = (self.best.clone(), Vec::new());
        for step in steps {
            revision.prove(self.scratch, step, progress)?;
            match revision.then(self.scratch.job.workspace, step) {
                Ok(next) => {
                    revision = next;
                    made.push(step.clone());
                }
                Err(reason) => self.skip(&step.found, reason),
            }
        }
        if made.is_empty() || self.attempt(&made, revision, progress)? || made.len() == 1 {
            return Ok(());
        }
        let (larger, smaller) = made.split_at(made.len() / 2);
        self.try_together(larger, progress)?;
        self.try_together(smaller, progress)
    }

    /// It kept the results and looked faster, though not beyond doubt.
    fn is_unclear(&self, step: &FixChoice) -> bool {
        self.tried.iter().any(|(own, Trial { result, .. })| {
            own == step && !result.is_gain() && result.measured.is_some_and(|it| it.is_promising())
        })
    }

    fn prediction_of(&self, found: &LoopRef) -> Option<&'a Prediction> {
        self.forecast.loops.iter().find(|it| it.found == *found)?.prediction.as_ref()
    }

    /// What a loop's threads are predicted to gain once all the recommended loops have theirs.
    fn gain_of(&self, found: &LoopRef) -> f64 {
        let Some(own) = self.prediction_of(found).and_then(|it| it.on_its_cores()) else {
            return 1.0;
        };
        let all = self.forecast.together.iter().find(|it| it.threads == own.threads);
        1.0 + (1.0 - own.program_speedup.recip()) * all.map_or(1.0, |it| it.program_speedup)
    }

    /// Each goes in beneath the threads, and has to beat them if it leaves no room for them.
    pub fn try_transformations(&mut self, progress: OnProgress) -> Result<(), VerifyError> {
        let workspace = self.scratch.job.workspace;
        for step in self.transformations().into_iter().take(MOST_TRANSFORMATIONS) {
            Revision::default().prove(self.scratch, &step, progress)?;
            let Ok(revision) = self.best.before_threads(workspace, &step) else { continue };
            let kind = if step.found.is_rust() { FixKind::Rayon } else { FixKind::Openmp };
            let threads = FixChoice { kind, riskiest: self.riskiest, found: step.found.clone() };
            // The new outer loop may take threads where the old one could not.
            if !self.attempt(&[step], revision, progress)? {
                continue;
            }
            self.best.prove(self.scratch, &threads, progress)?;
            if let Ok(revision) = self.best.then(workspace, &threads) {
                self.attempt(&[threads], revision, progress)?;
            }
        }
        Ok(())
    }

    /// Gains that were each measured against the one before must also hold as a whole.
    pub fn conclude(
        &mut self,
        progress: OnProgress,
    ) -> Result<Option<(Fix, TrialResult)>, VerifyError> {
        let mut gains = Vec::from_iter(self.tried.iter_mut().filter(|(_, it)| it.result.is_gain()));
        let Some(runner) = self.runner.take().filter(|_| !gains.is_empty()) else {
            return Ok(None);
        };
        let fix = self.best.as_fix();
        let mut total = match &gains[..] {
            [(_, only)] => only.result.clone(),
            _ => runner.total(&fix, &self.best.placed(self.best.steps()), progress)?,
        };
        let mut kept = gains.iter().filter(|(step, _)| self.best.steps().any(|own| own == step));
        if let Some((_, doubted)) = kept.find(|(_, it)| total.verified && !it.result.verified) {
            let TrialResult { outcome, cause, reason, .. } = doubted.result.clone();
            total = TrialResult { outcome, cause, reason, verified: false, ..total };
        }
        let holds = total.is_gain();
        for (step, trial) in &mut gains {
            if !holds {
                trial.result.notes.push(format!(
                    "Dropped after a last run of all the fixes together: {}",
                    total.summary()
                ));
            } else if self.best.steps().all(|kept| kept != step) {
                trial.result.notes.push("A later fix took its place, and gained more".to_owned());
            }
        }
        Ok(holds.then_some((fix, total)))
    }

    /// Or why the loop is not worth a trial. `waiting` are about to have theirs.
    fn threads_for(&self, index: usize, waiting: &[FixChoice]) -> Result<FixChoice, String> {
        let (loops, found) = (&self.forecast.loops, self.forecast.loops[index].found.get());
        let prediction = loops[index].prediction.as_ref().ok_or("it has no prediction")?;
        let mut related = self
            .forecast
            .nested
            .iter()
            .filter(|(own, _)| *own == index)
            .map(|(_, other)| &loops[*other].found);
        let has_threads =
            |it: &&LoopRef| self.best.steps().chain(waiting).any(|own| own.found == **it);
        if let Some(rival) = related.find(has_threads) {
            return Err(format!(
                "the loop on line {} of the same nest has the threads",
                rival.line()
            ));
        }
        let gain = self.gain_of(&loops[index].found);
        match found.fixes.first() {
            _ if !prediction.pays() => Err(prediction.summary()),
            _ if gain < SMALLEST_PREDICTED => Err("it would gain the program less than 1%".into()),
            None => {
                Err(format!("it has no fix: {}", found.no_fix.as_ref().unwrap_or(&found.summary)))
            }
            Some(fix) if fix.safety > self.riskiest => {
                Err("its fix is unsafe, and only `looplens tune --unsafe` tries those".into())
            }
            Some(fix) => Ok(FixChoice {
                found: loops[index].found.clone(),
                kind: fix.kind,
                riskiest: self.riskiest,
            }),
        }
    }

    /// The hottest first. An offloaded loop would only run on the host.
    fn transformations(&self) -> Vec<FixChoice> {
        let mut hot =
            self.forecast.survey.hot_loops(self.scratch.job.workspace, TRANSFORMED_PERCENT);
        hot.sort_by(|a, b| b.percent.total_cmp(&a.percent));
        let steps = hot.iter().flat_map(|HotLoop { found, .. }| {
            let kinds = found.get().promising_fixes().map(|(fix, _)| fix.kind);
            kinds.map(|kind| FixChoice { found: found.clone(), kind, riskiest: self.riskiest })
        });
        steps.filter(|step| step.kind != FixKind::Offload).collect()
    }

    /// The loops that may get a trial.
    fn candidates(&self) -> Vec<LoopRef> {
        let indices =
            (0..self.forecast.loops.len()).filter(|it| self.threads_for(*it, &[]).is_ok());
        let threaded = indices.map(|index| self.forecast.loops[index].found.clone());
        let transformed = self.transformations().into_iter().take(MOST_TRANSFORMATIONS);
        threaded.chain(transformed.map(|step| step.found)).collect()
    }

    fn skip(&mut self, found: &LoopRef, reason: String) {
        if self
            .prediction_of(found)
            .is_some_and(|it| it.seconds >= MENTIONED_SHARE * self.forecast.seconds)
        {
            let file = self.scratch.job.workspace.display_path(found.source().path());
            self.skipped.push(Skipped { file, line: found.line(), reason });
        }
    }

    /// Says whether the revision, which has these new steps, is the best now.
    fn attempt(
        &mut self,
        steps: &[FixChoice],
        revision: Revision,
        progress: OnProgress,
    ) -> Result<bool, VerifyError> {
        let expects_gain = steps.iter().any(|step| {
            matches!(step.kind, FixKind::Openmp | FixKind::Rayon)
                && self.gain_of(&step.found) >= SMALLEST_ALONE
        });
        let runner = match self.runner.take() {
            Some(runner) => runner,
            None => TrialRunner::new(self.scratch, &self.candidates(), progress)?,
        };
        let runner = self.runner.insert(runner);
        let workspace = self.scratch.job.workspace;
        let fixes = revision.placed(steps);
        let places = fixes.iter().map(|placed| {
            format!("{}:{}", workspace.display_path(placed.analysis.source.path()), placed.line())
        });
        let places = Vec::from_iter(places).join(", ");
        progress(Progress::Stage(&match &fixes[..] {
            [only] => format!("Trying {places}: {}", only.fix.title),
            _ => format!("Trying {} fixes together", fixes.len()),
        }));
        let mut result = runner.try_fix(&revision.as_fix(), &fixes, progress)?;
        progress(Progress::Stage(&format!("{places}: {}", result.summary())));
        result.fixes_together = (steps.len() > 1).then_some(steps.len());
        let is_better = result.is_gain();
        tracing::info!(loops = places, outcome = ?result.outcome, kept = is_better, "tried a fix");
        if expects_gain && !is_better && result.measured.is_some() {
            let has_one_core = Threads::of(&self.scratch.job.config, steps[0].kind).cores == 1;
            result.notes.push(if has_one_core { ONE_CORE } else { BUSY_MACHINE }.to_owned());
        }
        if is_better {
            runner.keep();
            self.best = revision;
        }
        for (step, placed) in steps.iter().zip(&fixes) {
            let trial = Trial::new(workspace, placed, result.clone());
            // A fix that failed, perhaps for the company that it kept, is judged by its last trial.
            match self.tried.iter_mut().find(|(own, it)| own == step && !it.result.is_gain()) {
                Some((_, earlier)) => *earlier = trial,
                None => self.tried.push((step.clone(), trial)),
            }
        }
        Ok(is_better)
    }
}
