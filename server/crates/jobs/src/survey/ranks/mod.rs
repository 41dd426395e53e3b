//! The survey of an MPI program: each rank runs under `looplens rank`, and their files are merged.

mod endings;
mod files;

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use looplens_analysis::Workspace;
use looplens_host::{AddressResolver, Cancel, ProcessError, SampledBinary};
use looplens_profile::mpi::{CallLines, Merger, RankData, RankLog};
use looplens_profile::{Clocks, Code, Converter, Nanos, Run, Sampler, Times};
use looplens_source::Span;
use rustc_hash::FxHashMap;

use self::endings::Endings;
use self::files::RankFiles;
use super::error::SurveyError;
use super::user_sources::UserSources;
use super::{SampledRun, new_run, notes};
use crate::run::launch::Launch;
use crate::run::{Job, OnProgress, Progress, RunError, exit};
use crate::store;

/// The launch's command, with `looplens rank` between the launcher and the program.
fn under_rank(launch: &Launch, folder: &Path) -> io::Result<Command> {
    let plain = &launch.command;
    let mut arguments = plain.get_args();
    let mut command = Command::new(plain.get_program());
    command.args(arguments.by_ref().take(launch.rank_position.unwrap_or(0)));
    command
        .arg(std::env::current_exe()?)
        .args(["rank", "--output"])
        .arg(folder)
        .arg("--")
        .args(arguments);
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    plain.get_current_dir().map(|directory| command.current_dir(directory));
    Ok(command)
}

/// The ranks' files lie under the job's `.looplens/` until they are merged.
pub(super) fn run(
    Job { workspace, root, .. }: &Job,
    mut launch: Launch,
    sources: UserSources,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<SampledRun, SurveyError> {
    let parent = store::create_folder(root)?;
    let temporary =
        looplens_host::Temporary::folder_in(&parent).map_err(store::unwritable(&parent))?;
    let folder = temporary.path();
    launch.command = under_rank(&launch, folder).map_err(store::unwritable(folder))?;
    let (started, label) = (Instant::now(), launch.label.clone());
    let on_output = &mut |_, bytes: &[u8]| progress(Progress::Output(bytes));
    let run =
        |it: &mut Command, input, halt: &Cancel| looplens_host::run(it, input, halt, on_output);
    let failure = match launch.start(cancel, run)? {
        Ok(exit) => exit::failure(exit.status),
        Err(ProcessError::Cancelled) => Some("was cancelled".to_owned()),
        Err(error) => return Err(SurveyError::Sampling(error.into())),
    };
    let wall = started.elapsed().as_nanos() as Nanos;
    progress(Progress::Stage("Merging the ranks"));
    match merge(workspace, folder, sources)? {
        Some((run, times)) => {
            let (clocks, failure) =
                (run.clocks.map(|it| Clocks { wall, ..it }), failure.or(run.failure));
            Ok(SampledRun { run: Run { command: label, failure, clocks, ..run }, times })
        }
        _ if cancel.is_cancelled() => Err(RunError::Cancelled.into()),
        _ => Err(failure
            .map_or(SurveyError::NoRanks(parent), |failure| SurveyError::FailedEarly { failure })),
    }
}

/// `None` if the folder has no rank's file.
pub(super) fn merge(
    workspace: &Workspace,
    folder: &Path,
    mut sources: UserSources,
) -> Result<Option<(Run, Times)>, SurveyError> {
    let mut merger = Merger::new(Converter::new(&mut sources));
    let (mut endings, mut placer) = (Endings::default(), SitePlacer::new(workspace));
    let (mut binaries, mut run) =
        (Vec::<SampledBinary>::new(), new_run(String::new(), Sampler::PerfEvent, 0, &[]));
    for stem in files::stems(folder)? {
        let files = RankFiles::read(&stem, &mut endings.notes);
        let Some((rank, failure)) = endings.admit(&files) else { continue };
        let RankFiles { samples, log } = files;
        if let Some(samples) = &samples {
            run.command.clone_from(&samples.command);
        }
        if let Some(end) = samples.as_ref().and_then(|samples| samples.end.as_ref()) {
            add_to_run(&mut run, end);
            let new = end
                .binaries
                .iter()
                .filter(|(it, _)| binaries.iter().all(|known| known.identity != *it));
            let new = new.map(|(identity, has_lines)| SampledBinary {
                identity: identity.clone(),
                has_lines: *has_lines,
            });
            binaries.extend(new.collect::<Vec<_>>());
        }
        let log = log.map(|log| {
            let places = placer.places(&log, &mut merger.converter);
            (log, places)
        });
        let open = log.as_ref().and_then(|(log, places)| {
            Some((&log.sites[log.open_site?].call, places[log.open_site?].line))
        });
        let failure = failure.map(|failure| match open {
            Some((call, Some((_, line)))) => format!("{failure} in {call} on line {line}"),
            Some((call, None)) => format!("{failure} in {call}"),
            None => failure,
        });
        endings.record(rank, failure.clone());
        merger.add(RankData { rank, failure, samples, log });
    }
    let Some(size) = endings.size() else {
        return endings.notes.pop().map_or(Ok(None), |why| Err(SurveyError::UnreadableRanks(why)));
    };
    let times = merger.finish(size);
    (run.failure, run.notes) = endings.finish();
    run.notes.extend(notes::about_files(workspace, &times, &binaries, &sources.missing));
    run.binaries = binaries.into_iter().map(|binary| binary.identity).collect();
    Ok(Some((run, times)))
}

fn add_to_run(run: &mut Run, end: &looplens_profile::mpi::End) {
    run.lost_samples = run.lost_samples.saturating_add(end.lost_samples);
    run.sampler = if end.sampler == Sampler::Ptrace { end.sampler } else { run.sampler };
    let own = end.clocks;
    run.clocks = Some(run.clocks.map_or(own, |all| Clocks {
        wall: all.wall.max(own.wall),
        user: all.user.saturating_add(own.user),
        system: all.system.saturating_add(own.system),
        blocked: all.blocked.min(own.blocked),
    }));
}

/// Finds each call site in the source, once for all ranks.
struct SitePlacer<'a> {
    workspace: &'a Workspace,
    binaries: FxHashMap<std::path::PathBuf, Option<AddressResolver>>,
    places: FxHashMap<(*const Code, String), CallLines>,
}

