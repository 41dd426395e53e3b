//! Runs the program at each size: as it is, sampled, for times, and with counters, for counts.

use std::fs;

use looplens_analysis::Workspace;
use looplens_source::ContentHash;

use super::error::ScaleError;
use super::request::Point;
use super::runs::{Runs, SizeRuns};
use crate::evidence::open_workspace;
use crate::run::launch::{Build, Launch};
use crate::run::{Job, JobLock, OnProgress, Progress, RunError};
use crate::scratch::{CountingBuild, RunOptions, SHOWN_OUTPUT_BYTES, ScratchArea};
use crate::store;
use crate::survey::SampledRun;

/// With fewer samples than this gives, even in the longest run, no loop has a time.
const LEAST_SECONDS: f64 = 0.02;

pub(super) struct Measurer {
    lock: JobLock,
    repeats: usize,
    pub runs: Runs,
    /// The key of each point's run.
    pub keys: Vec<String>,
    /// Why there are no counts.
    pub uncounted: Option<String>,
    /// The name of the program.
    pub name: String,
    /// The longest run of this job.
    pub longest: Option<SampledRun>,
}

/// Sizes among the compiler flags need a build, and an analysis, for each of their values.
pub(super) fn workspace_for(workspace: &Workspace, point: &Point) -> Option<Workspace> {
    let own = point.settings(workspace.settings());
    (own != workspace.settings()).then(|| open_workspace(workspace.root(), own))
}

/// Visits each stretch of points that one build serves, with the place of its first among them all.
fn for_each_build(
    job: &Job,
    points: &[Point],
    mut visit: impl FnMut(&Job, &[Point], usize) -> Result<(), ScaleError>,
) -> Result<(), ScaleError> {
    let (settings, mut first) = (|point: &Point| point.settings(job.workspace.settings()), 0);
    for points in points.chunk_by(|a, b| settings(a) == settings(b)) {
        let own = workspace_for(job.workspace, &points[0]);
        visit(
            &Job { workspace: own.as_ref().unwrap_or(job.workspace), ..job.clone() },
            points,
            first,
        )?;
        first += points.len();
    }
    Ok(())
}

impl Measurer {
    pub fn new(lock: JobLock, repeats: usize, runs: Runs) -> Self {
        let (keys, uncounted, name, longest) = Default::default();
        Self { lock, repeats, runs, keys, uncounted, name, longest }
    }

    pub fn measure(
        &mut self,
        job: &Job,
        points: &[Point],
        progress: OnProgress,
    ) -> Result<(), ScaleError> {
        for_each_build(job, points, |job, points, _| self.time(job, points, progress))?;
        let mut timings = self.keys.iter().flat_map(|key| &self.runs.runs[key].timings);
        let longest = timings.clone().map(|it| it.cpu_seconds).fold(0.0, f64::max);
        if longest < LEAST_SECONDS && timings.all(|it| it.ranks.is_none()) {
            return Err(ScaleError::TooShort(longest));
        }
        for_each_build(job, points, |job, points, first| {
            match self.count(job, points, first, progress) {
                Err(cause) if cause.is_cancelled() => return Err(cause.into()),
                // Times alone still give a fit, so a program that cannot be counted is only noted.
                Err(cause) => self.uncounted = Some(cause.to_string()),
                Ok(()) => {}
            }
            Ok(())
        })
    }

