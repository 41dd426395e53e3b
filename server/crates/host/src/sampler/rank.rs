//! Runs one rank of an MPI program: samples it, preloads the runtime that counts its calls, and keeps
//! both results in a folder that all ranks share.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use looplens_profile::mpi::{End, SampleSummer};

use super::{ProcessKind, Sampled, SamplerEvent, SamplingError, sample};
use crate::cancel::Cancel;
use crate::machine::allowed_cpus;
use crate::process::{Input, Preload, Stream, quote};

pub const SAMPLES_EXTENSION: &str = "samples";
pub const CALLS_EXTENSION: &str = "calls";
/// The samples are saved this often, or after each further eighth of the run.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];

#[derive(Debug, thiserror::Error)]
pub enum RankError {
    #[error("cannot write in {}: {cause}. Every node must be able to write in that folder", folder.display())]
    Unwritable { folder: PathBuf, cause: io::Error },
    #[error(transparent)]
    Sampling(#[from] SamplingError),
}

/// Gives the status that a shell would for the program.
pub fn run_rank(
    folder: &Path,
    (program, arguments): (&OsString, &[OsString]),
    cancel: &Cancel,
    on_output: &mut dyn FnMut(Stream, &[u8]),
) -> Result<u8, RankError> {
    let unwritable = |cause| RankError::Unwritable { folder: folder.to_owned(), cause };
    let folder =
        fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(unwritable)?;
    let runtime = Preload::place(&folder, looplens_probe::MPI).map_err(unwritable)?;
    let mut summer = describe(program, arguments);
    let name = format!("{}-{}.", summer.samples.host, std::process::id());
    let path = |extension: &str| folder.join(format!("{name}{extension}"));
    let save = |summer: &SampleSummer| {
        let draft = path("draft");
        fs::write(&draft, serde_json::to_vec(&summer.samples)?)?;
        fs::rename(&draft, path(SAMPLES_EXTENSION))
    };
    save(&summer).map_err(unwritable)?;

    let mut command = Command::new(program);
    command.args(arguments).env("LOOPLENS_MPI", path(CALLS_EXTENSION));
    runtime.add_to(&mut command);
    let (started, mut due) = (Instant::now(), SHORTEST_INTERVAL);
    let sampled = sample(&mut command, ProcessKind::Rank, Input::Ours, cancel, &mut |event| {
        match event {
            SamplerEvent::Sample(sample) => return summer.add(sample),
            SamplerEvent::Output(stream, bytes) => on_output(stream, bytes),
            SamplerEvent::Tick => {}
        }
        if started.elapsed() > due {
            // Only the last save reports a failure.
            let _ = save(&summer);
            due = started.elapsed() + SHORTEST_INTERVAL.max(started.elapsed() / 8);
        }
    })?;
    summer.samples.end = Some(end(&sampled, cancel));
    save(&summer).map_err(unwritable)?;
    // A network file system may hold mapped pages back until it is asked for them.
    let _ = File::open(path(CALLS_EXTENSION)).and_then(|calls| calls.sync_data());
    Ok(status_byte(sampled.exit.status))
}

fn describe(program: &OsString, arguments: &[OsString]) -> SampleSummer {
    let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let words = std::iter::once(program).chain(arguments).map(|word| word.to_string_lossy());
    SampleSummer::new(
        rank,
        host.trim().replace('/', "_"),
        allowed_cores(),
        quote(&words.collect::<Vec<_>>()),
    )
}

/// No more of them than a container's quota is worth.
fn allowed_cores() -> Vec<u32> {
    let quota = std::thread::available_parallelism().map_or(1, usize::from);
    allowed_cpus().into_iter().take(quota).collect()
}

fn end(sampled: &Sampled, cancel: &Cancel) -> End {
    let binaries =
        sampled.binaries.iter().map(|binary| (binary.identity.clone(), binary.has_lines));
    End {
        status: sampled.exit.status.into_raw(),
        was_stopped: cancel.is_cancelled(),
        sampler: sampled.sampler,
        lost_samples: sampled.lost,
        clocks: sampled.clocks(),
        binaries: binaries
            .filter(|(binary, _)| !looplens_profile::mpi::is_mpi_library(&binary.path))
            .collect(),
    }
}

fn status_byte(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
