//! One rank's samples, summed by stack so that its file does not grow with the run's length.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::sample::{Code, Sample};
use crate::stored::{Binary, Clocks, FormatError, Nanos, Sampler};

const VERSION: u32 = 1;
/// The starts of the file names of MPI's libraries and of those beneath them.
const LIBRARIES: &[&str] = &[
    "liblooplens_mpi",
    "libmpi.",
    "libmpi_",
    "libmpich",
    "libopen-",
    "mca_",
    "libmca_",
    "libpmi",
    "libucp",
    "libuct",
    "libucs",
    "libfabric",
];

#[derive(Debug, Serialize, Deserialize)]
pub struct RankSamples {
    version: u32,
    /// As the launcher told it.
    pub rank: Option<u32>,
    pub host: String,
    /// Those that this host's ranks may use between them.
    pub cores: Vec<u32>,
    pub command: String,
    /// Absent while the program runs.
    pub end: Option<End>,
    pub(super) count: u64,
    pub(super) in_mpi: Nanos,
    pub(super) codes: Vec<Arc<Code>>,
    /// In the order in which they were first seen.
    pub(super) stacks: Vec<RankStack>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct End {
    /// As `wait` gives it.
    pub status: i32,
    /// It was ended from outside, as when another rank has failed.
    pub was_stopped: bool,
    pub sampler: Sampler,
    pub lost_samples: u64,
    pub clocks: Clocks,
    /// Each with whether it has line tables.
    pub binaries: Vec<(Binary, bool)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RankStack {
    /// Indices into the codes, the outermost first.
    pub codes: Vec<u32>,
    pub thread: u32,
    pub is_cut: bool,
    pub first_seen: Nanos,
    pub weight: Nanos,
}

impl RankSamples {
    pub fn from_json(bytes: &[u8]) -> Result<Self, FormatError> {
        let samples: Self = crate::stored::from_versioned_json(bytes, VERSION)?;
        let is_sound = |stack: &RankStack| {
            stack.weight < 1 << 56
                && stack.codes.iter().all(|code| (*code as usize) < samples.codes.len())
        };
        match samples.stacks.iter().all(is_sound)
            && samples.codes.iter().all(|it| !it.frames.is_empty())
        {
            true => Ok(samples),
            false => Err(FormatError::Damaged("its tables do not fit together".into())),
        }
    }
}

pub struct SampleSummer {
    pub samples: RankSamples,
    /// `None` for code within MPI. Holding the code keeps its address from being used again.
    codes: FxHashMap<*const Code, (Arc<Code>, Option<u32>)>,
    stacks: FxHashMap<(Vec<u32>, u32, bool, bool), usize>,
    threads: FxHashMap<i32, u32>,
}

pub fn is_mpi_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    LIBRARIES.iter().any(|start| name.starts_with(start))
}

fn is_within_mpi(code: &Code) -> bool {
    is_mpi_library(code.binary.as_ref())
        || code
            .frames
            .iter()
            .any(|frame| frame.function.trim_start_matches('P').starts_with("MPI_"))
}

impl SampleSummer {
    pub fn new(rank: Option<u32>, host: String, cores: Vec<u32>, command: String) -> Self {
        let (end, count, in_mpi, codes, stacks) = Default::default();
        let samples = RankSamples {
            version: VERSION,
            rank,
            host,
            cores,
            command,
            end,
            count,
            in_mpi,
            codes,
            stacks,
        };
        Self {
            samples,
            codes: FxHashMap::default(),
            stacks: FxHashMap::default(),
            threads: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, sample: &Sample) {
        self.samples.count += u64::from(sample.weight > 0);
        let codes: Option<Vec<u32>> = sample.stack.iter().map(|code| self.code(code)).collect();
        let Some(codes) = codes else {
            self.samples.in_mpi += sample.weight;
            return;
        };
        let next = self.threads.len() as u32;
        let (thread, is_cut) = (*self.threads.entry(sample.thread).or_insert(next), sample.is_cut);
        let stacks = &mut self.samples.stacks;
        let key = (codes, thread, is_cut, sample.weight == 0);
        let index = *self.stacks.entry(key).or_insert_with_key(|(codes, ..)| {
            stacks.push(RankStack {
                codes: codes.clone(),
                thread,
                is_cut,
                first_seen: sample.time,
                weight: 0,
            });
            stacks.len() - 1
        });
        stacks[index].weight += sample.weight;
    }

    fn code(&mut self, code: &Arc<Code>) -> Option<u32> {
        let kept = &mut self.samples.codes;
        let keep = || {
            let index = (!is_within_mpi(code)).then(|| {
                kept.push(code.clone());
                kept.len() as u32 - 1
            });
            (code.clone(), index)
        };
        self.codes.entry(Arc::as_ptr(code)).or_insert_with(keep).1
    }
}
