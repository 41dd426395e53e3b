//! The unchanged program, the best changed one so far, and the one on trial, run in turn.

use std::time::{Duration, Instant};

use looplens_host::BuildError;
use looplens_model::{Measured, Pairs};
use looplens_probe::CLOCKS;
use looplens_rewrite::{Fix, Safety};

use super::reference::Reference;
use super::tolerance::Tolerance;
use super::{TrialOutcome, TrialResult};
use crate::scratch::{Change, OnProgress, Outcome, RunOptions, Scratch, ScratchCopy};
use crate::{JobError, Progress};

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

pub(crate) struct Bench<'a> {
    scratch: &'a Scratch<'a>,
    original: ScratchCopy<'a>,
    kept: Option<ScratchCopy<'a>>,
    trial: Option<ScratchCopy<'a>>,
    reference: Reference<'a>,
    limit: Duration,
    has_tried_clocks: bool,
}

/// Why a trial ends before it has been timed.
type Rejection = (TrialOutcome, String);

impl<'a> Bench<'a> {
    pub fn new(scratch: &'a Scratch<'a>, progress: OnProgress) -> Result<Self, JobError> {
        progress(Progress::Stage("Building and running the unchanged program"));
        let mut original = scratch.copy()?;
        original.build(&Change::default(), progress)?;
        let first = original.run(&RunOptions::default())?;
        let limit = first.completed(progress)? * HANG_FACTOR + HANG_MARGIN;
        if let Some(test) = &scratch.config.test
            && let Some(failure) = original.test(test, &first, progress)?
        {
            return Err(JobError::TestFails { failure });
        }
        let mut reference = Reference::new(scratch.workspace, first);
        reference.add(original.run(&RunOptions::default())?);
        let limit = limit.min(scratch.config.time_limit());
        Ok(Self {
            scratch,
            original,
            kept: None,
            trial: None,
            reference,
            limit,
            has_tried_clocks: false,
        })
    }

    /// Its results are held to the unchanged program's, and its time to that of what has been kept.
    pub fn try_fix(&mut self, fix: &Fix, progress: OnProgress) -> Result<TrialResult, JobError> {
        let mut trial = self.trial.take().map_or_else(|| self.scratch.copy(), Ok)?;
        let tolerance = self.tolerance_for(fix);
        progress(Progress::Stage("Building with the fix"));
        let timed = match trial.build(&Change::of_fix(fix), progress) {
            Err(JobError::Build(BuildError::Failed { tool, first_error, .. })) => {
                let error = first_error.unwrap_or(format!("{tool} failed"));
                Err((TrialOutcome::BuildFailed, trial.with_users_paths(&error)))
            }
            built => built.and_then(|()| self.race(&mut trial, tolerance, progress))?,
        };
        self.trial = Some(trial);
        Ok(self.describe(timed, tolerance))
    }

    /// The last trial becomes what later ones must beat.
    pub fn keep(&mut self) {
        std::mem::swap(&mut self.kept, &mut self.trial);
    }

    /// Times what has been kept, which is `fix`, against the unchanged program.
    pub fn total(mut self, fix: &Fix, progress: OnProgress) -> Result<TrialResult, JobError> {
        let (mut kept, tolerance) =
            (self.kept.take().expect("a fix was kept"), self.tolerance_for(fix));
        let timed = self.race(&mut kept, tolerance, progress)?;
        Ok(self.describe(timed, tolerance))
    }

    fn tolerance_for(&self, fix: &Fix) -> Option<Tolerance> {
        let relative = self.scratch.config.tolerance.unwrap_or(Tolerance::DEFAULT);
        (fix.safety != Safety::Safe).then_some(Tolerance(relative))
    }

