//! Runs a program and samples its stacks. Only x86-64 Linux can; nothing else in looplens needs it to.

std::cfg_select! {
    all(target_os = "linux", target_arch = "x86_64") => {
        mod inspector;
        mod interrupted;
        mod perf;
        mod procfs;
        mod ptrace;
        mod remainder;
        mod ring;
        mod session;
    }
    _ => {
        #[path = "unsupported.rs"]
        mod session;
    }
}

use std::io;
use std::time::Duration;

use looplens_profile::{Clocks, Nanos, Sample, Sampler};

pub use self::session::{probe, sample};
use crate::stacks::RawSample;
use crate::{Exit, ProcessError, SampledBinary, Stream};

/// What is being sampled.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Program,
    /// One of many processes that keep all the cores busy, and whose samples are summed. It is
    /// looked at less often, and no names are looked up within MPI.
    Rank,
}

impl Subject {
    /// By how much each interval is stretched.
    fn slowness(self) -> u32 {
        if self == Self::Rank { 4 } else { 1 }
    }
}

pub enum Event<'a> {
    Sample(&'a Sample),
    Output(Stream, &'a [u8]),
    /// Time has passed without output.
    Tick,
}

#[derive(Debug)]
pub struct Sampled {
    pub exit: Exit,
    pub sampler: Sampler,
    /// Wall time in which no thread ran or was ready to.
    pub blocked: Duration,
    pub lost: u64,
    pub binaries: Vec<SampledBinary>,
}

impl Sampled {
    pub fn clocks(&self) -> Clocks {
        let exit = self.exit;
        let [wall, user, system, blocked] =
            [exit.wall, exit.user, exit.system, self.blocked].map(|time| time.as_nanos() as Nanos);
        Clocks { wall, user, system, blocked }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SamplingError {
    #[error(
        "this system refuses both ways of sampling: perf_event_open ({perf_event}) and ptrace \
         ({ptrace}). `looplens doctor` says how to allow one. `looplens import` reads a profile \
         made elsewhere, or by gprof"
    )]
    Refused { perf_event: io::Error, ptrace: io::Error },
    #[error(transparent)]
    Process(#[from] ProcessError),
}

trait Source: Send {
    fn kind(&self) -> Sampler;

    /// How long to wait between calls of [`Self::collect`].
    fn interval(&self) -> Duration;

    /// The samples of `root` and its descendants since the last call.
    fn collect(&mut self, root: i32) -> Vec<RawSample>;

    fn lost(&self) -> u64 {
        0
    }
}
