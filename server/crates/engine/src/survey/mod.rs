//! The survey: builds a target, runs and samples it, and stores where its time went.

mod error;
mod import;
mod launch;
pub(crate) mod notes;
mod store;
mod target;
pub(crate) mod user_sources;

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use looplens_host::{Cancel, Event, Input, Sampled, SampledBinary};
use looplens_profile::{Clocks, Converter, Nanos, Run, Sampler, Times};

pub use self::error::{ImportFault, SurveyError};
pub use self::import::{ImportRequest, import};
use self::launch::Launch;
use self::store::Store;
pub use self::store::Survey;
pub use self::target::{Target, TargetChoice, find_targets};
use self::user_sources::UserSources;
use crate::{Language, Trust, Workspace};

/// Fewer say nothing, and must not take the place of the survey before.
const FEWEST_SAMPLES: u64 = 10;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Default)]
pub struct SurveyRequest {
    pub target: Target,
    /// The folder that gets `.looplens/`. By default a folder itself, and for a file the workspace.
    pub root: Option<PathBuf>,
    /// They take the place of those in looplens.toml.
    pub arguments: Vec<String>,
    /// A command that starts the program, such as `mpirun -n 4`.
    pub launcher: Vec<String>,
    /// Unless looplens.toml names a file.
    pub input: Input,
}

pub enum Progress<'a> {
    Stage(&'a str),
    Sampling {
        seconds: f64,
        samples: u64,
    },
    /// The build's, then the program's.
    Output(&'a [u8]),
}

/// A program that fails or is cancelled after it has run for a while still gives a survey, which
/// says so. The workspace must see the files as they are saved.
pub fn survey(
    workspace: &Workspace,
    request: &SurveyRequest,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<Survey, SurveyError> {
    if workspace.settings().trust == Trust::Untrusted {
        return Err(SurveyError::Untrusted);
    }
    let path = workspace.resolve(&request.target.path);
    if !path.exists() {
        return Err(SurveyError::NoSuchTarget(request.target.path.clone()));
    }
    let default_root = if path.is_dir() { &path } else { workspace.root() };
    let root = workspace.resolve(request.root.as_deref().unwrap_or(default_root));
    let (config, store) = (workspace.config(&path)?, Store::open(&root)?);

    if path.is_dir() || Language::of(&path).is_some() {
        progress(Progress::Stage("Building"));
    }
    let on_output = &mut |bytes: &[u8]| progress(Progress::Output(bytes));
    let mut builder = target::builder(workspace, &root, &config, cancel, on_output)?;
    let mut launch = Launch::prepare(workspace, request, &config, &mut builder)?;

    progress(Progress::Stage(&format!("Running {}", launch.label)));
    let mut sources = UserSources::new(workspace, &root, &path);
    let (sampled, times) = sample(&mut launch, Converter::new(&mut sources), cancel, progress)?;
    let failure = match cancel.is_cancelled() {
        true => Some("was cancelled".to_owned()),
        false => notes::failure(sampled.exit.status),
    };
    if times.quality.samples < FEWEST_SAMPLES {
        return Err(too_few_samples(&sampled, &times, failure, cancel));
    }
    let run = Run {
        clocks: Some(clocks(&sampled)),
        failure,
        notes: notes::about_files(workspace, &times, &sampled.binaries, &sources.missing),
        ..new_run(launch.label, sampled.sampler, sampled.lost, &sampled.binaries)
    };
    store.save(run, times)
}

fn sample(
    launch: &mut Launch,
    mut converter: Converter,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<(Sampled, Times), SurveyError> {
    let (started, mut reported) = (Instant::now(), Duration::ZERO);
    let input = std::mem::take(&mut launch.input);
    let sampled = looplens_host::sample(&mut launch.command, input, cancel, &mut |event| {
        match event {
            Event::Sample(sample) => converter.add(sample),
            Event::Output(bytes) => progress(Progress::Output(bytes)),
            Event::Tick => {}
        }
        if started.elapsed() > reported + PROGRESS_INTERVAL {
            reported = started.elapsed();
            let (seconds, samples) = (reported.as_secs_f64(), converter.samples());
            progress(Progress::Sampling { seconds, samples });
        }
    })?;
    Ok((sampled, converter.finish()))
}

fn too_few_samples(
    sampled: &Sampled,
    times: &Times,
    failure: Option<String>,
    cancel: &Cancel,
) -> SurveyError {
    match failure {
        _ if cancel.is_cancelled() => SurveyError::Cancelled,
        Some(failure) => SurveyError::FailedEarly { failure },
        None => SurveyError::TooShort {
            samples: times.quality.samples,
            cpu_seconds: sampled.exit.user.as_secs_f64(),
            wall_seconds: sampled.exit.wall.as_secs_f64(),
        },
    }
}

fn clocks(sampled: &Sampled) -> Clocks {
    let exit = sampled.exit;
    let [wall, user, system, blocked] =
        [exit.wall, exit.user, exit.system, sampled.blocked].map(|time| time.as_nanos() as Nanos);
    Clocks { wall, user, system, blocked }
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
    }
}
