//! Runs a program with its clocks, its process id and its random bytes pinned.

use std::fs;
use std::path::PathBuf;

use looplens_host::Preload;
use looplens_probe::PINNED;

use crate::scratch::{RunOptions, Scratch, ScratchCopy};
use crate::verify::compare::Run;
use crate::{JobError, store};

/// What a program can read of `/dev/urandom`.
const RANDOM_BYTES: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum World {
    /// The one in which two versions are compared.
    Usual,
    /// Another date, id and random bytes, with the same timings.
    Reseeded,
    /// The usual seeds, and clocks that leap, so that even a timing in whole seconds changes.
    Leaping,
    RoundingUp,
    RoundingDown,
}

pub struct Worlds {
    library: Preload,
    /// For each seed.
    random: [PathBuf; 2],
    /// Unset for a program that fails or hangs with its clocks pinned.
    pub is_pinned: bool,
}

impl Worlds {
    pub fn new(scratch: &Scratch) -> Result<Self, JobError> {
        let folder = scratch.new_folder()?;
        let random = ["first", "second"].map(|name| folder.join(name));
        let mut state = 0x2545_f491_4f6c_dd1d_u64;
        for path in &random {
            let mut bytes = vec![0; RANDOM_BYTES];
            for word in bytes.as_chunks_mut().0 {
                // Marsaglia's xorshift.
                state ^= state << 13;
                state ^= state >> 7;
                state ^= state << 17;
                *word = state.to_le_bytes();
            }
            fs::write(path, bytes).map_err(store::unwritable(path))?;
        }
        Ok(Self { library: scratch.preload(PINNED)?, random, is_pinned: true })
    }

    pub fn run(
        &self,
        copy: &mut ScratchCopy,
        world: World,
        options: &RunOptions,
    ) -> Result<Run, JobError> {
        let (seed, leaps, rounding) = match world {
            World::Usual => (0, 0, 0),
            World::Reseeded => (1, 0, 0),
            World::Leaping => (0, 1, 0),
            World::RoundingUp => (0, 0, 1),
            World::RoundingDown => (0, 0, 2),
        };
        let mut launch = copy.launch(options)?;
        self.library.add_to(&mut launch.command);
        launch.command.env("LOOPLENS_RANDOM", &self.random[seed]);
        let settings = [
            ("LOOPLENS_PIN", usize::from(self.is_pinned)),
            ("LOOPLENS_SEED", seed),
            ("LOOPLENS_LEAPS", leaps),
            ("LOOPLENS_ROUNDING", rounding),
        ];
        launch.command.envs(settings.map(|(name, value)| (name, value.to_string())));
        Ok(Run::new(copy.run_launch(launch, options.limit)?))
    }
}
