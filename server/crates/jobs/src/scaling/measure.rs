//! Runs the program at each size: as it is, sampled, for times, and with counters, for counts.

use std::fs;
use std::path::Path;

use looplens_analysis::{Config, Workspace};
use looplens_host::Cancel;
use looplens_source::ContentHash;

use super::error::ScaleError;
use super::request::Point;
use super::runs::{Run, Runs};
use crate::evidence::open_workspace;
use crate::run::launch::{Build, Launch};
use crate::run::{OnProgress, Progress, RunError, RunRequest, TimeLimit, Turn, target};
use crate::scratch::{Counter, LAST_WORDS, RunOptions, Scratch};
use crate::store;
use crate::survey::SampledRun;

/// With fewer samples than this gives, even in the longest run, no loop has a time.
const LEAST_SECONDS: f64 = 0.02;

/// Points that one build serves.
struct Batch<'a> {
    workspace: &'a Workspace,
    points: &'a [Point],
}

pub(super) struct Measurer<'a> {
    pub turn: &'a Turn,
    pub request: &'a RunRequest,
    pub target: &'a Path,
    pub root: &'a Path,
    pub config: &'a Config,
    pub cancel: &'a Cancel,
    pub repeats: usize,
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

impl Measurer<'_> {
    pub fn measure(
        &mut self,
        workspace: &Workspace,
        points: &[Point],
        progress: OnProgress,
    ) -> Result<(), ScaleError> {
        let settings = |point: &Point| point.settings(workspace.settings());
        let batches = || points.chunk_by(|a, b| settings(a) == settings(b));
        for points in batches() {
            let own = workspace_for(workspace, &points[0]);
            self.time(&Batch { workspace: own.as_ref().unwrap_or(workspace), points }, progress)?;
        }
        let mut timings = self.keys.iter().flat_map(|key| &self.runs.runs[key].timings);
        let longest = timings.clone().map(|it| it.cpu_seconds).fold(0.0, f64::max);
        if longest < LEAST_SECONDS && timings.all(|it| it.ranks.is_none()) {
            return Err(ScaleError::TooShort(longest));
        }
        let mut first = 0;
        for points in batches() {
            let own = workspace_for(workspace, &points[0]);
            self.count(
                &Batch { workspace: own.as_ref().unwrap_or(workspace), points },
                first,
                progress,
            )?;
            first += points.len();
        }
        Ok(())
    }
    /// The sizes take turns, so that a slow minute of the machine's falls on them all.
    fn time(
        &mut self,
        Batch { workspace, points }: &Batch,
        progress: OnProgress,
    ) -> Result<(), ScaleError> {
        progress(Progress::Stage("Building"));
        let built = target::build(workspace, self.request, self.config, self.cancel, progress)?;
        self.name.clone_from(&built.program.label);
        let executable = ContentHash::of(&fs::read(&built.program.executable).unwrap_or_default());
        let first = self.keys.len();
        for point in *points {
            let command = self.launch(workspace, point, &built)?.command;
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
                    self.time_once(workspace, point, &built, key, progress)?;
                }
            }
        }
        Ok(())
    }

    fn timed(&self, key: &str) -> usize {
        self.runs.runs.get(key).map_or(0, |run| run.timings.len())
    }

    fn launch(
        &self,
        workspace: &Workspace,
        point: &Point,
        built: &Build,
    ) -> Result<Launch, RunError> {
        Launch::new(workspace, &point.request(self.request), self.config, built)
    }

    fn time_once(
        &mut self,
        workspace: &Workspace,
        point: &Point,
        built: &Build,
        key: String,
        progress: OnProgress,
    ) -> Result<(), ScaleError> {
        let launch =
            self.launch(workspace, point, built)?.confined(built, self.root, self.config)?;
        let (places, mut output) = ((self.root, self.target), Vec::new());
        let finished = TimeLimit(self.config.time_limit()).run(self.cancel, |stop| {
            SampledRun::run(workspace, launch, places, stop, &mut |event| {
                if let Progress::Output(bytes) = event {
                    output.extend_from_slice(bytes);
                    output.drain(..output.len().saturating_sub(LAST_WORDS));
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
        let timing = self.runs.timing(workspace, &finished);
        self.runs.runs.entry(key).or_default().timings.push(timing);
        if self.longest.as_ref().is_none_or(|longest| longest.times.total < finished.times.total) {
            self.longest = Some(finished);
        }
        Ok(store::save(self.root, &self.runs)?)
    }

    /// `first` is the place of the batch among all the points. Times alone still give a fit, so a
    /// program that cannot be counted is only noted.
    fn count(&mut self, batch: &Batch, first: usize, progress: OnProgress) -> Result<(), RunError> {
        match self.try_to_count(batch, first, progress) {
            Err(cause) if cause.is_cancelled() => return Err(cause),
            Err(cause) => self.uncounted = Some(cause.to_string()),
            Ok(()) => {}
        }
        Ok(())
    }

    fn try_to_count(
        &mut self,
        Batch { workspace, points }: &Batch,
        first: usize,
        progress: OnProgress,
    ) -> Result<(), RunError> {
        let loops = self.runs.loops(workspace);
        let is_due = |key: &String| self.runs.runs[key].loops != loops.len();
        let due: Vec<_> =
            points.iter().zip(&self.keys[first..]).filter(|(_, key)| is_due(key)).collect();
        if due.is_empty() || loops.is_empty() || self.uncounted.is_some() {
            return Ok(());
        }
        let largest = points[points.len() - 1].request(self.request);
        let scratch =
            Scratch::in_turn(self.turn.clone(), workspace, &largest, self.cancel, progress)?;
        progress(Progress::Stage("Building with counters"));
        let mut counter = Counter::new(&scratch)?.on_one_thread();
        counter.build(
            &loops.iter().map(|(_, found)| (found.clone(), false)).collect::<Vec<_>>(),
            progress,
        )?;
        for (point, key) in due {
            progress(Progress::Stage(&format!("Counting {}", point.label())));
            let arguments = Some(point.request(self.request).arguments);
            let counted = counter.run(RunOptions { arguments, ..RunOptions::default() })?;
            counted.outcome.succeeded(progress)?;
            let counts = loops
                .iter()
                .zip(counted.loops)
                .filter_map(|((site, _), it)| it.map(|it| (*site, it.entries, it.iterations)));
            let run: &mut Run = self.runs.runs.entry(key.clone()).or_default();
            (run.counts, run.loops) = (counts.collect(), loops.len());
            store::save(self.root, &self.runs)?;
        }
        Ok(())
    }
}
