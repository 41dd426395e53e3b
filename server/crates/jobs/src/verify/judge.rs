//! Decides whether a changed program gives the unchanged one's results, and makes the further runs
//! that this needs. A fix that changes no byte needs three: each version once with its clocks
//! pinned, and the unchanged one without the loop.

use std::time::Duration;

use looplens_project::BuildError;

use super::compare::{Given, MovedLines, Reference, RunOutput, Terms, ThreadCounts, Tolerance};
use super::experiments::{Disturber, Pinner, Pinning, Region, SkippedRun};
use crate::run::{OnProgress, Progress, RunError};
use crate::scratch::{RunOptions, RunOutcome, ScratchArea, ScratchCopy, Threads, Variation};

/// A run for evidence that takes this many times as long as a plain one, and this much more, is lost.
const LOST_FACTOR: u32 = 4;
const LOST_MARGIN: Duration = Duration::from_secs(5);
/// Where seeds decide the results, timed runs cannot be judged, so a race gets this many chances.
const SEEDED_RUNS: usize = 3;
const REPEATS: usize = 2;
/// A second count of threads is this much larger, which no other number is likely to follow.
const MORE_THREADS: usize = 3;

pub struct OutputJudge<'a> {
    scratch: &'a ScratchArea<'a>,
    pub original: ScratchCopy<'a>,
    pub reference: Reference<'a>,
    pinner: Pinner,
    disturber: Disturber<'a>,
    regions: Vec<RegionEffects>,
    /// A run of the unchanged source with OpenMP on, once it has been tried.
    control: Option<Option<RunOutput>>,
    /// The hypotheses whose runs the reference has.
    made: Vec<Hypothesis>,
    /// How long the unchanged program takes.
    usual: Duration,
    limit: Duration,
}

/// What is known of one region.
struct RegionEffects {
    region: Region,
    skipped: Option<SkippedRun>,
    /// Once it has been tried.
    stalled: Option<Option<RunOutput>>,
}

/// One changed program, and the terms on which it is compared.
pub struct Variant {
    regions: Vec<Region>,
    tolerance: Option<Tolerance>,
    /// How many it has, if the fix adds them.
    threads: Option<usize>,
    thread_counts: ThreadCounts,
    moved: MovedLines,
    /// After this long it hangs.
    limit: Duration,
}

pub enum Judgement {
    Same,
    Differs(String),
    Hangs,
    /// With what varies by itself.
    Varies(String),
    /// The results of these regions of the variant reach nothing that is compared.
    Unobserved(Vec<usize>),
}

/// What may explain a difference. Each takes further runs to test; the cheapest and likeliest is first.
#[derive(Clone, Copy, PartialEq)]
enum Hypothesis {
    Repeat,
    Round,
    CountThreads,
    Control,
    Leap,
    Rehash,
    Stall,
}

impl Variant {
    pub fn new(
        regions: Vec<Region>,
        tolerance: Option<Tolerance>,
        threads: Option<usize>,
        moved: MovedLines,
        limit: Duration,
    ) -> Self {
        Self { regions, tolerance, threads, thread_counts: ThreadCounts::default(), moved, limit }
    }

    fn options(&self) -> RunOptions {
        RunOptions { limit: Some(self.limit), ..RunOptions::default() }
    }
}

impl<'a> OutputJudge<'a> {
    /// `plain` is a run of `original`, which took `usual`. Later variants may have `expected` regions.
    pub fn new(
        scratch: &'a ScratchArea<'a>,
        mut original: ScratchCopy<'a>,
        (plain, usual): (RunOutcome, Duration),
        expected: Vec<Region>,
    ) -> Result<Self, RunError> {
        let (plain, mut pinner) = (RunOutput::new(plain), Pinner::new(scratch)?);
        let limit = (usual * LOST_FACTOR + LOST_MARGIN).min(scratch.job.config.time_limit());
        let options = RunOptions { limit: Some(limit), ..RunOptions::default() };
        let is_needed = scratch.job.config.test.is_none();
        let pinned = is_needed.then(|| pinner.run(&mut original, Pinning::Usual, &options));
        let pinned =
            pinned.transpose()?.filter(|it| it.outcome.failure() == plain.outcome.failure());
        pinner.is_pinned = pinned.is_some();
        let reference = match pinned {
            Some(pinned) => {
                let mut reference = Reference::new(scratch.job.workspace, pinned);
                reference.add_timed(plain);
                reference
            }
            None => Reference::new(scratch.job.workspace, plain),
        };
        let (disturber, regions, made) =
            (Disturber::new(scratch, expected), Vec::new(), Vec::new());
        Ok(Self {
            scratch,
            control: None,
            original,
            reference,
            pinner,
            disturber,
            regions,
            made,
            usual,
            limit,
        })
    }

    pub fn is_pinned(&self) -> bool {
        self.pinner.is_pinned
    }

