//! The unchanged program, the best changed one so far, and the one on trial, run in turn.

use std::time::{Duration, Instant};

use looplens_analysis::{LoopRef, PlacedFix, edited};
use looplens_depend::Safety;
use looplens_model::Pairs;
use looplens_project::BuildError;
use looplens_rewrite::{Fix, FixKind};

use super::compare::{MovedLines, RunOutput, Tolerance};
use super::error::VerifyError;
use super::experiments::{FixCoverage, Region, coverage_of_fixes};
use super::judge::{Judgement, OutputJudge, Variant};
use super::result::{TrialCause, TrialOutcome, TrialResult};
use super::unverified;
use crate::run::{OnProgress, Progress, RunError};
use crate::scratch::{RunOptions, ScratchArea, ScratchCopy, Threads, Variation};

const FEWEST_PAIRS: usize = 3;
const MOST_PAIRS: usize = 25;
/// An unsettled comparison goes on for this long, or for the fewest pairs.
const PATIENCE: Duration = Duration::from_secs(15);
/// With fewer pairs, one disturbed run hides a gain. A promising fix gets them, within this time.
const ROBUST_PAIRS: usize = 7;
const LONG_PATIENCE: Duration = Duration::from_secs(120);
/// A changed program that takes this many times as long, and this much more, hangs.
const HANG_FACTOR: u32 = 10;
const HANG_MARGIN: Duration = Duration::from_secs(20);

pub(crate) struct TrialRunner<'a> {
    scratch: &'a ScratchArea<'a>,
    judge: OutputJudge<'a>,
    kept: Option<ScratchCopy<'a>>,
    trial: Option<ScratchCopy<'a>>,
    limit: Duration,
    /// Once threads have had one core or one thread, no other fix that adds them is built.
    lacks_threads: Option<TrialResult>,
}

impl<'a> TrialRunner<'a> {
    /// Fixes of the `expected` loops may be tried.
    pub fn new(
        scratch: &'a ScratchArea<'a>,
        expected: &[LoopRef],
        progress: OnProgress,
    ) -> Result<Self, VerifyError> {
        progress(Progress::Stage("Building and running the unchanged program"));
        let mut original = scratch.copy()?;
        original.build(&Variation::default(), progress)?;
        let first = original.run(&RunOptions::default())?;
        let usual = first.completed(progress)?;
        if let Some(test) = &scratch.job.config.test
            && let Some(failure) = original.test(test, &first, progress)?
        {
            return Err(VerifyError::TestFails { failure });
        }
        let expected = expected.iter().map(Region::from).collect();
        Ok(Self {
            judge: OutputJudge::new(scratch, original, (first, usual), expected)?,
            limit: (usual * HANG_FACTOR + HANG_MARGIN).min(scratch.job.config.time_limit()),
            scratch,
            kept: None,
            trial: None,
            lacks_threads: None,
        })
    }

    /// `fix` is all that has been kept, with these new `parts`. Its results are held to the
    /// unchanged program's, and its time to that of what has been kept.
    pub fn try_fix(
        &mut self,
        fix: &Fix,
        parts: &[PlacedFix],
        progress: OnProgress,
    ) -> Result<TrialResult, RunError> {
        if let Some(known) = &self.lacks_threads
            && parts.iter().any(|part| part.fix.is_threading())
        {
            return Ok(known.clone());
        }
        let mut trial = self.trial.take().map_or_else(|| self.scratch.copy(), Ok)?;
        let result = self.try_in(&mut trial, fix, parts, progress)?;
        self.trial = Some(trial);
        if result.cause == Some(TrialCause::OneThread) {
            self.lacks_threads = Some(result.clone());
        }
        Ok(result)
    }

    /// The last trial becomes what later ones must beat.
    pub fn keep(&mut self) {
        std::mem::swap(&mut self.kept, &mut self.trial);
    }

    /// Times what has been kept, which is `fix` with all its `parts`, against the unchanged program.
    pub fn total(
        mut self,
        fix: &Fix,
        parts: &[PlacedFix],
        progress: OnProgress,
    ) -> Result<TrialResult, RunError> {
        let mut kept = self.kept.take().expect("a fix was kept");
        self.race(&mut kept, fix, parts, &[], progress)
    }