impl<'a> SitePlacer<'a> {
    fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, binaries: FxHashMap::default(), places: FxHashMap::default() }
    }

    fn places(&mut self, log: &RankLog, converter: &mut Converter) -> Vec<CallLines> {
        let place = |site: &looplens_profile::mpi::LoggedCall| {
            let resolver = self
                .binaries
                .entry(site.binary.clone())
                .or_insert_with(|| AddressResolver::open(&site.binary));
            let code = resolver.as_mut()?.code(site.return_address.checked_sub(1)?);
            let entry = self.places.entry((Arc::as_ptr(&code), site.call.clone()));
            Some(
                entry
                    .or_insert_with(|| {
                        place(self.workspace, &site.call, &code, converter).unwrap_or_default()
                    })
                    .clone(),
            )
        };
        log.sites.iter().map(place).map(Option::unwrap_or_default).collect()
    }
}

/// A call over several lines stands on its first.
fn place(
    workspace: &Workspace,
    name: &str,
    code: &Arc<Code>,
    converter: &mut Converter,
) -> Option<CallLines> {
    let (file, path, line) = converter.line_of(code)?;
    let as_compiled = CallLines { line: Some((file, line)), independent: None };
    let Ok(analysis) = workspace.analyze(path) else { return Some(as_compiled) };
    let lines = |span: &Span| {
        analysis.source.position(span.start).line..=analysis.source.position(span.end).line
    };
    let call =
        analysis.calls.iter().find(|call| call.name == name && lines(&call.span).contains(&line));
    Some(call.map_or(as_compiled, |call| CallLines {
        line: Some((file, *lines(&call.span).start())),
        independent: call.fix.is_some().then(|| call.independent.iter().map(lines).collect()),
    }))
}