    /// Whether the unchanged program reaches a region, if that can be told.
    pub fn enters(&mut self, region: &Region) -> Result<Option<bool>, RunError> {
        Ok(self.effects(region)?.skipped.as_ref().map(|it| it.was_entered))
    }

    pub fn examine(
        &mut self,
        variant: &mut Variant,
        trial: &mut ScratchCopy,
        progress: OnProgress,
    ) -> Result<Judgement, RunError> {
        progress(Progress::Stage("Comparing the results"));
        variant.regions.iter().try_for_each(|region| self.effects(region).map(drop))?;
        let is_seeded = self.reference.on(self.terms(variant)).is_seeded();
        for _ in 0..if is_seeded { SEEDED_RUNS } else { 1 } {
            let changed = self.pinner.run(trial, Pinning::Usual, &variant.options())?;
            if changed.outcome.exit.is_none() {
                return Ok(Judgement::Hangs);
            }
            match self.compare(variant, trial, &changed, false, progress)? {
                Judgement::Same => {}
                other => return Ok(other),
            }
        }
        let mut unobserved = Vec::new();
        for (index, region) in variant.regions.iter().enumerate() {
            unobserved.extend((!self.is_observed(region, variant)?).then_some(index));
        }
        Ok(if unobserved.is_empty() { Judgement::Same } else { Judgement::Unobserved(unobserved) })
    }

    /// For a run with real clocks, of a variant that has been examined.
    pub fn examine_timed(
        &mut self,
        variant: &mut Variant,
        trial: &mut ScratchCopy,
        changed: &RunOutput,
        progress: OnProgress,
    ) -> Result<Judgement, RunError> {
        self.compare(variant, trial, changed, true, progress)
    }

    pub fn ignored(&self, variant: &Variant) -> Vec<String> {
        self.reference.on(self.terms(variant)).ignored()
    }

    fn compare(
        &mut self,
        variant: &mut Variant,
        trial: &mut ScratchCopy,
        changed: &RunOutput,
        is_timed: bool,
        progress: OnProgress,
    ) -> Result<Judgement, RunError> {
        use Hypothesis::{Control, CountThreads, Leap, Rehash, Repeat, Round, Stall};
        let mut hypotheses =
            [Repeat, Round, CountThreads, Control, Leap, Rehash, Stall].into_iter();
        loop {
            if self.reference.is_noisy() {
                self.stall(variant)?;
            }
            let terms = Terms { excuses_seeds: is_timed, ..self.terms(variant) };
            let mut comparison = self.reference.on(terms);
            let variation = comparison.excuse_variation();
            let difference = match is_timed {
                true => comparison.difference_when_timed(changed),
                false => comparison.difference(changed),
            };
            let Some(difference) = difference else {
                return Ok(variation.map_or(Judgement::Same, Judgement::Varies));
            };
            // Only a repeat can excuse another status.
            let is_status = self.reference.difference_in_status(changed).is_some();
            loop {
                let Some(hypothesis) = hypotheses.next().filter(|it| !is_status || *it == Repeat)
                else {
                    return Ok(Judgement::Differs(difference));
                };
                if self.test_hypothesis(hypothesis, variant, trial, changed, progress)? {
                    break;
                }
            }
        }
    }

    /// Says whether there is anything new.
    fn test_hypothesis(
        &mut self,
        hypothesis: Hypothesis,
        variant: &mut Variant,
        trial: &mut ScratchCopy,
        changed: &RunOutput,
        progress: OnProgress,
    ) -> Result<bool, RunError> {
        let (stage, pinnings): (_, &[_]) = match hypothesis {
            _ if self.made.contains(&hypothesis) => return Ok(false),
            Hypothesis::Stall => return self.stall(variant),
            Hypothesis::CountThreads => return self.count_threads(variant, trial, changed),
            Hypothesis::Control => return self.find_banners(variant, changed),
            Hypothesis::Round if variant.tolerance.is_none() => return Ok(false),
            Hypothesis::Round => {
                ("rests on rounding", &[Pinning::RoundingUp, Pinning::RoundingDown])
            }
            Hypothesis::Repeat => ("varies by itself", &[Pinning::Usual; REPEATS]),
            Hypothesis::Leap => ("rests on the clock", &[Pinning::Leaping]),
            Hypothesis::Rehash if !variant.regions.iter().any(Region::is_rust) => return Ok(false),
            Hypothesis::Rehash => {
                ("rests on the order of a hash map", &[1, 2, 3, 4].map(Pinning::Rehashed))
            }
        };
        progress(Progress::Stage(&format!("Looking for output that {stage}")));
        self.made.push(hypothesis);
        for pinning in pinnings {
            let run = self.run_original(*pinning)?;
            let ends_alike = self.reference.difference_in_status(&run).is_none();
            match hypothesis {
                Hypothesis::Repeat | Hypothesis::Rehash if run.outcome.exit.is_some() => {
                    self.reference.repeated.push(run)
                }
                Hypothesis::Round if ends_alike => self.reference.rounded.push(run),
                Hypothesis::Leap if ends_alike => self.reference.leaping.push(run),
                _ => {}
            }
        }
        Ok(true)
    }