    fn try_in(
        &mut self,
        trial: &mut ScratchCopy,
        fix: &Fix,
        parts: &[PlacedFix],
        progress: OnProgress,
    ) -> Result<TrialResult, RunError> {
        progress(Progress::Stage("Checking that the fix runs"));
        let failure = self.judge.reference.first.outcome.failure();
        let coverages = coverage_of_fixes(self.scratch, trial, (fix, parts), failure, self.limit)?;
        for (part, coverage) in parts.iter().zip(&coverages) {
            let is_entered = match coverage {
                FixCoverage::DidNotRun => self.judge.enters(&part.into())?,
                _ => None,
            };
            if let Some(result) =
                unverified::not_exercised(self.scratch, part, *coverage, is_entered)
            {
                return Ok(result);
            }
        }
        progress(Progress::Stage("Building with the fix"));
        match trial.build(&Variation::of_fix(fix), progress) {
            Err(RunError::Build(BuildError::OurFault { tool, first_error, .. })) => {
                let error =
                    trial.with_users_paths(&first_error.unwrap_or(format!("{tool} failed")));
                let why =
                    format!("{error}. This is looplens's fault: your program builds as it is");
                return Ok(TrialResult::rejected(TrialOutcome::BuildFailed, why));
            }
            built => built?,
        }
        let unseen = (0..parts.len()).filter(|at| coverages[*at] == FixCoverage::Unknown);
        self.race(trial, fix, parts, &Vec::from_iter(unseen), progress)
    }

    /// `unseen` are the parts that were not shown to run.
    fn race(
        &mut self,
        trial: &mut ScratchCopy,
        fix: &Fix,
        parts: &[PlacedFix],
        unseen: &[usize],
        progress: OnProgress,
    ) -> Result<TrialResult, RunError> {
        let config = &self.scratch.job.config;
        let tolerance = Tolerance(config.tolerance.unwrap_or(Tolerance::DEFAULT));
        let tolerance = (fix.safety != Safety::Safe).then_some(tolerance);
        let is_rust = parts.iter().any(|part| part.found().is_some_and(|it| it.is_rust()));
        let threads = Threads::of(config, if is_rust { FixKind::Rayon } else { FixKind::Openmp });
        let regions = parts.iter().map(Region::from).collect();
        let texts = fix.files.iter().filter_map(|it| Some((it.source.bytes(), edited(it).ok()?)));
        let moved = MovedLines::between(texts);
        let mut variant = Variant::new(regions, tolerance, Some(threads.count), moved, self.limit);

        let mut result = self.time_and_judge(trial, &mut variant, parts, unseen, progress)?;
        let failure = self.judge.reference.first.outcome.failure();
        result.notes.extend(failure.map(|how| format!("The unchanged program {how}")));
        if config.test.is_some() {
            result.compared = Some("the exit status, and the test command's verdict".into());
            return Ok(result);
        }
        let how = tolerance.map_or("exactly".into(), Tolerance::words);
        let pinned = if self.judge.is_pinned() { ", with clocks and seeds pinned" } else { "" };
        result.compared = Some(format!("{}{pinned}; {how}", self.judge.reference.compared()));
        result.ignored = self.judge.ignored(&variant);
        Ok(result)
    }

