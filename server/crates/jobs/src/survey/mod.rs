//! The survey: builds a target, runs and samples it, and stores where its time went.

mod device;
mod error;
mod import;
mod notes;
mod overlay;
mod ranks;
mod stored;
mod user_sources;
mod vectorization;

use std::time::{Duration, Instant, SystemTime};

use looplens_host::{Cancel, ProcessKind, Sampled, SampledBinary, SamplerEvent};
use looplens_profile::{Clocks, Converter, Run, Sampler, Times};
use looplens_source::Language;

use self::device::DeviceWatch;
pub use self::error::SurveyError;
pub use self::import::{ImportError, ImportFault, ImportRequest, import_profile};
pub(crate) use self::overlay::HotLoop;
pub use self::overlay::{MatchedItem, Overlay};
pub use self::stored::Survey;
use self::stored::SurveyStore;
use self::user_sources::UserSources;
pub(crate) use self::user_sources::is_library;
pub use self::vectorization::Vectorization;
use crate::run::launch::Launch;
use crate::run::{Job, JobLock, OnProgress, Progress, RunError, exit};
use crate::scratch::{SHOWN_OUTPUT_BYTES, ScratchCopy, Variation};

/// Fewer say nothing, and must not take the place of the survey before.
const FEWEST_SAMPLES: u64 = 10;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// A program that fails or is cancelled after it has run for a while still gives a survey, which
/// says so.
pub fn survey(job: &Job, progress: OnProgress) -> Result<Survey, SurveyError> {
    let _lock = JobLock::wait(&job.root, job.cancel, progress)?;
    let store = SurveyStore::open(&job.root)?;
    if job.target.is_dir() || Language::of(&job.target).is_some() {
        progress(Progress::Stage("Building"));
    }
    let build = job.build(progress)?;
    let launch = Launch::plain(job, &build)?;
    progress(Progress::Stage(&format!("Running {}", launch.label)));
    SampledRun::of(job, launch, job.cancel, progress)?.keep(store, job.cancel)
}

/// Builds the unchanged target in a copy, samples a run, and stores the survey. The program's output
/// is shown only if it fails.
pub(crate) fn survey_copy(
    job: &Job,
    copy: &mut ScratchCopy,
    progress: OnProgress,
) -> Result<Survey, SurveyError> {
    progress(Progress::Stage("Building"));
    copy.build(&Variation::default(), progress)?;
    let (launch, mut output) = (copy.confined_launch()?, Vec::new());
    let survey = job.within_time_limit(|stop| {
        let store = SurveyStore::open(&job.root)?;
        progress(Progress::Stage(&format!("Running {}", launch.label)));
        let sampled = SampledRun::of(job, launch, stop, &mut |event| match event {
            Progress::Output(bytes) => {
                output.drain(..output.len().saturating_sub(SHOWN_OUTPUT_BYTES));
                output.extend(bytes);
            }
            event => progress(event),
        });
        sampled?.keep(store, stop)
    });
    let Err(SurveyError::FailedEarly { failure }) = survey else { return survey };
    progress(Progress::Output(&output));
    Err(RunError::RunFailed { failure }.into())
}

/// A sampled run.
pub(crate) struct SampledRun {
    pub run: Run,
    pub times: Times,
}

impl SampledRun {
    /// `cancel` takes the place of the job's own.
    pub fn of(
        job: &Job,
        mut launch: Launch,
        cancel: &Cancel,
        progress: OnProgress,
    ) -> Result<Self, SurveyError> {
        let Job { workspace, root, target, .. } = job;
        let mut sources = UserSources::new(workspace, root, target);
        if launch.rank_position.is_some() {
            return ranks::run(job, launch, sources, cancel, progress);
        }
        let watch = DeviceWatch::start(&mut launch.command, target, root)?;
        let label = launch.label.clone();
        let (sampled, times) = sample(launch, Converter::new(&mut sources), cancel, progress)?;
        let failure = match cancel.is_cancelled() {
            true => Some("was cancelled".to_owned()),
            false => exit::failure(sampled.exit.status),
        };
        let run = Run {
            clocks: Some(sampled.clocks()),
            failure,
            opencl: watch.map(|watch| watch.finish(&mut sources, root)).unwrap_or_default(),
            notes: notes::about_files(workspace, &times, &sampled.binaries, &sources.missing),
            ..new_run(label, sampled.sampler, sampled.lost, &sampled.binaries)
        };
        Ok(Self { run, times })
    }

    /// Counts of messages are exact however short the run.
    fn says_something(&self) -> bool {
        let Times { quality, communication, files, .. } = &self.times;
        match communication {
            Some(all) if self.run.failure.is_some() && all.sites.is_empty() => {
                quality.samples >= FEWEST_SAMPLES && !files.is_empty()
            }
            Some(_) => true,
            // A program that leaves its work to a device is worth a survey with hardly a sample.
            None if !self.run.opencl.is_empty() => quality.samples > 0,
            None => quality.samples >= FEWEST_SAMPLES,
        }
    }

    /// Makes this the project's survey if it has none, since the report page is built on one.
    pub fn keep_as_first(self, Job { root, cancel, .. }: &Job) -> Result<(), SurveyError> {
        if !Survey::path(root).exists() && self.says_something() {
            self.keep(SurveyStore::open(root)?, cancel)?;
        }
        Ok(())
    }

    fn keep(self, store: SurveyStore, cancel: &Cancel) -> Result<Survey, SurveyError> {
        if self.says_something() {
            return store.save(self.run, self.times);
        }
        let seconds = |time: fn(Clocks) -> u64| self.run.clocks.map_or(0, time) as f64 / 1e9;
        Err(match &self.run.failure {
            _ if cancel.is_cancelled() => RunError::Cancelled.into(),
            Some(failure) => SurveyError::FailedEarly { failure: failure.clone() },
            None => SurveyError::TooShort {
                samples: self.times.quality.samples,
                cpu_seconds: seconds(|clocks| clocks.user),
                wall_seconds: seconds(|clocks| clocks.wall),
            },
        })
    }
}

fn sample(
    launch: Launch,
    mut converter: Converter,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<(Sampled, Times), SurveyError> {
    let (started, mut reported) = (Instant::now(), Duration::ZERO);
    let sampled = launch.start(cancel, |command, input, halt| {
        looplens_host::sample(command, ProcessKind::Program, input, halt, &mut |event| {
            match event {
                SamplerEvent::Sample(sample) => converter.add(sample),
                SamplerEvent::Output(_, bytes) => progress(Progress::Output(bytes)),
                SamplerEvent::Tick => {}
            }
            if started.elapsed() > reported + PROGRESS_INTERVAL {
                reported = started.elapsed();
                let (seconds, samples) = (reported.as_secs_f64(), converter.samples());
                progress(Progress::Sampling { seconds, samples });
            }
        })
    })??;
    tracing::info!(sampler = ?sampled.sampler, samples = converter.samples(), "sampled a run");
    Ok((sampled, converter.finish()))
}

fn new_run(command: String, sampler: Sampler, lost: u64, binaries: &[SampledBinary]) -> Run {
    Run {
        command,
        finished_at: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        sampler,
        lost_samples: lost,
        clocks: None,
        failure: None,
        binaries: binaries.iter().map(|binary| binary.identity.clone()).collect(),
        notes: Vec::new(),
        opencl: Vec::new(),
    }
}
