//! Why a run gave no survey. Every message gives the cause and the cure.

use std::path::PathBuf;

use looplens_host::SamplingError;
use looplens_profile::FormatError;

use crate::run::RunError;

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    #[error(
        "the program {failure} before it could be sampled. Its output may say why; it may need \
         arguments (after `--`, or as `args` in looplens.toml), input or another working folder"
    )]
    FailedEarly { failure: String },
    #[error(
        "the run was too short to sample: {samples} samples from {cpu_seconds:.2} s of CPU time in \
         {wall_seconds:.2} s. Give the program a larger input, so that it computes for a second or more"
    )]
    TooShort { samples: u64, cpu_seconds: f64, wall_seconds: f64 },
    #[error("cannot use the survey in {}: {cause}. It was left as it is; {}", path.display(), match cause {
        FormatError::Newer(_) => "update looplens, or delete it to survey again",
        FormatError::Damaged(_) => "delete it to survey again",
    })]
    Stored { path: PathBuf, cause: FormatError },
    #[error(
        "no rank left a file in {}. Every node must see that folder and looplens under the same \
         paths, and the launcher must wait for the job, as `sbatch --wait` does",
        .0.display()
    )]
    NoRanks(PathBuf),
    #[error("no rank's file can be used. {0} Survey again with this version of looplens")]
    UnreadableRanks(String),
    #[error(transparent)]
    Sampling(#[from] SamplingError),
    #[error(transparent)]
    Run(RunError),
}

wraps!(SurveyError::Run(RunError));
