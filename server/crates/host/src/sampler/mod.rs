//! Runs a program and samples its stacks. Only x86-64 Linux can; nothing else in looplens needs it to.

mod rank;
#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod system;

use std::io;
use std::time::Duration;

use looplens_profile::{Clocks, Nanos, Sample, Sampler};

pub use self::rank::{CALLS_EXTENSION, RankError, SAMPLES_EXTENSION, run_rank};
pub use self::system::{probe_samplers, sample};
use crate::os::unix::ProcessExit;
use crate::process::{ProcessError, Stream};
use crate::symbols::SampledBinary;

/// What is being sampled.
#[derive(Clone, Copy, PartialEq)]
pub enum ProcessKind {
    Program,
    /// One of many processes that keep all the cores busy, and whose samples are summed. It is
    /// looked at less often, and no names are looked up within MPI.
    Rank,
}

pub enum SamplerEvent<'a> {
    Sample(&'a Sample),
    Output(Stream, &'a [u8]),
    /// Time has passed without output.
    Tick,
}

#[derive(Debug)]
pub struct Sampled {
    pub exit: ProcessExit,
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