    fn race(
        &mut self,
        trial: &mut ScratchCopy,
        tolerance: Option<Tolerance>,
        progress: OnProgress,
    ) -> Result<Result<Pairs, Rejection>, JobError> {
        progress(Progress::Stage("Timing both versions in turn"));
        let (mut pairs, started) = (Pairs::default(), Instant::now());
        let options = RunOptions { limit: Some(self.limit), ..RunOptions::default() };
        loop {
            let changed = trial.run(&options)?;
            let Some(after) = changed.exit.map(|exit| exit.wall) else {
                let why = format!(
                    "it was stopped after {:.0} s, so it hangs or is far slower",
                    self.limit.as_secs_f64()
                );
                return Ok(Err((TrialOutcome::NoGain, why)));
            };
            let rival = self.kept.as_mut().unwrap_or(&mut self.original).run(&options)?;
            pairs.0.push((rival.completed(progress)?.as_secs_f64(), after.as_secs_f64()));
            if self.kept.is_none() {
                self.reference.add(rival);
            }
            if let Some(difference) =
                self.judge(trial, changed, pairs.0.len(), tolerance, progress)?
            {
                return Ok(Err((TrialOutcome::WrongOutput, difference)));
            }
            let deserves_more = pairs.0.len() < ROBUST_PAIRS
                && pairs.measured().is_some_and(|it| it.is_promising());
            let patience = if deserves_more { LONG_PATIENCE } else { PATIENCE };
            let is_spent = pairs.0.len() >= FEWEST_PAIRS && started.elapsed() > patience;
            if is_spent
                || pairs.0.len() >= MOST_PAIRS
                || pairs.measured().is_some_and(|it| it.is_settled())
            {
                return Ok(Ok(pairs));
            }
        }
    }

    /// Every run is judged, as a race may show in one of many.
    fn judge(
        &mut self,
        trial: &mut ScratchCopy,
        changed: Outcome,
        run: usize,
        tolerance: Option<Tolerance>,
        progress: OnProgress,
    ) -> Result<Option<String>, JobError> {
        if let Some(test) = &self.scratch.config.test {
            let failure = match self.reference.difference_in_status(&changed) {
                None if run <= FEWEST_PAIRS => trial
                    .test(test, &changed, progress)?
                    .map(|how| format!("the test command {how}")),
                difference => difference,
            };
            return Ok(failure);
        }
        let difference = self.reference.difference(&changed, tolerance);
        if difference.is_none() || std::mem::replace(&mut self.has_tried_clocks, true) {
            return Ok(difference);
        }
        progress(Progress::Stage("Looking for output that rests on the clock"));
        let library = self.scratch.preload(CLOCKS)?;
        let mut launch = self.original.launch(&RunOptions::default())?;
        library.add_to(&mut launch.command);
        let leaping = self.original.run_launch(launch, Some(self.limit))?;
        if self.reference.difference_in_status(&leaping).is_none() {
            self.reference.add_always(leaping);
        }
        Ok(self.reference.difference(&changed, tolerance))
    }

    fn describe(
        &mut self,
        timed: Result<Pairs, Rejection>,
        tolerance: Option<Tolerance>,
    ) -> TrialResult {
        let measured = timed.as_ref().ok().and_then(Pairs::measured);
        let (outcome, reason) = match timed {
            Ok(_) if measured.as_ref().is_some_and(Measured::is_faster) => {
                (TrialOutcome::Faster, None)
            }
            Ok(_) => (TrialOutcome::NoGain, Some("it is not measurably faster".to_owned())),
            Err((outcome, reason)) => (outcome, Some(reason)),
        };
        let (compared, ignored, notes) = match &self.scratch.config.test {
            _ if outcome == TrialOutcome::BuildFailed => Default::default(),
            Some(_) => (
                Some("the exit status, and the test command's verdict".to_owned()),
                Vec::new(),
                Vec::new(),
            ),
            None => (
                Some(self.reference.compared(tolerance)),
                self.reference.ignored(),
                self.reference.take_notes(),
            ),
        };
        TrialResult {
            outcome,
            verified: measured.is_some(),
            reason,
            measured,
            fixes_together: None,
            compared,
            ignored,
            notes,
        }
    }
}