    /// The sizes take turns, so that a slow minute of the machine's falls on them all.
    fn time(
        &mut self,
        job: &Job,
        points: &[Point],
        progress: OnProgress,
    ) -> Result<(), ScaleError> {
        progress(Progress::Stage("Building"));
        let built = job.build(progress)?;
        self.name.clone_from(&built.program.label);
        let executable = ContentHash::of(&fs::read(&built.program.executable).unwrap_or_default());
        let first = self.keys.len();
        for point in points {
            let command = Launch::new(&point.job(job), &built)?.command;
            self.keys
                .push(ContentHash::of(format!("{executable} {command:?}").as_bytes()).to_string());
        }
        let kept: usize = self.keys[first..].iter().map(|key| self.timed(key)).sum();
        if kept > 0 {
            progress(Progress::Stage(&format!(
                "Using {kept} finished runs of this same build again"
            )));
        }
        for round in 1..=self.repeats {
            for (point, key) in points.iter().zip(self.keys[first..].to_vec()) {
                if self.timed(&key) < round {
                    progress(Progress::Stage(&format!(
                        "Timing {} ({round} of {})",
                        point.label(),
                        self.repeats
                    )));
                    self.time_once(job, point, &built, key, progress)?;
                }
            }
        }
        Ok(())
    }

    fn timed(&self, key: &str) -> usize {
        self.runs.runs.get(key).map_or(0, |run| run.timings.len())
    }

    fn time_once(
        &mut self,
        job: &Job,
        point: &Point,
        built: &Build,
        key: String,
        progress: OnProgress,
    ) -> Result<(), ScaleError> {
        let (launch, mut output) = (Launch::confined(&point.job(job), built)?, Vec::new());
        let finished = job.within_time_limit(|stop| {
            SampledRun::of(job, launch, stop, &mut |event| {
                if let Progress::Output(bytes) = event {
                    output.extend_from_slice(bytes);
                    output.drain(..output.len().saturating_sub(SHOWN_OUTPUT_BYTES));
                }
            })
        });
        let finished = finished.inspect_err(|_| progress(Progress::Output(&output)))?;
        if let Some(failure) = finished.run.failure.clone() {
            progress(Progress::Output(&output));
            let kept = match self.keys.iter().map(|key| self.timed(key)).sum() {
                0 => "No run has finished.".to_owned(),
                1 => "The finished run is kept.".to_owned(),
                runs => format!("The {runs} finished runs are kept."),
            };
            return Err(ScaleError::RunFailed { failure, sizes: point.label(), kept });
        }
        let timing = self.runs.timing(job.workspace, &finished);
        self.runs.runs.entry(key).or_default().timings.push(timing);
        if self.longest.as_ref().is_none_or(|longest| longest.times.total < finished.times.total) {
            self.longest = Some(finished);
        }
        Ok(store::save(&job.root, &self.runs)?)
    }

    fn count(
        &mut self,
        job: &Job,
        points: &[Point],
        first: usize,
        progress: OnProgress,
    ) -> Result<(), RunError> {
        let loops = self.runs.loops(job.workspace);
        let is_due = |key: &String| self.runs.runs[key].loops != loops.len();
        let due: Vec<_> =
            points.iter().zip(&self.keys[first..]).filter(|(_, key)| is_due(key)).collect();
        if due.is_empty() || loops.is_empty() || self.uncounted.is_some() {
            return Ok(());
        }
        let largest = points[points.len() - 1].job(job);
        let scratch = ScratchArea::with_lock(self.lock.clone(), &largest, progress)?;
        progress(Progress::Stage("Building with counters"));
        let mut counter = CountingBuild::new(&scratch)?.on_one_thread();
        counter.build(
            &loops.iter().map(|(_, found)| (found.clone(), false)).collect::<Vec<_>>(),
            progress,
        )?;
        for (point, key) in due {
            progress(Progress::Stage(&format!("Counting {}", point.label())));
            let arguments = Some(point.job(job).request.arguments);
            let counted = counter.run(RunOptions { arguments, ..RunOptions::default() })?;
            counted.outcome.succeeded(progress)?;
            let counts = loops
                .iter()
                .zip(counted.loops)
                .filter_map(|((site, _), it)| it.map(|it| (*site, it.entries, it.iterations)));
            let run: &mut SizeRuns = self.runs.runs.entry(key.clone()).or_default();
            (run.counts, run.loops) = (counts.collect(), loops.len());
            store::save(&job.root, &self.runs)?;
        }
        Ok(())
    }
}
