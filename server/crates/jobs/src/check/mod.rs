//! `check`: watches one loop's memory accesses in a run of a scratch copy.

mod job;
mod marks;
mod observation;
mod overlay;
mod places;
mod reading;
mod stored;
mod target_name;
mod wording;

use looplens_host::Cancel;

use self::job::Job;
pub use self::observation::{
    Coverage, Dependence, DependenceKind, Limit, Observation, Removable, Role, Step, Unseen,
};
pub use self::overlay::DependenceMark;
pub(crate) use self::overlay::FileChecks;
use self::stored::Checks;
pub use self::wording::Remark;
use crate::scratch::{LoopRef, OnProgress, Scratch};
use crate::{JobError, RunRequest, Workspace, store};

/// When tracing stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckBudget {
    pub accesses: u64,
    pub entries: u64,
}

impl CheckBudget {
    pub const DEFAULT: Self = Self { accesses: 100_000_000, entries: 100_000 };
    pub const FULL: Self = Self { accesses: u64::MAX, entries: u64::MAX };
}

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("dependences can be checked only on x86-64 Linux. Check the loop on such a machine")]
    Unsupported,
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
    #[error(
        "cannot open a socket in the temporary folder: {0}. Set TMPDIR to a writable folder with a short path"
    )]
    Socket(std::io::Error),
}

/// Builds once and runs once for each loop. What a run shows is stored, so that the loop's next
/// analysis has it. The answer says, for each loop, why there is nothing to store.
pub fn check(
    workspace: &Workspace,
    request: &RunRequest,
    loops: &[LoopRef],
    budget: CheckBudget,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<Vec<Option<CheckError>>, JobError> {
    if !looplens_host::trace::IS_SUPPORTED {
        return Err(CheckError::Unsupported.into());
    }
    let scratch = Scratch::open(workspace, request, cancel, progress)?;
    let mut checks: Checks = store::load(&scratch.root)?.unwrap_or_default();
    let records = Job::new(&scratch, loops, budget)?.run(progress)?;
    let keep = |(found, record): (_, Result<_, _>)| {
        record.map(|it| checks.results.set(&scratch.root, found, it)).err()
    };
    let failures: Vec<_> = loops.iter().zip(records).map(keep).collect();
    if failures.iter().any(Option::is_none) {
        store::save(&scratch.root, &checks)?;
    }
    Ok(failures)
}
