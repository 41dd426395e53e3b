//! Why a check gave no result. Every message gives the cause and the cure.

use crate::run::RunError;

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("dependences can be checked only on x86-64 Linux. Check the loop on such a machine")]
    Unsupported,
    #[error(
        "cannot open a socket in the temporary folder: {0}. Set TMPDIR to a writable folder with a short path"
    )]
    Socket(std::io::Error),
    #[error(transparent)]
    Run(RunError),
}

wraps!(CheckError::Run(RunError));

/// Why one loop has no result, although the others may.
#[derive(Debug, thiserror::Error)]
pub enum UncheckedLoop {
    #[error("this loop cannot be checked, because {0}")]
    CannotMark(String),
    #[error(
        "the program never began an iteration of this loop. Give it arguments that lead there \
        (after `--`), or name another target or program"
    )]
    NeverRan,
    #[error(
        "the program entered the loop, but ended without telling what it saw. It may have replaced \
        itself by `exec`, or the system may forbid memory that is both writable and executable"
    )]
    Silent,
}
