//! One sampled run, on three threads so that none holds up the program: one serves the child,
//! one collects stacks, and the caller's looks up symbols while the program still runs.

use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread;
use std::time::Duration;

use super::perf::PerfEvents;
use super::procfs::BlockedClock;
use super::ptrace::Tracer;
use super::{Event, Sampled, SamplingError, Source};
use crate::process::Running;
use crate::stacks::RawSample;
use crate::symbols::Symbols;
use crate::{Cancel, Input};

const BATCH_INTERVAL: Duration = Duration::from_millis(40);

/// Runs a command and samples it and all that it starts. Cancelling ends them, and what was
/// sampled until then stands.
pub fn sample(
    command: &mut Command,
    input: Input,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(Event),
) -> Result<Sampled, SamplingError> {
    let (output_sender, output) = sync_channel(1024);
    let (sample_sender, samples) = channel();
    let mut symbols = Symbols::default();
    thread::scope(|scope| {
        let server = scope.spawn(|| serve(command, input, cancel, output_sender, sample_sender));
        loop {
            let message = output.recv_timeout(BATCH_INTERVAL);
            for raw in samples.try_iter().flatten() {
                on_event(Event::Sample(&symbols.resolve(raw)));
            }
            match message {
                Ok(bytes) => on_event(Event::Output(&bytes)),
                Err(RecvTimeoutError::Timeout) => on_event(Event::Tick),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let sampled = server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(Sampled { binaries: symbols.binaries(), ..sampled })
    })
}

fn serve(
    command: &mut Command,
    input: Input,
    cancel: &Cancel,
    output: SyncSender<Vec<u8>>,
    samples: Sender<Vec<RawSample>>,
) -> Result<Sampled, SamplingError> {
    let mut source: Box<dyn Source> = match PerfEvents::open() {
        Ok(events) => Box::new(events),
        Err(perf_event) => {
            Box::new(Tracer::open().map_err(|ptrace| SamplingError::Refused { perf_event, ptrace })?)
        }
    };
    let child = Running::start(command, input)?;
    let (root, sampler) = (child.id(), source.kind());
    let pass_on = &mut |_, bytes: &[u8]| drop(output.send(bytes.to_vec()));
    let (exit, (blocked, lost)) = thread::scope(|scope| {
        let (keep_going, stop) = channel::<()>();
        let collector = scope.spawn(move || {
            let mut clock = BlockedClock::new(root);
            while stop.recv_timeout(source.interval()) == Err(RecvTimeoutError::Timeout) {
                clock.look();
                let _ = samples.send(source.collect(root));
            }
            let _ = samples.send(source.collect(root));
            (clock.blocked, source.lost())
        });
        while child.poll(pass_on) && !cancel.is_cancelled() {}
        let exit = child.finish(pass_on);
        drop(keep_going);
        (exit, collector.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    Ok(Sampled { exit, sampler, blocked: blocked.min(exit.wall), lost, binaries: Vec::new() })
}

/// Tries each way of sampling.
pub fn probe() -> [std::io::Result<()>; 2] {
    [PerfEvents::open().map(drop), Tracer::open().map(drop)]
}
