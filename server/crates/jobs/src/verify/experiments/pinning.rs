//! Runs a program with its clocks, its process id, its use of memory and its random bytes pinned.

use std::fs;
use std::path::PathBuf;

use looplens_host::Preload;
use looplens_probe::PINNED;

use crate::run::RunError;
use crate::scratch::{RunOptions, ScratchArea, ScratchCopy};
use crate::store;
use crate::verify::compare::RunOutput;

/// What a program can read of `/dev/urandom`.
const RANDOM_BYTES: usize = 1 << 22;
/// Every run reads what these held for looplens itself, so that all report the same use of memory.
const MEMORY_FILES: [(&str, &str); 4] = [
    ("status", "/proc/self/status"),
    ("stat", "/proc/self/stat"),
    ("statm", "/proc/self/statm"),
    ("meminfo", "/proc/meminfo"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pinning {
    /// The one in which two versions are compared.
    Usual,
    /// Another date, id and random bytes, with the same timings.
    Reseeded,
    /// The usual seeds, and clocks that leap, so that even a timing in whole seconds changes.
    Leaping,
    /// Other keys for Rust's hash maps. Each map that a thread makes changes those of its next.
    Rehashed(usize),
    RoundingUp,
    RoundingDown,
}

pub struct Pinner {
    library: Preload,
    /// For each seed, the folder of the files that stand in for the system's.
    files: [PathBuf; 2],
    /// Unset for a program that fails or hangs with its clocks pinned.
    pub is_pinned: bool,
}

impl Pinner {
    pub fn new(scratch: &ScratchArea) -> Result<Self, RunError> {
        let files = [scratch.new_folder()?, scratch.new_folder()?];
        let memory = MEMORY_FILES.map(|(name, path)| (name, fs::read(path).unwrap_or_default()));
        let mut state = 0x2545_f491_4f6c_dd1d_u64;
        for folder in &files {
            let mut bytes = vec![0; RANDOM_BYTES];
            for word in bytes.as_chunks_mut().0 {
                // Marsaglia's xorshift.
                state ^= state << 13;
                state ^= state >> 7;
                state ^= state << 17;
                *word = state.to_le_bytes();
            }
            for (name, bytes) in memory.iter().chain([&("random", bytes)]) {
                fs::write(folder.join(name), bytes).map_err(store::unwritable(folder))?;
            }
        }
        Ok(Self { library: scratch.preload(PINNED)?, files, is_pinned: true })
    }

    pub fn run(
        &self,
        copy: &mut ScratchCopy,
        pinning: Pinning,
        options: &RunOptions,
    ) -> Result<RunOutput, RunError> {
        let (seed, leaps, rounding) = match pinning {
            Pinning::Usual | Pinning::Rehashed(_) => (0, 0, 0),
            Pinning::Reseeded => (1, 0, 0),
            Pinning::Leaping => (0, 1, 0),
            Pinning::RoundingUp => (0, 0, 1),
            Pinning::RoundingDown => (0, 0, 2),
        };
        let mut launch = copy.launch(options)?;
        self.library.add_to(&mut launch.command);
        launch.command.env("LOOPLENS_FILES", &self.files[seed]);
        let settings = [
            ("LOOPLENS_PIN", usize::from(self.is_pinned)),
            ("LOOPLENS_SEED", seed),
            ("LOOPLENS_KEYS", if let Pinning::Rehashed(keys) = pinning { keys } else { 0 }),
            ("LOOPLENS_LEAPS", leaps),
            ("LOOPLENS_ROUNDING", rounding),
        ];
        launch.command.envs(settings.map(|(name, value)| (name, value.to_string())));
        Ok(RunOutput::new(copy.run_launch(launch, options.limit)?))
    }
}