    fn time_and_judge(
        &mut self,
        trial: &mut ScratchCopy,
        variant: &mut Variant,
        parts: &[PlacedFix],
        unseen: &[usize],
        progress: OnProgress,
    ) -> Result<TrialResult, RunError> {
        progress(Progress::Stage("Timing both versions in turn"));
        let (mut pairs, mut spent, mut doubt) = (Pairs::default(), Duration::ZERO, None);
        loop {
            let started = Instant::now();
            let Some(changed) = self.time_a_pair(trial, &mut pairs, progress)? else {
                return Ok(self.hung());
            };
            spent += started.elapsed();
            let (doubted, why) =
                match self.judge(trial, variant, &changed, pairs.0.len(), progress)? {
                    Judgement::Differs(how) => {
                        return Ok(TrialResult::rejected(TrialOutcome::WrongOutput, how));
                    }
                    Judgement::Hangs => return Ok(self.hung()),
                    Judgement::Varies(what) => {
                        ((0..parts.len()).collect(), Some(unverified::varies(&what)))
                    }
                    Judgement::Unobserved(which) => {
                        let part = &parts[which[0]];
                        let is_skipped = self.judge.enters(&part.into())?.is_some();
                        (which, Some(unverified::unobserved(self.scratch, part, is_skipped)))
                    }
                    Judgement::Same => (Vec::new(), None),
                };
            let unmarked = || Some(unverified::unmarked(self.scratch, &parts[*unseen.first()?]));
            doubt = doubt.or(why).or_else(unmarked);
            // Only a proof of the same bits can stand in for a comparison.
            let is_proved = |at: &usize| parts[*at].fix.safety == Safety::Safe;
            if let Some(doubt) = doubt.take_if(|_| !doubted.iter().chain(unseen).all(is_proved)) {
                return Ok(doubt);
            }
            if let Some(measured) = pairs.measured().filter(|_| is_enough(&pairs, spent)) {
                let timed = |doubt| TrialResult { measured: Some(measured), ..doubt };
                return Ok(doubt.map_or(TrialResult::verified(measured), timed));
            }
        }
    }

    /// Returns the changed program's run, unless it hangs.
    fn time_a_pair(
        &mut self,
        trial: &mut ScratchCopy,
        pairs: &mut Pairs,
        progress: OnProgress,
    ) -> Result<Option<RunOutput>, RunError> {
        let options = RunOptions { limit: Some(self.limit), ..RunOptions::default() };
        let changed = trial.run(&options)?;
        let Some(after) = changed.exit.map(|exit| exit.wall) else { return Ok(None) };
        let rival = self.kept.as_mut().unwrap_or(&mut self.judge.original).run(&options)?;
        pairs.0.push((rival.completed(progress)?.as_secs_f64(), after.as_secs_f64()));
        if self.kept.is_none() {
            self.judge.reference.add_timed(RunOutput::new(rival));
        }
        Ok(Some(RunOutput::new(changed)))
    }

    /// Every run is judged, as a race may show in one of many. `number` counts from 1.
    fn judge(
        &mut self,
        trial: &mut ScratchCopy,
        variant: &mut Variant,
        changed: &RunOutput,
        number: usize,
        progress: OnProgress,
    ) -> Result<Judgement, RunError> {
        if let Some(test) = &self.scratch.job.config.test {
            let failure = match self.judge.reference.difference_in_status(changed) {
                None if number <= FEWEST_PAIRS => trial
                    .test(test, &changed.outcome, progress)?
                    .map(|how| format!("the test command {how}")),
                difference => difference,
            };
            return Ok(failure.map_or(Judgement::Same, Judgement::Differs));
        }
        let pinned = match number {
            1 => self.judge.examine(variant, trial, progress)?,
            _ => Judgement::Same,
        };
        if matches!(pinned, Judgement::Differs(_) | Judgement::Hangs) {
            return Ok(pinned);
        }
        Ok(match self.judge.examine_timed(variant, trial, changed, progress)? {
            Judgement::Same => pinned,
            timed => timed,
        })
    }

    fn hung(&self) -> TrialResult {
        let seconds = self.limit.as_secs_f64();
        let why = format!("it was stopped after {seconds:.0} s, so it hangs or is far slower");
        TrialResult::rejected(TrialOutcome::NoGain, why)
    }
}

fn is_enough(pairs: &Pairs, spent: Duration) -> bool {
    let (count, measured) = (pairs.0.len(), pairs.measured());
    let deserves_more = count < ROBUST_PAIRS && measured.is_some_and(|it| it.is_promising());
    let patience = if deserves_more { LONG_PATIENCE } else { PATIENCE };
    count >= FEWEST_PAIRS && spent > patience
        || count >= MOST_PAIRS
        || measured.is_some_and(|it| it.is_settled())
}
