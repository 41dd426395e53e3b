//! One sampled run, on three threads so that none holds up the program: one serves the child,
//! one collects stacks, and the caller's looks up symbols while the program still runs.

mod inspector;
mod interrupted;
mod perf;
mod procfs;
mod ptrace;
mod remainder;
mod ring;

use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread;
use std::time::Duration;

use looplens_profile::mpi::is_mpi_library;
use looplens_profile::{Code, Origin, Sample, Sampler};

use self::perf::PerfEvents;
use self::procfs::BlockedClock;
use self::ptrace::PtraceSampler;
use super::{ProcessKind, Sampled, SamplerEvent, SamplingError};
use crate::cancel::Cancel;
use crate::process::{Input, POLL, Running, Stream};
use crate::stacks::{RawSample, Symbolizer};

const BATCH_INTERVAL: Duration = Duration::from_millis(40);

/// A way to take samples.
trait SampleSource: Send {
    fn kind(&self) -> Sampler;

    /// How long to wait between calls of [`Self::collect`].
    fn interval(&self) -> Duration;

    /// The samples of `root` and its descendants since the last call.
    fn collect(&mut self, root: i32) -> Vec<RawSample>;

    fn lost(&self) -> u64 {
        0
    }
}

impl ProcessKind {
    /// By how much each interval is stretched.
    fn slowness(self) -> u32 {
        if self == Self::Rank { 4 } else { 1 }
    }
}

/// Runs a command and samples it and all that it starts. Cancelling ends them, and what was
/// sampled until then stands.
pub fn sample(
    command: &mut Command,
    workload: ProcessKind,
    input: Input,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(SamplerEvent),
) -> Result<Sampled, SamplingError> {
    let (output_sender, output) = sync_channel(1024);
    let (sample_sender, samples) = channel();
    let mut symbols = Symbolizer::default();
    thread::scope(|scope| {
        let server =
            scope.spawn(|| serve(command, workload, input, cancel, output_sender, sample_sender));
        loop {
            let message = output.recv_timeout(BATCH_INTERVAL * workload.slowness());
            for raw in samples.try_iter().flatten() {
                let in_mpi = (workload == ProcessKind::Rank).then(|| within_mpi(&raw)).flatten();
                on_event(SamplerEvent::Sample(&in_mpi.unwrap_or_else(|| symbols.resolve(raw))));
            }
            match message {
                Ok((stream, bytes)) => on_event(SamplerEvent::Output(stream, &bytes)),
                Err(RecvTimeoutError::Timeout) => on_event(SamplerEvent::Tick),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let sampled = server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(Sampled { binaries: symbols.binaries(), ..sampled })
    })
}

/// A sample that names only the library, if it has a frame in one of MPI's.
fn within_mpi(raw: &RawSample) -> Option<Sample> {
    let binary = raw.stack.iter().find(|at| is_mpi_library(&at.binary.path))?.binary.name();
    let code =
        Code { binary, origin: Origin::System, frames: Vec::new(), vectors: Default::default() };
    Some(Sample { weight: raw.weight, stack: vec![code.into()], ..Sample::default() })
}

fn serve(
    command: &mut Command,
    workload: ProcessKind,
    input: Input,
    cancel: &Cancel,
    output: SyncSender<(Stream, Vec<u8>)>,
    samples: Sender<Vec<RawSample>>,
) -> Result<Sampled, SamplingError> {
    let mut source: Box<dyn SampleSource> = match PerfEvents::open(workload.slowness()) {
        Ok(events) => Box::new(events),
        Err(perf_event) => Box::new(
            PtraceSampler::open()
                .map_err(|ptrace| SamplingError::Refused { perf_event, ptrace })?,
        ),
    };
    let child = Running::start(command, input)?;
    let (root, sampler) = (child.id(), source.kind());
    let pass_on = &mut |stream, bytes: &[u8]| drop(output.send((stream, bytes.to_vec())));
    let (exit, (blocked, lost)) = thread::scope(|scope| {
        let (keep_going, stop) = channel::<()>();
        let collector = scope.spawn(move || {
            let mut clock = BlockedClock::new(root);
            while stop.recv_timeout(source.interval() * workload.slowness())
                == Err(RecvTimeoutError::Timeout)
            {
                clock.look();
                let _ = samples.send(source.collect(root));
            }
            let _ = samples.send(source.collect(root));
            (clock.blocked, source.lost())
        });
        while child.poll_for(POLL * workload.slowness().pow(2), pass_on) && !cancel.is_cancelled() {
        }
        let exit = child.finish(pass_on);
        drop(keep_going);
        (exit, collector.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    Ok(Sampled { exit, sampler, blocked: blocked.min(exit.wall), lost, binaries: Vec::new() })
}

/// Tries each way of sampling.
pub fn probe_samplers() -> [std::io::Result<()>; 2] {
    [PerfEvents::open(1).map(drop), PtraceSampler::open().map(drop)]
}