    fn count_threads(
        &mut self,
        variant: &mut Variant,
        trial: &mut ScratchCopy,
        changed: &RunOutput,
    ) -> Result<bool, RunError> {
        let Some(count) = variant.threads.take() else { return Ok(false) };
        let more = count + MORE_THREADS;
        let options = RunOptions { environment: Threads::asking_for(more), ..variant.options() };
        let other = self.pinner.run(trial, Pinning::Usual, &options)?;
        variant.thread_counts = ThreadCounts::between((changed, count), (&other, more));
        Ok(true)
    }

    /// Code under `#ifdef _OPENMP` may announce the threads, which is no doing of the fix's loop.
    fn find_banners(
        &mut self,
        variant: &mut Variant,
        changed: &RunOutput,
    ) -> Result<bool, RunError> {
        if !ThreadCounts::has_new_banner(&self.reference.first, changed) {
            return Ok(false);
        }
        if self.control.is_none() {
            let mut copy = self.scratch.copy()?;
            let change = Variation { cflags: vec!["-fopenmp".into()], ..Variation::default() };
            self.control = Some(match copy.build(&change, &mut |_| {}) {
                Err(RunError::Build(BuildError::OurFault { .. })) => None,
                built => Some(built.and_then(|()| {
                    self.pinner.run(&mut copy, Pinning::Usual, &variant.options())
                })?),
            });
        }
        let Some(Some(control)) = &self.control else { return Ok(false) };
        variant.thread_counts.add_banners(&self.reference.first, control);
        Ok(true)
    }

    fn stall(&mut self, variant: &Variant) -> Result<bool, RunError> {
        let mut is_new = false;
        for effects in &mut self.regions {
            if effects.stalled.is_none() && variant.regions.contains(&effects.region) {
                let run =
                    self.disturber.stall(&effects.region, &self.pinner, self.usual, self.limit)?;
                let run = run.filter(|it| self.reference.difference_in_status(it).is_none());
                (effects.stalled, is_new) = (Some(run), true);
            }
        }
        Ok(is_new)
    }

    /// Skipping the region must fail the comparison that the fix has passed, in more than a timing.
    fn is_observed(&mut self, region: &Region, variant: &Variant) -> Result<bool, RunError> {
        let mut reseeded = None;
        loop {
            let terms = Terms { disturbed: Vec::from_iter(&reseeded), ..self.terms(variant) };
            let comparison = self.reference.on(terms);
            let effects = self.regions.iter().find(|it| it.region == *region);
            let Some(effect) = effects.and_then(|it| it.skipped.as_ref()) else { return Ok(false) };
            if !effect.was_entered || effect.run.is_same_as(&self.reference.first) {
                return Ok(false);
            } else if effect.is_accident() {
                return Ok(comparison.has_data(self.given(region), &effect.run));
            } else if comparison.difference(&effect.run).is_some() {
                if comparison.differs_faintly(&effect.run) && self.stall(variant)? {
                    continue;
                }
                return Ok(true);
            } else if reseeded.is_some() || !self.pinner.is_pinned {
                return Ok(false);
            }
            // What other seeds change, with the same timings, is no timing.
            reseeded = Some(self.run_original(Pinning::Reseeded)?);
        }
    }

    /// The numbers in the region's file and on the command line.
    fn given(&self, region: &Region) -> Given {
        let mut given = Given::default();
        given.add(region.source.bytes());
        self.scratch.job.arguments().iter().for_each(|it| given.add(it.as_bytes()));
        given
    }

    fn effects(&mut self, region: &Region) -> Result<&RegionEffects, RunError> {
        let known = self.regions.iter().position(|it| it.region == *region);
        if known.is_none() {
            let skipped = self.disturber.skip(region, &self.pinner, self.limit)?;
            self.regions.push(RegionEffects { region: region.clone(), skipped, stalled: None });
        }
        Ok(&self.regions[known.unwrap_or(self.regions.len() - 1)])
    }

    fn terms<'b>(&'b self, variant: &'b Variant) -> Terms<'b> {
        let regions = self.regions.iter().filter(|it| variant.regions.contains(&it.region));
        Terms {
            tolerance: variant.tolerance,
            disturbed: regions.clone().filter_map(|it| Some(&it.skipped.as_ref()?.run)).collect(),
            stalled: regions.filter_map(|it| it.stalled.as_ref()?.as_ref()).collect(),
            threads: &variant.thread_counts,
            moved: &variant.moved,
            excuses_seeds: true,
        }
    }

    fn run_original(&mut self, pinning: Pinning) -> Result<RunOutput, RunError> {
        let options = RunOptions { limit: Some(self.limit), ..RunOptions::default() };
        self.pinner.run(&mut self.original, pinning, &options)
    }
}
